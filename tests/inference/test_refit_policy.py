from dataclasses import replace

import numpy as np

from regimecast.inference import RefitPolicy


def test_a_schedule_widens_as_the_data_grow_unless_the_window_rolls():
    policy = RefitPolicy(growth=0.1, shortest_gap=126)
    assert policy.schedule(1100, 1660) == [1100, 1226, 1352, 1487, 1635]
    assert policy.schedule(2000, 2450, window=1500) == [2000, 2150, 2300]
    assert RefitPolicy().schedule(10, 10_000) == [10]


def test_growth_schedules_refits_only_of_bagged_draws(sample_fit):
    bagged = sample_fit.run.posterior
    exact = replace(bagged, bagged=None)
    policy = RefitPolicy(growth=0.5, longest_gap=10_000)
    gap = int(np.ceil(bagged.chains.steps / 2))
    assert not policy.is_scheduled(bagged, gap - 1)
    assert policy.is_scheduled(bagged, gap)
    assert not policy.is_scheduled(exact, gap)
    assert policy.is_scheduled(exact, 10_000)


def test_degenerate_weights_call_for_a_refit_only_where_they_are_used(sample_fit):
    hmm = sample_fit.run.hmm
    fitted = sample_fit.run.posterior
    log_weights = np.random.default_rng(0).normal(0, 5, len(fitted.particles.log_weights))
    uneven = replace(fitted, particles=replace(fitted.particles, log_weights=log_weights))
    policy = RefitPolicy(min_effective_draws=100)
    assert policy.reason(fitted, fitted, hmm) is None
    assert policy.reason(fitted, uneven, hmm)

    ignoring = replace(policy, weighs_beside_bagging=False)
    assert ignoring.reason(fitted, uneven, hmm) is None
    assert ignoring.reason(fitted, replace(uneven, bagged=None), hmm)
