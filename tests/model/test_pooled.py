"""One model for separate sequences."""

import json

import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import GaussianHMM
from numpy.testing import assert_allclose
from support import command, planted_levels, planted_prices, planted_returns, shared

import regimecast as rc
from regimecast import fitting
from regimecast.api.resolving import resolve_problem
from regimecast.diagnostics.residuals import needs_bagging
from regimecast.inference import em
from regimecast.model import take

PLANTED = {
    name: planted_returns(size, seed)
    for seed, (name, size) in enumerate([("a", 1200), ("quiet", 1200), ("c", 700)])
}
PRICES = {
    name: 100 * np.exp((0.2 if name == "quiet" else 1) * x["value"].cumsum()) for name, x in PLANTED.items()
}


@pytest.fixture(scope="module")
def pooled_fit():
    return rc.fit({name: prices[:-5] for name, prices in PRICES.items()}, pooled=True)


def peer_of(params):
    peer = GaussianHMM(3, covars_prior=0, min_covar=0, n_iter=1, init_params="")
    peer.startprob_, peer.transmat_ = params["initial"], params["A"]
    peer.means_, peer.covars_ = params["mu"][:, None], params["sigma"][:, None] ** 2
    return peer


def test_the_likelihood_and_em_are_hmmlearns_with_lengths(pooled_fit):
    hmm, lengths = pooled_fit.run.hmm, [len(prices) - 6 for prices in PRICES.values()]
    y, params = (
        pooled_fit.trace["observed_data"]["y"].to_numpy()[:, None],
        take(pooled_fit.run.posterior.draws, 0),
    )
    assert pooled_fit.em.log_likelihood == pytest.approx(peer_of(pooled_fit.em.params).score(y, lengths))
    assert hmm.log_likelihood(params) == pytest.approx(peer_of(params).score(y, lengths))
    improved, peer = em.BaumWelch(hmm).step(params).improved, peer_of(params).fit(y, lengths)
    for ours, theirs in (("initial", peer.startprob_), ("A", peer.transmat_), ("mu", peer.means_[:, 0])):
        assert_allclose(improved[ours], theirs, atol=1e-9)


def test_each_sequence_has_its_own_regimes_on_its_own_scale(pooled_fit):
    assert pooled_fit.diagnostics.ok
    for name, planted in PLANTED.items():
        truth = planted["regime"].map(dict(enumerate(["low", "medium", "high"])))[1:-5]
        assert (pooled_fit.viterbi[name] == truth).mean() > 0.85
        assert pooled_fit.smoothed.loc[name].equals(pooled_fit.sequences[name].smoothed)
    scales = {name: table["volatility", "mean"] for name, table in pooled_fit.regimes_by_series.items()}
    assert_allclose(scales["quiet"] / scales["a"], 0.2, rtol=0.25)
    unscaled = resolve_problem(PRICES, rc.Spec(pooled=True, own_scale=False), None)
    assert_allclose(
        unscaled.observations.values[1199:2398, 0], 0.2 * PLANTED["quiet"]["value"][1:], atol=1e-12
    )


def test_a_sequence_shows_the_priors_that_were_used_in_its_own_units(pooled_fit):
    used, quiet = pooled_fit.spec.priors, pooled_fit.sequences["quiet"].spec.priors
    factor = pooled_fit.spec.standards["quiet"][1] / pooled_fit.spec.standards["a"][1]
    assert pooled_fit.sequences["a"].spec.priors == used
    assert (quiet.A, quiet.sigma.shape) == (used.A, used.sigma.shape)
    assert_allclose([quiet.sigma.scale, quiet.mu.sd], [factor * used.sigma.scale, factor * used.mu.sd])


def test_series_that_move_together_do_not_count_as_independent(pooled_fit):
    def width(fit):
        return (fit.regimes["volatility", "upper"] - fit.regimes["volatility", "lower"]).to_numpy()

    assert pooled_fit.uncertainty == "posterior"
    copies = rc.fit({name: PRICES["a"] ** power for power, name in enumerate("wxyz", start=1)}, pooled=True)
    alone = width(rc.fit(PRICES["a"]))
    assert copies.uncertainty == "bagged"
    assert_allclose(width(copies.exact) / alone, 0.5, atol=0.1)
    assert np.mean(width(copies) / alone) == pytest.approx(1, abs=0.15)  # four copies say no more than one


@pytest.mark.parametrize("are_aligned", [True, False])
def test_real_stocks_move_together_only_on_the_same_dates(are_aligned):
    panel = pd.read_csv(shared("panel/us_stocks.csv.gz"), index_col=0, parse_dates=True)["2010":]
    lag = 0 if are_aligned else 600
    stocks = {name: panel[name].shift(-n * lag)[:750] for n, name in enumerate(["JPM", "KO", "XOM", "HD"])}
    hmm = resolve_problem(stocks, rc.Spec(pooled=True), None).hmm
    best = em.search(hmm, 1)[0].params
    assert needs_bagging(hmm, best) == are_aligned


def test_levels_are_centred_too():
    levels = planted_levels()["value"]
    data = resolve_problem(
        {"a": levels, "b": 3 * levels + 50}, rc.Spec(pooled=True, transform="level"), None
    ).observations
    assert_allclose(*np.split(data.values, 2))
    with pytest.raises(rc.InputError, match="levels and changes cannot be pooled"):
        rc.fit({"a": levels, "b": PRICES["a"]}, pooled=True)


def test_an_update_weighs_the_draws_by_every_sequences_new_days(pooled_fit, monkeypatch, tmp_path):
    monkeypatch.setattr(fitting, "fit", None)
    updated = rc.load(rc.load(pooled_fit.save(tmp_path)).update(PRICES).save(tmp_path))
    particles = updated.run.posterior.particles
    gain = np.subtract(
        *(fit.run.hmm.log_likelihood(take(particles.draws, 7)) for fit in (updated, pooled_fit))
    )
    before = pooled_fit.run.posterior.particles.log_weights
    shift = particles.log_weights[7] - before[7] - gain  # the Jacobian of the scales, the same for every draw
    other = np.subtract(
        *(fit.run.hmm.log_likelihood(take(particles.draws, 99)) for fit in (updated, pooled_fit))
    )
    assert particles.log_weights[99] - before[99] == pytest.approx(other + shift)
    assert [each["last_date"] for each in updated.summary["series"]] == [
        str(x.index[-1].date()) for x in PRICES.values()
    ]
    assert not list(tmp_path.glob("replaced-*"))


def test_apply_takes_each_series_on_its_own_scale(pooled_fit):
    own, quiet = pooled_fit.sequences["quiet"], PRICES["quiet"]
    assert_allclose(pooled_fit.apply(own.series.rename("x")).filtered, own.filtered, atol=1e-6)
    later = quiet.set_axis(quiet.index + pd.DateOffset(weeks=1000))
    expected = own.apply(later).filtered
    assert pooled_fit.apply(later.rename("QUIET")).filtered.equals(expected)
    assert pooled_fit.apply(later.rename("x"), sequence="quiet").filtered.equals(expected)
    with pytest.raises(rc.InputError, match="say which with sequence="):
        pooled_fit.apply(later.rename("x"))
    newcomer = (own.series**3 / 1e4).rename("newcomer")
    assert_allclose(pooled_fit.apply(newcomer).filtered, own.filtered, atol=1e-6)


def test_the_commands(pooled_fit, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.concat(PRICES, names=["ticker", "date"]).rename("close").to_csv("long.csv")
    status, printed, _ = command(
        capsys,
        "fit",
        "long.csv",
        "--ticker",
        "a",
        "--ticker",
        "c",
        "--pooled",
        "--out",
        "run",
        "--set",
        "forecaster=false",
    )
    assert (status, "C at 2003-09-05" in printed) == (0, True)
    assert command(capsys, "forecast", "run")[0] == 0
    assert list(json.loads(command(capsys, "now", "run", "--json")[1])["sequences"]) == ["A", "C"]
    assert pd.read_csv("run/regimes.csv")["sequence"].value_counts().to_dict() == {"A": 1199, "C": 699}
    assert "each has regimes of its own" in (tmp_path / "run/report.html").read_text()


@pytest.mark.slow
def test_backtests_and_comparisons_share_their_refits(tmp_path):
    both, start = {name: PRICES[name] for name in ("a", "quiet")}, PRICES["a"].index[1000]
    whole = rc.backtest(both, start, pooled=True)
    early = rc.backtest({name: x[:1150] for name, x in both.items()}, start, pooled=True, forecast=False)
    known = early.table.columns.drop(["log_score", "pit"])  # which with forecasts are the dynamic model's
    assert early.table[known].equals(whole.table.loc[early.table.index, known])
    assert len(whole.table) == 400
    fit = rc.fit(both, pooled=True).with_backtest(whole.save(tmp_path / "backtest"))
    assert "point-in-time" in fit.report(tmp_path / "fit.html").read_text()
    comparison = rc.compare(both, regimes=3, start=start, pooled=True)
    assert comparison.choice == "3 regimes"
    assert comparison.save(tmp_path / "models").exists()


def test_the_days_of_intraday_bars_start_afresh(pooled_fit):
    days = pd.bdate_range("2020-01-06", periods=100)
    bars = pd.DatetimeIndex([day + pd.Timedelta(minutes=570 + 30 * n) for day in days for n in range(13)])
    fit = rc.fit(planted_prices(1300).set_axis(bars), pooled=True, forecaster=False)
    y = fit.observations.values
    assert fit.em.log_likelihood == pytest.approx(peer_of(fit.em.params).score(y, [12] + [13] * 99))
    assert_allclose(fit.forecast(1).probabilities.iloc[0], fit.regimes["share", "mean"], atol=0.02)
    with pytest.raises(rc.InputError, match="takes several series, or one of intraday bars"):
        rc.fit(PRICES["a"], pooled=True)
