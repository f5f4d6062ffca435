from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reports.reading import words
from scipy import stats
from support import ROOT, shared

import regimecast as rc
from regimecast import fitting, markov
from regimecast.api.resolving import resolve_problem
from regimecast.evaluation.walk_forward import WalkForward
from regimecast.inference import RefitPolicy
from regimecast.inference.sampling.resamples import Resamples
from regimecast.model import take
from regimecast.reports import fit_card, fit_page
from regimecast.store import schema


def widths(fit, quantity="typical"):
    return fit.regimes[quantity, "upper"] - fit.regimes[quantity, "lower"]


def test_dependent_residuals_widen_what_users_see_and_leave_the_trace_exact(sample_fit):
    exact = rc.fit(uncertainty="posterior")
    assert (sample_fit.uncertainty, exact.uncertainty) == ("bagged", "posterior")
    assert np.array_equal(sample_fit.trace["posterior"]["mu"], exact.trace["posterior"]["mu"])
    assert sample_fit.exact.regimes.equals(exact.regimes)
    assert (widths(sample_fit) > 3 * widths(exact)).all()
    assert (sample_fit.boundaries["sd"] > 2 * exact.boundaries["sd"]).all()
    assert sample_fit.smoothed.max(axis=1).mean() < exact.smoothed.max(axis=1).mean() - 0.03
    assert_allclose(sample_fit.regimes["duration", "mean"], exact.regimes["duration", "mean"], rtol=0.2)
    assert "bagged" in words(fit_card(sample_fit)) and "bagged" not in words(fit_page(exact))


def test_a_model_that_fits_is_not_widened(returns_fit):
    assert returns_fit.uncertainty == returns_fit.summary["now"]["uncertainty"] == "posterior"
    assert "bagged" not in returns_fit.trace.children


def test_an_update_moves_the_bagged_filters_on_without_sampling(sample_fit, sample_run, monkeypatch):
    monkeypatch.setattr(fitting, "fit", None)
    days = pd.Series([21.38, 17.0], pd.to_datetime(["2019-01-04", "2019-01-07"]))
    updated = rc.load(sample_run).update(pd.concat([sample_fit.series, days]))
    bagged = updated.run.posterior.bagged
    assert np.array_equal(bagged.draws["mu"], sample_fit.run.posterior.bagged.draws["mu"])
    assert_allclose(bagged.filtered[7], markov.filtered(*updated.run.hmm.inputs(take(bagged.draws, 7)))[-1])
    assert_allclose(bagged.filtered.mean(axis=0), list(updated.now.probabilities.values()), atol=1e-9)


def test_a_backtest_says_that_its_calls_are_bagged(sample_backtest):
    refits = sample_backtest.summary["refits"]
    assert (refits["regimes"]["bagged"], refits["regimecast"]["bagged"]) == (
        len(refits["regimes"]["dates"]),
        0,
    )


def window(file, last, days):
    return rc.read(shared(file))[:last][-days:]


def test_every_bagged_draw_ranks_the_extremes(sample_fit):
    draws = sample_fit.run.posterior.bagged.draws
    assert (np.diff(draws["mu"]) > 0).all()
    for value, regime in ((sample_fit.series.min(), 0), (sample_fit.series.max(), 2), (150, 2)):
        assert (stats.norm.logpdf(np.log(value), draws["mu"], draws["sigma"]).argmax(axis=1) == regime).all()


@pytest.mark.parametrize(
    ("file", "last", "days"),
    [
        ("vix-daily.csv", "2020-03-16", 630),
        ("vix-daily.csv", "2018-02-05", 250),
        ("volatility/jpm_fx_vol_bbg.csv", "2020-03-19", 1250),
        ("volatility/evz.csv", "2015-01-16", 630),
    ],
)
def test_a_record_high_is_in_the_top_regime(file, last, days):
    series = window(file, last, days)
    fit = rc.fit(series, transform="log")
    assert (series.iloc[-1], fit.uncertainty) == (series.max(), "bagged")
    assert fit.now.probabilities["high"] > 0.999


def test_a_record_low_is_not_in_the_top_regime():
    series = window("vix-daily.csv", "1993-12-22", 250)
    fit = rc.fit(series)
    assert (series.iloc[-1], fit.uncertainty) == (series.min(), "bagged")
    assert fit.now.probabilities["high"] < 0.001


def test_a_mode_with_one_regime_for_both_extremes_is_passed_over():
    fit = rc.fit(window("volatility/jpm_fx_vol_bbg.csv", "2020-03-19", 630), transform="log")
    assert fit.exact.now.regime == "low"
    assert fit.now.probabilities["high"] > 0.999
    assert fit.viterbi.iloc[-1] == "high"
    assert any("in a wide regime at the wrong level" in note for note in fit.diagnostics.notes)
    assert any("is a record for this series" in note for note in fit.exact.diagnostics.notes)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "last"), [("vix-daily.csv", "2020-03-16"), ("volatility/jpm_fx_vol_bbg.csv", "2020-03-19")]
)
def test_a_backtest_calls_each_new_record_high(file, last):
    series = window(file, last, 630)
    table = rc.backtest(series, series.index[-18], transform="log", forecast=False).table
    records = table["p_high"][(series == series.cummax())[table.index]]
    assert len(records) >= 3
    assert (records > 0.99).all()


@pytest.mark.slow
def test_change_points_are_not_shuffled():
    vix = rc.read(shared("vix-daily.csv"))["2006":"2010"]
    fit = rc.fit(vix, ROOT / "models/change_points.toml")
    assert fit.uncertainty == "posterior"
    assert "narrower than the real uncertainty" in fit.diagnostics.verdict
    geometric_means = np.exp(np.log(vix).groupby(fit.viterbi.to_numpy()).mean())
    assert_allclose(fit.regimes["typical", "mean"], geometric_means, atol=0.1)
    assert_allclose(fit.regimes["typical", "mean"], [12.9, 22.7, 28.4], atol=0.1)
    backtest = rc.backtest(vix, vix.index[-20], ROOT / "models/change_points.toml", forecast=False)
    assert not backtest.refits["bagged"].any()

    as_once_saved = replace(fit.run.posterior, bagged=fit.run.posterior.particles)
    tree = schema.to_tree(replace(fit.run, posterior=as_once_saved))
    assert "bagged" in tree.children
    assert schema.from_tree(tree).posterior.bagged is None


@pytest.mark.parametrize(
    "keys",
    [
        {"left_to_right": True},
        {"forbid": [["high", "low"], ["high", "medium"]], "initial": "uniform"},
        {"fixed": {"A": {"high": {"high": 1, "low": 0, "medium": 0}}}, "initial": "first"},
    ],
)
def test_bagging_a_one_way_chain_is_refused(keys):
    with pytest.raises(rc.InputError, match="shuffles the history"):
        rc.fit(uncertainty="bagged", **keys)


@pytest.mark.parametrize(
    "keys",
    [
        {"forbid": [["low", "high"], ["high", "low"]]},
        {"fixed": {"A": {"low": {"high": 1e-9}, "high": {"low": 1e-9}}}},
    ],
)
def test_resamples_begin_and_join_only_as_the_model_allows(keys):
    A = np.array([[0.97, 0.03, 0], [0.03, 0.94, 0.03], [0, 0.03, 0.97]])
    params = {"A": A, "mu": np.array([10.0, 20, 30]), "sigma": np.ones(3), "initial": np.eye(3)[0]}
    regimes = markov.simulate(params["initial"], A, 1000, 1)
    values = np.random.default_rng(0).normal(params["mu"][regimes])
    spec = rc.Spec(transform="level", initial="first", **keys)

    def resampled(spec):
        resamples = Resamples.of(resolve_problem(values, spec, None).hmm, params, 50)
        return np.array([regimes[resamples.steps(number)] for number in range(50)])

    free = resampled(rc.Spec(transform="level"))
    assert np.abs(np.diff(free)).max() == 2
    paths = resampled(spec)
    assert (paths[:, 0] == 0).all()
    assert np.abs(np.diff(paths)).max() == 1
    assert_allclose(np.bincount(paths.ravel()) / paths.size, np.bincount(free.ravel()) / free.size, atol=0.01)


@pytest.mark.slow
def test_a_fixed_value_leaves_bagged_regimes_in_order():
    fit = rc.fit(window("vix-daily.csv", "2020-03-16", 630), fixed={"mu": {"medium": 2.65}})
    means = fit.run.posterior.bagged.draws["mu"]
    assert (means[:, 1] == 2.65).all()
    assert (np.diff(means) > 0).all()
    assert fit.now.probabilities["high"] > 0.999


def test_only_a_misread_record_calls_for_a_refit(sample_fit):
    posterior = sample_fit.run.posterior
    hmm = sample_fit.run.hmm
    peak = int(sample_fit.series.argmax())
    for regime, is_due in ((1, True), (2, False)):
        called = np.eye(3)[np.full(len(posterior.bagged.filtered), regime)]
        calling = replace(posterior, bagged=replace(posterior.bagged, filtered=called))
        assert bool(RefitPolicy().reason(posterior, calling, hmm, slice(peak + 1))) == is_due
        assert RefitPolicy().reason(posterior, calling, hmm, slice(peak + 2)) is None


@pytest.mark.slow
def test_bagging_matches_real_refits_on_its_resamples(sample_fit):
    """Bagging only moves a mode to each resample's maximum. Here resamples get whole fits of their own."""
    hmm = sample_fit.run.hmm
    resamples = Resamples.of(hmm, take(sample_fit.run.posterior.modes.draws, 0), fitting.RESAMPLES)
    refitted = []
    for number in range(40):
        walk = WalkForward(hmm[resamples.steps(number)], seed=1)
        refitted.append(walk.final(resamples=0).posterior.draws["mu"])
    refitted = np.vstack(refitted)
    bagged = sample_fit.run.posterior.bagged.draws["mu"]
    assert (np.abs(bagged.mean(axis=0) - refitted.mean(axis=0)) < 0.5 * refitted.std(axis=0)).all()
    assert_allclose(bagged.std(axis=0), refitted.std(axis=0), rtol=0.35)
