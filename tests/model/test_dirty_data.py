"""Fits of dirty series, against fits of the clean ones."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import log_space
from scipy import stats
from support import STICKY, command, planted_prices, shared

import regimecast as rc
from regimecast import data, markov
from regimecast.api.resolving import resolve_problem
from regimecast.inference import em

PRICES = planted_prices()


def dirtied(prices, kind):
    dirty, row = prices.copy(), len(prices) // 2
    if kind == "filled":
        return dirty.asfreq("D").ffill()
    rows, factor = {
        "split": (slice(row, None), 0.5),
        "print": (row, 10),
        "units": (slice(row, row + 11), 0.01),
    }[kind]
    dirty.iloc[rows] *= factor
    return dirty


def gap(one, other):
    return (one.smoothed - other.smoothed).abs().mean(axis=None)


@pytest.fixture(scope="module")
def dirty():
    series = dirtied(PRICES, "print")
    series.iloc[1000:] /= 2
    return series.drop(series.index[200:500]).asfreq("B").dropna()


@pytest.fixture(scope="module")
def dirty_fit(dirty):
    return rc.fit(dirty)


def test_the_likelihood_and_em_skip_what_is_masked(dirty_fit):
    hmm, best = dirty_fit.run.hmm, dirty_fit.em
    densities = np.nan_to_num(stats.norm.logpdf(hmm.observations.values, best.mu, best.sigma))
    log_likelihood = log_space(best.initial, best.A, densities)[0]
    assert (best.method, best.log_likelihood) == ("EM", pytest.approx(log_likelihood))
    smoothed, values = markov.smoothed(best.initial, best.A, densities), hmm.observations.values
    assert_allclose(
        np.nansum(smoothed * values, axis=0) / (smoothed * ~np.isnan(values)).sum(axis=0), best.mu, atol=1e-6
    )


def test_the_chain_steps_through_a_hole(dirty_fit):
    assert dirty_fit.diagnostics.ok
    assert dirty_fit.filtered.index.equals(PRICES.index[1:])
    assert_allclose(dirty_fit.filtered.iloc[490], dirty_fit.regimes["share", "mean"], atol=0.01)
    assert_allclose(dirty_fit.regimes["volatility", "mean"], [0.007, 0.013, 0.028], rtol=0.15)


def test_what_is_set_aside_is_named_everywhere_and_stored(dirty, dirty_fit, tmp_path, capsys):
    dirty.to_csv(tmp_path / "acme.csv")
    status, printed, _ = command(capsys, "fit", tmp_path / "acme.csv", "--out", tmp_path / "run")
    texts = printed, *((tmp_path / "run" / name).read_text() for name in ("summary.json", "report.html"))
    assert status == 0
    assert all(f"at {PRICES.index[n].date()}" in text for n in (750, 1000) for text in texts)
    again = rc.load(tmp_path / "run")
    assert again.series.equals(dirty)
    assert again.screening.equals(dirty_fit.screening) and again.table.equals(dirty_fit.table)
    assert again.table["value"][PRICES.index[750]] == 10 * PRICES.iloc[750]
    account = json.loads(command(capsys, "data", tmp_path / "acme.csv", "--json")[1])
    assert account["screening"] == again.summary["screening"]


@pytest.mark.slow
def test_a_backtest_scores_only_observations_and_never_looks_ahead(dirty):
    start, cut = PRICES.index[1440], PRICES.index[1461]
    series = dirty.copy()
    series[PRICES.index[1460]] *= 1.6  # which may be real, so it is scored
    series[PRICES.index[1480]] *= 10
    whole = rc.backtest(series, start)
    assert whole.table["log_score"].isna().to_numpy().nonzero()[0].tolist() == [40]
    assert np.isfinite(whole.scores.values[["log_score", "crps"]]).all(axis=None)
    early = rc.backtest(series[: cut - pd.Timedelta(days=1)], start, forecast=False).table
    known = early.columns.drop(["log_score", "pit"])  # which with forecasts are the dynamic model's
    assert early[known].equals(whole.table[known].iloc[: len(early)])
    scored = rc.backtest(series[: cut - pd.Timedelta(days=1)], start).table
    assert scored.equals(whole.table.iloc[: len(early)])


def test_a_covariate_with_a_hole_is_refused_and_its_split_is_no_move():
    spec = rc.Spec(transitions={"covariates": ["other"]})
    other = planted_prices(seed=1)
    with pytest.raises(rc.InputError, match="other has a hole from 2002-02-22 to 2004-01-26"):
        resolve_problem(PRICES, spec, {"other": other.drop(other.index[300:800])})
    assert (
        np.nanmax(
            np.abs(resolve_problem(PRICES, spec, {"other": dirtied(other, "split")}).exogenous["other"])
        )
        < 0.15
    )


def test_em_counts_no_blank_symbol():
    symbols = pd.Series(np.tile([0.0, 0, 0, 1, np.nan], 40))
    hmm = resolve_problem(symbols, rc.Spec(regimes=1, noise="categorical"), None).hmm
    assert_allclose(em.search(hmm, 1)[0].params["B"], [[0.75, 0.25]])


@pytest.mark.slow
def test_coarse_ticks_leave_the_scales_as_they_were():
    prices = PRICES * np.exp(np.arange(len(PRICES)) / 1000)  # which keeps it near 100
    coarse = (prices / 0.7).round() * 0.7
    assert (coarse.diff() == 0).mean() > 0.2
    fit, clean = rc.fit(coarse), rc.fit(prices)
    assert fit.spec.rounding and fit.diagnostics.ok
    assert_allclose(fit.regimes["volatility", "mean"], clean.regimes["volatility", "mean"], rtol=0.15)
    assert gap(fit, clean) < 0.08


def intraday(days=60):
    """Half-hourly prices, calmest at noon, whose opening move is six times an ordinary one."""
    bars = pd.DatetimeIndex(
        [d + pd.Timedelta(minutes=570 + 30 * n) for d in PRICES.index[:days] for n in range(13)]
    )
    shape = np.tile([6, 1.6, 1.3, 1.1, 0.9, 0.8, 0.7, 0.7, 0.8, 0.9, 1, 1.1, 1.4], days)
    moves = rc.simulate(STICKY, [0, 0, 0], [0.001, 0.002, 0.004], len(bars), seed=1)["value"] * shape
    return pd.Series(100 * np.exp(moves.cumsum().to_numpy()), bars, name="bars")


def test_opening_bars_are_no_regime_and_the_band_from_the_close_is_wide():
    fit = rc.fit(prices := intraday(200), forecaster=False)
    high, opens = fit.smoothed["high"], fit.smoothed.index.hour == 9
    assert abs(high[opens].mean() - high[~opens].mean()) < 0.03
    widths = np.ptp(fit.forecast(1).quantiles[[0.05, 0.95]].to_numpy())
    at_noon = fit.update(
        pd.concat([prices, intraday(201)[-13:-7] / intraday(201).iloc[-14] * prices.iloc[-1]])
    )
    assert widths > 3 * np.ptp(at_noon.forecast(1).quantiles[[0.05, 0.95]].to_numpy())
    assert not resolve_problem(prices, rc.Spec(time_of_day=False), None).spec.time_of_day


@pytest.mark.slow
def test_real_five_minute_bars():
    fit = rc.fit(shared("series/spy_5min_tradingview.csv"))
    steps, residuals = fit.run.problem.steps, fit.diagnostics.checks.residuals
    opens = (steps.index - steps["previous"]) > pd.Timedelta(hours=3)
    assert (fit.viterbi[opens] == "high").mean() < 2 * (fit.viterbi[~opens] == "high").mean()
    assert 0.8 < (np.abs(residuals[opens]) < 1.645).mean() < 0.97


@pytest.mark.slow
@pytest.mark.parametrize("name", ["AAPL", "AMD", "BAC", "GE", "HD", "JNJ", "KO", "MSFT", "PG", "XOM"])
def test_each_kind_of_dirt_leaves_a_stocks_regimes_as_they_were(name):
    prices = data.read(shared("panel/us_stocks.csv.gz"), name, start=2013, end=2019)
    clean = rc.fit(prices)
    gaps = {kind: gap(rc.fit(dirtied(prices, kind)), clean) for kind in ("split", "print", "units", "filled")}
    assert max(gaps.values()) < 0.04
