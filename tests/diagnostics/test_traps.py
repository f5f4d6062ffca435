"""Situations in which hidden Markov models commonly go wrong."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import planted_levels, planted_returns

import regimecast as rc
from regimecast.diagnostics.convergence import Rival, assess
from regimecast.inference import em
from regimecast.inference.chains import chain_statistics

TWO_STATE = [[0.97, 0.03], [0.04, 0.96]]


def assert_finite_with_note(fit, cause):
    for values in (fit.smoothed, fit.filtered, fit.regimes, fit.em.A, fit.em.sigma, fit.em.log_likelihood):
        assert np.isfinite(np.asarray(values)).all()
    assert_allclose(fit.em.A.sum(axis=1), 1)
    assert_allclose(fit.smoothed.sum(axis=1), 1)
    assert any(cause in note for note in fit.diagnostics.notes), fit.diagnostics.notes


def test_planted_regimes_are_recovered_and_the_model_is_found_to_fit(returns_fit):
    truth = planted_returns()["regime"]
    assert (returns_fit.viterbi == truth.map(dict(enumerate(["low", "medium", "high"])))).mean() > 0.93
    sigma = returns_fit.regimes["volatility"]
    assert (abs(sigma["mean"] - [0.004, 0.012, 0.035]) < 3 * sigma["sd"]).all()
    assert returns_fit.diagnostics.ok
    assert returns_fit.diagnostics.model_fits
    # The default prior for changes holds regimes to be persistent, and the notes say that it has its effect.
    assert [note[:19] for note in returns_fit.diagnostics.notes] == ["Treat as rough: how"]
    assert rc.fit(returns_fit.series, priors={"A": {"stay": 8, "switch": 1}}).diagnostics.notes == []


@pytest.mark.slow
def test_names_keep_their_meaning_on_another_seed_and_a_year_earlier(sample_fit):
    assert_allclose(rc.fit(seed=99).smoothed, sample_fit.smoothed, atol=0.02)
    earlier = rc.fit(sample_fit.series[:-252]).viterbi
    assert (earlier == sample_fit.viterbi[:-252]).mean() > 0.85


def test_the_same_seed_gives_the_same_result(sample_fit):
    assert rc.fit().table.equals(sample_fit.table)


@pytest.mark.parametrize("factor", [1e-4, 1e4])
@pytest.mark.slow
def test_units_change_no_probability(sample_fit, factor):
    spec = rc.Spec(transform="level")
    plain, scaled = rc.fit(sample_fit.series, spec), rc.fit(sample_fit.series * factor, spec)
    assert_allclose(scaled.smoothed, plain.smoothed, atol=0.02)
    assert_allclose(scaled.em.mu, plain.em.mu * factor, rtol=1e-5)  # as fine as EM's stopping rule


@pytest.mark.slow
def test_prices_and_their_returns_give_the_same_regimes(returns_fit):
    prices = 100 * np.exp(returns_fit.series.cumsum())
    from_prices, from_returns = rc.fit(prices), rc.fit(100 * prices.pct_change().dropna())
    assert (from_prices.spec.transform, from_returns.spec.transform) == ("log-return", "already-returns")
    assert (from_prices.viterbi == from_returns.viterbi).mean() > 0.99


@pytest.mark.slow
def test_equal_means_are_recovered_by_sigma_and_explained_by_mu():
    values = rc.simulate(TWO_STATE, [0, 0], [1, 3], 2000, seed=1)["value"]
    by_sigma = rc.fit(values, rc.Spec(regimes=2))
    assert by_sigma.diagnostics.ok
    assert_allclose(by_sigma.regimes["volatility", "mean"], [1, 3], rtol=0.07)

    by_mu = rc.fit(values, rc.Spec(regimes=2, transform="level")).diagnostics
    assert not by_mu.ok
    assert by_mu.retried
    assert "cannot tell which is which" in by_mu.verdict
    assert any('order_by = "sigma"' in note for note in by_mu.notes)


def test_sixty_identical_values():
    values = planted_levels()["value"]
    values.iloc[700:760] = 16.5
    assert_finite_with_note(rc.fit(values), "60 identical values")
    assert_finite_with_note(rc.fit(values, keep_all=True), "60 identical values")


@pytest.mark.parametrize("transform", ["log", "level"])
@pytest.mark.slow
def test_a_lone_spike_at_the_end(transform):
    values = planted_levels()["value"]
    values.iloc[-1] = 400
    assert_finite_with_note(rc.fit(values, rc.Spec(transform=transform)), "capped")
    assert_finite_with_note(rc.fit(values, transform=transform, keep_all=True), "extreme outlier")


@pytest.mark.slow
def test_six_regimes_on_two_regime_data():
    values = rc.simulate(TWO_STATE, [10, 15], [1, 1], 500, seed=2)["value"]
    spec = rc.Spec(regimes=6, transform="level", sampler={"draws": 200, "starts": 8, "depth": 4})
    assert_finite_with_note(rc.fit(values, spec), "more regimes than the data support")


@pytest.mark.slow
def test_brief_regimes_are_called_fat_tails():
    values = np.random.default_rng(0).standard_t(2.5, 2000)
    assert_finite_with_note(rc.fit(values, rc.Spec(regimes=2)), "fat tails rather than regimes")


def test_em_stopped_at_its_cap_says_so(monkeypatch):
    monkeypatch.setattr(em, "_SEARCH_ITERATIONS", 2)
    monkeypatch.setattr(em, "_FINAL_ITERATIONS", 1)
    fit = rc.fit()
    assert fit.summary["em"]["converged"] is False
    assert_finite_with_note(fit, "EM did not converge")


def test_a_weak_first_try_is_followed_by_a_stronger_one():
    diagnostics = rc.fit(
        spec=rc.Spec(sampler={"method": "nuts", "draws": 100, "target_accept": 0.05})
    ).diagnostics
    assert diagnostics.retried
    assert diagnostics.divergences == 0


def test_chains_that_disagree_fail(sample_fit):
    chains = sample_fit.run.posterior.chains
    shifted = chains.draws["mu"] + np.repeat([0, 0, 0, 0.02], 1000)[:, None]
    statistics, _ = chain_statistics(chains.draws | {"mu": shifted}, chains.stats, sample_fit.run.hmm.model)
    posterior = replace(sample_fit.run.posterior, chains=replace(chains, statistics=statistics))
    assert "The chains disagree" in assess(sample_fit.run.hmm, posterior).failures[0]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_stuck_chains_fail_without_warnings_from_numpy(sample_fit):
    chains = sample_fit.run.posterior.chains
    stuck = {name: np.repeat(x[::1000], 1000, axis=0) for name, x in chains.draws.items()}
    far_out = chains.stats["log_prior"] - np.array([[0], [0], [0], [1e6]])
    statistics, _ = chain_statistics(stuck, chains.stats | {"log_prior": far_out}, sample_fit.run.hmm.model)
    assert (statistics["r_hat"] > 2).all()


def test_a_likelihood_without_bound_is_named(sample_fit):
    collapsed = rc.Fit(replace(sample_fit.run, em=replace(sample_fit.run.em, collapsed_on=1.0)))
    note = "EM shrank a regime onto one value from every start, so its likelihood means little."
    assert note in collapsed.diagnostics.notes


def test_a_failed_verdict_names_its_rivals_once_and_reassures_nobody(returns_fit):
    rivals = Rival(0.5, 0.2, "low"), Rival(0.6, 0.1, "high"), Rival(0.7, 0.1, "low"), Rival(9, 0.01, "medium")
    verdict = replace(returns_fit.diagnostics, rivals=rivals).verdict
    assert (
        "3 rival optima hold about 40% of the posterior mass, with the latest regime as low or high."
        in verdict
    )
    assert "The model fits" not in verdict
