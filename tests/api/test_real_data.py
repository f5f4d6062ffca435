import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import shared

import regimecast as rc


def test_full_vix_matches_stan():
    fit = rc.fit(shared("vix-daily.csv"))
    summary = fit.summary
    ours = summary["posterior"]
    means = np.r_[ours["mu"]["mean"], ours["sigma"]["mean"], np.diag(ours["A"]["mean"])]
    stan = [2.5448, 2.8710, 3.2956, 0.1089, 0.1093, 0.2322, 0.9810, 0.9706, 0.9844]
    stan_sd = np.array([27, 32, 52, 17, 17, 31, 27, 31, 24]) / 1e4
    assert (abs(means - stan) < stan_sd / 2).all()
    assert_allclose(
        np.r_[ours["mu"]["sd"], ours["sigma"]["sd"], np.diag(ours["A"]["sd"])], stan_sd, rtol=0.12
    )
    assert summary["em"]["log_likelihood"] == pytest.approx(4402.13, abs=0.05)
    assert fit.diagnostics.max_rhat <= 1.01
    assert fit.diagnostics.min_ess_bulk >= 1000
    assert fit.diagnostics.sampler == "metropolis"
    assert fit.diagnostics.ok
    assert not fit.diagnostics.model_fits
    assert fit.diagnostics.checks.autocorrelated
    assert fit.diagnostics.is_bagged
    assert not fit.exact.diagnostics.is_bagged
    # The history's three thirds give 25.0, 29.9 and 26.2.
    assert fit.regimes["typical", "lower"]["high"] < 26.2 < 29.5 < fit.regimes["typical", "upper"]["high"]
    assert_allclose(fit.exact.regimes["typical"].loc["high", ["lower", "upper"]], [26.8, 27.2], atol=0.06)


@pytest.mark.slow
def test_vix_levels_list_their_second_optimum():
    diagnostics = rc.fit(shared("vix-daily.csv"), rc.Spec(transform="level")).diagnostics
    assert diagnostics.ok
    assert diagnostics.rivals[0].likelihood_gap == pytest.approx(23131.73 - 23123.08, abs=0.5)
    assert diagnostics.rivals[0].share < 0.01


@pytest.mark.parametrize("name", ["sp500_daily_1927", "btc_usd_yahoo", "wti_daily"])
@pytest.mark.slow
def test_prices_converge_to_regimes_of_volatility(name):
    fit = rc.fit(shared(f"series/{name}.csv"))
    assert (fit.spec.transform, fit.spec.order_by) == ("log-return", "sigma")
    assert fit.diagnostics.ok
    assert (np.diff(np.log(fit.regimes["volatility", "mean"])) > 0.4).all()
    assert not fit.run.problem.skipped
    assert (~fit.observations.is_observed).sum() == (1 if name == "wti_daily" else 0), "its negative close"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "start", "end"),
    [
        ("vix-daily", None, "2000-08"),
        ("vix-daily", None, "2003-10"),
        ("series/sp500_daily_1927", "2005", "2020-03"),
    ],
)
def test_rival_modes_are_mixed_alike_on_two_seeds(name, start, end):
    one, other = (rc.fit(rc.read(shared(f"{name}.csv"))[start:end], seed=seed) for seed in (1, 2))
    assert (one.diagnostics.ok, other.diagnostics.ok, len(one.modes)) == (True, True, 2)
    assert_allclose(one.smoothed, other.smoothed, atol=0.06)
    assert_allclose(one.exact.smoothed, other.exact.smoothed, atol=0.06)


@pytest.mark.slow
def test_short_and_coarse_series_pass():
    vix, prices = rc.read(shared("vix-daily.csv")), rc.read(shared("series/sp500_daily_1927.csv"))
    months = [series.resample("ME").last()[-120:] for series in (vix, prices)]
    for series in (rc.read(shared("series/ust10y_fred.csv"))["2016-08":], *months):
        assert rc.fit(series).diagnostics.ok
    assert rc.fit(vix[-1000:]).forecast().failures == ()
