from dataclasses import replace

import numpy as np
from numpy.testing import assert_array_equal

from regimecast.store import schema


def saved_and_loaded(run):
    return schema.from_tree(schema.to_tree(run))


def test_a_repeated_draw_keeps_its_own_place_in_the_chain(sample_fit):
    run = sample_fit.run
    assert not run.posterior.chains.stats["accepted"].all()
    for posterior in (run.posterior, saved_and_loaded(run).posterior):
        assert_array_equal(posterior.draw_positions, np.arange(len(posterior.draws["A"])))


def test_resampled_draws_are_traced_to_their_particles_before_and_after_saving(sample_fit):
    rng = np.random.default_rng(0)
    fitted = sample_fit.run.posterior
    particles = replace(fitted.particles, log_weights=rng.normal(size=len(fitted.particles.log_weights)))
    resampled = replace(fitted, particles=particles).resampled(rng)
    assert resampled.draw_positions is resampled.ancestors
    loaded = saved_and_loaded(replace(sample_fit.run, posterior=resampled)).posterior
    for posterior in (resampled, loaded, replace(loaded, bagged=None)):
        assert_array_equal(posterior.chains.draws["mu"][posterior.draw_positions], resampled.draws["mu"])
        reported = posterior.reported.draws["mu"][posterior.reported_positions]
        assert_array_equal(reported, posterior.reported_draws["mu"])
