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
    assert fit.diagnostics.divergences == 0
    assert fit.diagnostics.ok
    assert not fit.diagnostics.model_fits
    assert "narrower than the real uncertainty" in fit.diagnostics.verdict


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
    assert sum(fit.run.problem.skipped.values()) == (2 if name == "wti_daily" else 0)
