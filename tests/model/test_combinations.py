"""Pooled regressions and GARCH, joint GARCH, and regressions of counts, against loops written out."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from arch import arch_model
from numpy.testing import assert_allclose
from oracles import log_space
from scipy import stats
from support import check_gradient, dated

import regimecast as rc
from regimecast import markov
from regimecast.api.resolving import resolve_problem

A = np.array([[0.98, 0.02], [0.03, 0.97]])
SHARES = np.array([[0.01, 0.06, 0.83, 0.1]] * 2)  # so a rise weighs 0.02, and a fall 0.12
JOINT = {
    "A": A,
    "mu": np.array([[0.02, -0.1]] * 2),
    "sigma": np.array([[0.3, 1.0], [1.2, 3.0]]),
    "corr": np.array([[[1, -0.3], [-0.3, 1]], [[1, 0.6], [0.6, 1]]]),
    "garch": SHARES,
    "nu": np.array([7.0, 7.0]),
}


def next_variance(variance, sigma, error):
    """A missing error takes its expected shock."""
    shock = np.where(np.isnan(error), 0.07 * variance, np.where(error > 0, 0.02, 0.12) * error**2)
    return 0.17 * sigma**2 + shock + 0.83 * variance


def assert_recovered(fit, truth):
    assert fit.diagnostics.ok
    for name, values in truth.items():
        draws = fit.run.posterior.draws[name]
        assert (np.abs(draws.mean(axis=0) - values) <= 4 * draws.std(axis=0) + 1e-9).all(), name
    check_gradient(fit)


def joint_garch_series(steps):
    rng = np.random.default_rng(3)
    variances = JOINT["sigma"] ** 2
    rows = []
    for regime in markov.simulate([1, 0], A, steps, rng):
        noise = stats.multivariate_t(shape=JOINT["corr"][regime], df=7).rvs(random_state=rng)
        error = np.sqrt(variances[regime] * 5 / 7) * noise
        variances = next_variance(variances, JOINT["sigma"], error)
        rows.append(JOINT["mu"][regime] + error)
    return dated(pd.DataFrame(rows, columns=["a", "b"]))


def test_joint_garch_is_a_multivariate_t_on_each_series_own_recursion():
    frame = joint_garch_series(200)
    frame.iloc[102, 1] = np.nan
    spec = rc.Spec(regimes=2, transform="already-returns", noise="student-t", variance="gjr")
    hmm = resolve_problem(frame, spec, None).hmm
    variances = next_variance(np.array(hmm.spec.backcast), JOINT["sigma"], np.nan)
    expected = []
    for errors in frame.to_numpy() - JOINT["mu"][0]:
        seen = ~np.isnan(errors)
        scales = np.sqrt(variances * 5 / 7)
        shapes = JOINT["corr"] * scales[:, :, None] * scales[:, None, :]
        expected.append(
            [stats.multivariate_t(shape=x[seen][:, seen], df=7).logpdf(errors[seen]) for x in shapes]
        )
        variances = next_variance(variances, JOINT["sigma"], errors)
    params = hmm.with_initial(JOINT)
    assert_allclose(hmm.inputs(params)[2], expected, rtol=1e-9)
    assert_allclose(hmm[120:].inputs(params)[2], expected[120:], rtol=1e-9)


def test_uncorrelated_joint_garch_has_the_likelihood_of_arch_on_each_series():
    frame = joint_garch_series(400)
    spec = rc.Spec(regimes=1, transform="already-returns", variance="gjr", covariance="diagonal")
    hmm = resolve_problem(frame, spec, None).hmm
    params = {"mu": JOINT["mu"][:1], "sigma": JOINT["sigma"][:1], "garch": SHARES[:1], "A": np.ones((1, 1))}
    expected = 0
    for name, mu, sigma in zip(frame, JOINT["mu"][0], JOINT["sigma"][0], strict=True):
        expected += arch_model(frame[name], o=1).fix([mu, 0.17 * sigma**2, 0.02, 0.1, 0.83]).loglikelihood
    assert hmm.log_likelihood(hmm.with_initial(params)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
def test_joint_garch_recovers_its_parameters():
    spec = rc.Spec(
        regimes=2,
        transform="already-returns",
        noise="student-t",
        variance="gjr",
        shared=["mu", "garch", "nu"],
    )
    assert_recovered(rc.fit(joint_garch_series(3000), spec), JOINT)


POOLED = {
    "A": A,
    "mu": np.array([1.0, 1.0]),
    "beta": np.array([[0.8], [0.8]]),
    "sigma": np.array([0.1, 0.4]),
    "garch": SHARES,
}


def autoregressive_garch_series(steps, seed):
    rng = np.random.default_rng(seed)
    variances = POOLED["sigma"] ** 2
    values = [5.0]
    for regime in markov.simulate([0.6, 0.4], A, steps - 1, rng):
        error = np.sqrt(variances[regime]) * rng.normal()
        variances = next_variance(variances, POOLED["sigma"], error)
        values.append(1 + 0.8 * values[-1] + error)
    return dated(pd.Series(values))


def test_each_pooled_series_has_its_own_lags_and_its_own_variance():
    series = {"a": autoregressive_garch_series(150, 0), "b": autoregressive_garch_series(90, 1)}
    spec = rc.Spec(
        regimes=2, transform="level", pooled=True, own_scale=False, variance="gjr", mean={"lags": 1}
    )
    hmm = resolve_problem(series, spec, None).hmm
    expected = 0
    for values in map(np.array, series.values()):
        variances = next_variance(hmm.spec.backcast, POOLED["sigma"], np.nan)
        log_densities = []
        for error in values[1:] - 1 - 0.8 * values[:-1]:
            log_densities.append(stats.norm.logpdf(error, scale=np.sqrt(variances)))
            variances = next_variance(variances, POOLED["sigma"], error)
        expected += log_space([0.6, 0.4], A, np.array(log_densities))[0]
    params = hmm.with_initial(POOLED)
    assert len(hmm) == 149 + 89
    assert hmm.log_likelihood(params) == pytest.approx(expected)
    for first in (148, 149, 150, 200):
        assert_allclose(hmm[first:].inputs(params)[2], hmm.inputs(params)[2][first:], rtol=1e-9)


def test_a_pooled_series_in_other_units_has_the_same_probabilities_alone_and_in_the_pool():
    driver = dated(pd.Series(np.random.default_rng(0).normal(size=300)))
    series = {
        "a": autoregressive_garch_series(300, 0),
        "b": 70 + 30 * autoregressive_garch_series(300, 1)[50:],
    }
    terms = {"lags": 1, "har": [5], "moves": [5], "covariates": [{"source": "driver", "transform": "level"}]}
    spec = rc.Spec(
        regimes=2, transform="level", pooled=True, variance="gjr", mean=terms, scale=terms, transitions=terms
    )
    problem = resolve_problem(series, spec, {"driver": driver})
    params = POOLED | {
        "beta": np.array([[0.7, 0.1, 0.02, 0.03], [0.6, 0.2, -0.02, 0.0]]),
        "gamma": np.full((2, 4), 0.1),
        "delta": np.full((2, 2, 4), 0.3),
    }
    params = problem.hmm.with_initial(params)
    pooled = markov.smoothed(*problem.hmm.inputs(params))
    alone = [
        markov.smoothed(*own.hmm.inputs(problem.in_units_of(name, params)))
        for name, own in problem.sequences.items()
    ]
    assert_allclose(np.vstack(alone), pooled, atol=1e-9)


@pytest.mark.slow
def test_the_typical_levels_of_a_pool_with_lags_are_of_its_first_series():
    series = {"a": autoregressive_garch_series(400, 0), "b": 100 + autoregressive_garch_series(400, 1)}
    fit = rc.fit(series, rc.Spec(regimes=2, transform="level", pooled=True, mean={"lags": 1}))
    assert fit.regimes["usual_high", "mean"].max() <= series["a"].max()
    assert fit.regimes_by_series["b"]["usual_low", "mean"].min() >= series["b"].min()


@pytest.mark.slow
def test_pooled_lags_and_garch_recover_their_parameters():
    series = {f"s{seed}": autoregressive_garch_series(700, seed) for seed in range(4)}
    spec = rc.Spec(
        regimes=2,
        transform="level",
        pooled=True,
        own_scale=False,
        variance="gjr",
        mean={"lags": 1},
        shared=["mu", "beta", "garch"],
    )
    assert_recovered(rc.fit(series, spec), POOLED)


def driven_counts(steps):
    """The log of the mean moves by 0.3 of yesterday's driver, and 0.2 of log(1 + the last count)."""
    rng = np.random.default_rng(4)
    driver = rng.normal(size=steps)
    counts = np.ones(steps)
    for t, regime in enumerate(markov.simulate([1, 0], A, steps - 1, rng), start=1):
        counts[t] = rng.poisson([2.0, 8.0][regime] * (1 + counts[t - 1]) ** 0.2 * np.exp(0.3 * driver[t - 1]))
    return dated(pd.Series(counts, name="counts")), dated(pd.Series(driver))


COUNT_TERMS = {"lags": 1, "covariates": [{"source": "driver", "transform": "level"}]}


def log_linear_truth(spec):
    """Restate `driven_counts` in terms that are standardised."""
    centres, spreads = spec.scaling.of(["log of lag 1", "driver"])
    slopes = np.array([0.2, 0.3])
    return {
        "A": A,
        "mu": np.array([2, 8]) * np.exp(slopes @ centres),
        "beta": np.tile(slopes * spreads, (2, 1)),
    }


def test_a_poisson_regression_is_log_linear():
    counts, driver = driven_counts(300)
    hmm = resolve_problem(
        counts, rc.Spec(regimes=2, noise="poisson", mean=COUNT_TERMS), {"driver": driver}
    ).hmm
    factors = ((1 + counts) ** 0.2 * np.exp(0.3 * driver)).to_numpy()[:-1, None]
    expected = stats.poisson.logpmf(counts.to_numpy()[1:, None], factors * [2, 8])
    assert_allclose(hmm.inputs(hmm.with_initial(log_linear_truth(hmm.spec)))[2], expected, rtol=1e-9)


def test_a_gamma_regression_is_log_linear():
    counts, driver = driven_counts(300)
    values = counts + 1
    hmm = resolve_problem(values, rc.Spec(regimes=2, noise="gamma", mean=COUNT_TERMS), {"driver": driver}).hmm
    factors = (values**0.2 * np.exp(0.3 * driver)).to_numpy()[:-1, None]
    expected = stats.gamma.logpdf(values.to_numpy()[1:, None], 5, scale=factors * [2, 8] / 5)
    params = log_linear_truth(hmm.spec) | {"shape": np.full(2, 5.0)}
    assert_allclose(hmm.inputs(hmm.with_initial(params))[2], expected, rtol=1e-9)


@pytest.mark.slow
def test_a_poisson_regression_recovers_its_parameters():
    counts, driver = driven_counts(2000)
    fit = rc.fit(counts, rc.Spec(regimes=2, noise="poisson", mean=COUNT_TERMS), covariates={"driver": driver})
    assert list(fit.regimes.index) == ["low", "high"]
    assert_recovered(fit, log_linear_truth(fit.spec))


def test_a_lag_of_counts_is_logged_in_the_mean_but_not_in_the_transitions():
    counts, _ = driven_counts(300)
    spec = rc.Spec(regimes=2, noise="poisson", mean={"lags": 1}, transitions={"lags": 1})
    data = resolve_problem(counts, spec, None).hmm.data
    assert np.corrcoef(data["mean"][0], np.log1p(counts[:-1]))[0, 1] == pytest.approx(1)
    assert np.corrcoef(data["transitions"][0], counts[:-1])[0, 1] == pytest.approx(1)
    assert_allclose([data["mean"].std(), data["transitions"].std()], 1, atol=0.1)


def pooled_with_a_driver(first_steps, second_steps, driver):
    series = {
        "a": autoregressive_garch_series(400, 0)[first_steps],
        "b": autoregressive_garch_series(400, 1)[second_steps],
    }
    terms = {"covariates": [{"source": "driver", "transform": "already-returns"}]}
    spec = rc.Spec(regimes=2, transform="level", pooled=True, mean=terms, transitions=terms)
    return resolve_problem(series, spec, {"driver": driver})


def test_the_order_of_pooled_series_decides_neither_a_covariates_cap_nor_the_start():
    sizes = np.where(np.arange(400) < 200, 1, 30)
    driver = dated(pd.Series(np.random.default_rng(0).normal(size=400) * sizes))
    one = pooled_with_a_driver(slice(100), slice(None), driver)
    other = pooled_with_a_driver(slice(None), slice(100), driver)
    assert one.caps.covariates == other.caps.covariates
    assert_allclose(one.hmm.with_initial({"A": A, "delta": np.ones((2, 2, 1))})["initial"], [0.6, 0.4])


def test_a_covariate_must_cover_the_new_steps_of_every_pooled_series():
    driver = dated(pd.Series(np.random.default_rng(0).normal(size=300)))
    old = pooled_with_a_driver(slice(300), slice(250, 300), driver)
    longer = replace(old.readings[1], series=autoregressive_garch_series(400, 1)[250:].rename("b"))
    with pytest.raises(rc.InputError, match="driver ends before"):
        old.on([old.reading, longer]).require_covariates(after=old)


def test_the_latest_steps_of_a_pool_come_from_every_series():
    driver = dated(pd.Series(np.random.default_rng(0).normal(size=400)))
    hmm = pooled_with_a_driver(slice(None), slice(None), driver).hmm
    assert hmm.latest_steps(100).series_spans == [slice(0, 50), slice(50, 100)]
