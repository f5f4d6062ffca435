"""Forbidden transitions, fixed parameters, written priors, and the families of positive values."""

import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import PoissonHMM
from numpy.testing import assert_allclose
from scipy import stats
from support import ROOT, STICKY, check_gradient, dated, planted_levels

import regimecast as rc
from regimecast import markov
from regimecast.api.resolving import resolve_problem
from regimecast.inference import em
from regimecast.model import Model

VIX = rc.read()
REGIMES = markov.simulate([1, 0, 0], STICKY, 1200, 1)
COUNTS = dated(pd.Series(np.random.default_rng(0).poisson(np.array([1, 6, 15])[REGIMES]), name="counts"))


def priors(given, series=VIX, **keys):
    return resolve_problem(series, rc.Spec(priors=given, **keys), None).spec.priors


def test_a_prior_may_be_given_in_part_by_name_or_in_own_units():
    usual = priors({})
    assert (priors({"mu": {"mean": 3}}).mu.sd, priors({"mu": {"mean": 3}}).mu.mean) == (usual.mu.sd, 3)
    named = priors({"mu": {"high": {"mean": 3.4}}}).mu
    assert named == priors({"mu": {"mean": {"high": 3.4}}}).mu and named.mean == (usual.mu.mean,) * 2 + (3.4,)
    own = priors({"mu": {"mean": [12, 18, 30], "sd": 3, "units": "series"}}).mu
    assert_allclose([own.mean, own.sd], [np.log([12, 18, 30]), [3 / 12, 3 / 18, 0.1]])
    matrix = [[50, 2, 1], [2, 30, 2], [1, 2, 20]]
    assert_allclose(priors({"A": matrix}).A.arguments((3, 3))["concentration"], matrix)
    assert priors({"A": {"stay": {"low": 99}}}).A.concentration[:2] == ((99, 1, 1), (1, 8, 1))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"priors": {"mu": {"mean": [12, 18, 30], "sd": 10}}}, "own units: give its log, or add"),
        ({"priors": {"sigma": {"scale": 50}}}, "Check its units"),
        ({"priors": {"mu": {"hgih": {"mean": 3}}}}, "'hgih', which is not among low"),
        ({"priors": {"A": [[1, 1], [1, 1]]}}, "3 rows of 3"),
        ({"fixed": {"mu": {"high": 30}}}, "fixed.mu is 30"),
        ({"fixed": {"mu": {"low": 3, "high": 2}}, "order_by": "mu"}, "must ascend"),
        ({"mean": {"form": "mean", "lags": 1}, "priors": {"mu": {"mean": [12, 18, 30]}}}, "own units"),
        ({"fixed": {"sigma": {"high": 5}}}, "fixed.sigma implies"),
        ({"fixed": {"nu": 5}}, "only mu, sigma, A can be fixed"),
        ({"fixed": {"A": {"low": {"low": 0.9, "high": 0.2}}}}, "sum to one"),
        ({"forbid": [["low", "high"], ["medium", "high"]]}, "never be reached"),
        ({"noise": "poisson"}, "is for counts, but the series is 13.76 at 2014-01-03"),
    ],
)
def test_what_cannot_be_meant_is_refused(keys, cause):
    with pytest.raises(rc.InputError, match=cause):
        resolve_problem(VIX, rc.Spec(**keys), None)


def test_a_covariates_path_counts_from_the_spec_file(tmp_path):
    (VIX * 2).to_csv(tmp_path / "driver.csv")
    (tmp_path / "spec.toml").write_text('transitions.covariates = ["driver.csv"]')
    problem = resolve_problem(VIX, tmp_path / "spec.toml", None)
    assert problem.covariates["driver.csv"].series.iloc[0] == 2 * VIX.iloc[0]
    assert str(tmp_path) not in problem.spec.model_dump_json()


def test_poisson_em_agrees_with_hmmlearn():
    best = em.search(resolve_problem(COUNTS, rc.Spec(noise="poisson"), None).hmm, 1)[0]
    peer = PoissonHMM(3, n_iter=500, tol=1e-9, init_params="")
    peer.startprob_, peer.transmat_, peer.lambdas_ = np.full(3, 1 / 3), STICKY, np.array([[2.0], [5], [12]])
    counts = COUNTS.to_numpy()[:, None]
    assert best.log_likelihood == pytest.approx(peer.fit(counts).score(counts), abs=1e-4)
    assert_allclose(best.params["mu"], peer.lambdas_[:, 0], rtol=1e-4)


@pytest.mark.parametrize(
    ("noise", "peer"), [("poisson", stats.poisson(4.0)), ("gamma", stats.gamma(3.0, 0, 4 / 3))]
)
def test_the_positive_families_against_scipy(noise, peer):
    emission, y = Model(rc.Spec(noise=noise)).emission, np.arange(1.0, 9)
    params = {"mu": np.array([4.0]), "shape": np.array([3.0])}
    density = peer.logpmf if noise == "poisson" else peer.logpdf
    assert_allclose(emission.log_density(np, params, {"y": y})[0], density(y))
    assert_allclose([emission.quantile(params, q)[0] for q in (0.01, 0.5, 0.95)], peer.ppf([0.01, 0.5, 0.95]))
    assert_allclose(emission.cdf(params, {"y": y})[0], peer.cdf(y))


def change_points():
    return dated(
        pd.Series(np.random.default_rng(0).normal(np.repeat([5.0, 0.0, 5.0], [150, 100, 200])), name="x")
    )


def positives():
    return dated(pd.Series(np.random.default_rng(0).gamma(4, np.array([1, 4, 20])[REGIMES] / 4e4), name="x"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "keys", "values", "means"),
    [
        ("counts", {"regimes": 3}, COUNTS, [1, 6, 15]),
        ("realised_variance", {}, positives(), [1e-4, 4e-4, 2e-3]),
        ("no_jumps", {"transform": "level"}, planted_levels()["value"], [10, 14, 20]),
        ("change_points", {"transform": "level"}, change_points(), [5, 0, 5]),
        (
            "vix",
            {"transform": "level", "fixed": {"mu": {"medium": 14}}},
            planted_levels()["value"],
            [10, 14, 20],
        ),
    ],
)
def test_each_recovers_its_truth_and_goes_through_everything(file, keys, values, means, tmp_path):
    spec = rc.Spec.from_toml(ROOT / f"models/{file}.toml").replace(**keys)
    fit = rc.fit(values[:-3], spec)
    draws = fit.run.posterior.draws
    assert fit.diagnostics.ok
    assert (np.abs(draws["mu"].mean(axis=0) - means) <= 4 * draws["mu"].std(axis=0)).all()
    for name, pins in fit.run.hmm.model.fixed_values.items():
        assert (draws[name][:, ~np.isnan(pins)] == pins[~np.isnan(pins)]).all()
    check_gradient(fit)
    updated = rc.load(fit.with_forecast(3).save(tmp_path)).update(values)
    assert (
        updated.changes.new_observations == 3
        and updated.outlook.probabilities.sum(axis=1).round(9).eq(1).all()
    )
    known = rc.backtest(values, values.index[-25], spec.replace(forecaster=False))
    assert (
        np.isfinite(known.table["log_score"]).all() and (known.save(tmp_path / "b") / "report.html").exists()
    )


def test_a_constraint_makes_another_model():
    assert (
        Model(rc.Spec(forbid=[["low", "high"]])).meaning
        != Model(rc.Spec()).meaning
        != Model(rc.Spec(fixed={"sigma": 0.1})).meaning
    )
