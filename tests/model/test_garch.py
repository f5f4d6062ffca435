"""Switching GARCH, against `arch`, a recursion written out, planted truths and finite differences."""

import numpy as np
import pandas as pd
import pytest
from arch import arch_model
from arch.data import sp500
from numpy.testing import assert_allclose
from scipy import stats
from support import ROOT, check_gradient, dated

import regimecast as rc
from regimecast import markov
from regimecast.api.resolving import resolve_problem
from regimecast.forecast.origin import Origin
from regimecast.inference.reweighting import begin, walk
from regimecast.inference.sampling import mode_search
from regimecast.model import stack

RETURNS = 100 * np.log(sp500.load()["Adj Close"]).diff().dropna()
TRUTH = {
    "mu": np.array([0.02, 0.02]),
    "sigma": np.array([0.3, 1.5]),
    "garch": np.array([[0.01, 0.06, 0.83, 0.1]] * 2),
    "nu": np.array([7.0, 7.0]),
    "skew": np.zeros(2),
    "A": np.array([[0.985, 0.015], [0.02, 0.98]]),
}


def resolved(values, **keys):
    return resolve_problem(values, rc.Spec(transform="already-returns", **{"variance": "gjr"} | keys), None)


def planted(steps=4000):
    rng = np.random.default_rng(2)
    regimes, variances, values = markov.simulate([1, 0], TRUTH["A"], steps, rng), np.ones(2), []
    for regime in regimes:
        error = np.sqrt(variances[regime] * 5 / 7) * rng.standard_t(7)
        variances = 0.17 * TRUTH["sigma"] ** 2 + (0.02 if error > 0 else 0.12) * error**2 + 0.83 * variances
        values.append(0.02 + error)
    return dated(pd.Series(values, name="planted"))


@pytest.mark.parametrize("variance", ["garch", "gjr"])
@pytest.mark.parametrize(
    ("noise", "theirs"), [("normal", "normal"), ("student-t", "t"), ("skewed-t", "skewt")]
)
def test_one_regime_has_the_likelihood_of_arch(variance, noise, theirs):
    hmm, is_gjr = resolved(RETURNS, regimes=1, variance=variance, noise=noise).hmm, variance == "gjr"
    shapes = {"normal": [], "t": [7.0], "skewt": [7.0, -0.1]}[theirs]
    peer = arch_model(RETURNS, o=int(is_gjr), dist=theirs).fix(
        [0.03, 0.02, 0.03, *[0.1] * is_gjr, 0.9, *shapes]
    )
    shares = [0.015, 0.065, 0.9, 0.02] if is_gjr else [0.03, 0.9, 0.07]
    ours = {"mu": [0.03], "sigma": [0.2**0.5], "garch": [shares], "nu": [7.0], "skew": [np.arctanh(-0.1)]}
    params = {name: np.array(x) for name, x in (ours | {"A": [[1.0]], "initial": [1.0]}).items()}
    assert hmm.log_likelihood(params) == pytest.approx(peer.loglikelihood, abs=1e-6)


def test_each_regime_has_its_own_recursion_which_steps_on_through_a_blank():
    values = planted(300).mask(lambda x: np.arange(300) == 102)
    hmm = resolved(values, regimes=2, noise="student-t").hmm
    omega, variances, expected = 0.17 * TRUTH["sigma"] ** 2, hmm.spec.backcast, []
    for error in [np.nan, *(values - 0.02)][:-1]:
        shock = 0.07 * variances if np.isnan(error) else (0.02 if error > 0 else 0.12) * error**2
        expected.append(variances := omega + shock + 0.83 * variances)
    densities = stats.t.logpdf(values.to_numpy()[:, None], 7, 0.02, np.sqrt(np.array(expected) * 5 / 7))
    assert_allclose(hmm.inputs(hmm.with_initial(TRUTH))[2], np.nan_to_num(densities), rtol=1e-10)


def test_a_later_part_and_a_forecast_carry_the_variance_on():
    keys = {"mean": {"lags": 1}, "scale": {"moves": [22]}}
    hmm = resolved(planted(900), regimes=2, noise="skewed-t", **keys).hmm
    params = TRUTH | {
        "beta": np.array([[0.1], [-0.1]]),
        "gamma": np.full((2, 1), 0.1),
        "skew": np.full(2, 0.2),
    }
    params = hmm.with_initial(params)
    assert_allclose(hmm[700:][50:].inputs(params)[2], hmm.inputs(params)[2][750:], rtol=1e-9)
    particles = begin(hmm[:800], stack([params]))
    (step,) = walk(particles, hmm[800:801])
    assert step.log_score == pytest.approx(
        hmm[:801].log_likelihood(params) - hmm[:800].log_likelihood(params)
    )
    (density,) = Origin.in_the_past(hmm, particles, 799, 1).predictive().density(hmm.values[800:801])
    assert np.log(density) == pytest.approx(step.log_score)


def test_simulated_variances_follow_the_textbook_forecast():
    hmm = resolved(RETURNS, regimes=1).hmm
    ours = {
        "mu": [0.03],
        "sigma": [0.2**0.5],
        "garch": [[0.015, 0.065, 0.9, 0.02]],
        "A": [[1.0]],
        "initial": [1.0],
    }
    particles = begin(hmm, stack([{name: np.array(x) for name, x in ours.items()}]))
    paths = Origin.in_the_past(hmm, particles, len(hmm) - 1, 10).simulate(
        40_000, 10, np.random.default_rng(0)
    )
    peer = arch_model(RETURNS, o=1).fix([0.03, 0.02, 0.03, 0.1, 0.9]).forecast(horizon=10).variance
    assert_allclose(paths.values.var(axis=0), peer.iloc[-1], rtol=0.04)


@pytest.mark.slow
def test_one_regime_reaches_the_maximum_of_arch():
    best = mode_search.search(resolved(RETURNS, regimes=1, noise="skewed-t", sampler={"starts": 2}).hmm, 1)[1]
    peer = arch_model(RETURNS, o=1, dist="skewt").fit(disp="off")
    assert best.log_likelihood == pytest.approx(peer.loglikelihood, abs=0.01)


@pytest.mark.slow
def test_planted_parameters_are_recovered_and_the_run_is_kept_up(tmp_path):
    values = planted()
    fit = rc.fit(values[:-5], ROOT / "models/switching_garch.toml")
    assert fit.diagnostics.ok
    for name, truth in TRUTH.items():
        draws = fit.run.posterior.draws[name]
        assert (np.abs(draws.mean(axis=0) - truth) < 3.5 * draws.std(axis=0)).all(), name
    check_gradient(fit)
    updated = rc.load(fit.with_forecast(5).save(tmp_path)).update(values)
    assert updated.changes.refit_reason is None and len(updated.outlook.risk) == 5
    assert_allclose(
        updated.run.posterior.particles.filtered,
        begin(updated.run.hmm, fit.run.posterior.chains.draws).filtered,
        atol=1e-9,
    )
