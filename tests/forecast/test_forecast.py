from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from support import command, planted_returns

import regimecast as rc
from regimecast import data, markov
from regimecast.forecast.surprises import DRIFT_THRESHOLD, drift_evidence


def test_a_series_of_changes_forecasts_by_the_powers_of_A(returns_fit):
    forecast, draws, now = (
        returns_fit.forecast(10),
        returns_fit.run.posterior.draws,
        returns_fit.run.posterior.particles.filtered,
    )
    ahead = [np.einsum("di,dij->dj", now, markov.n_step(draws["A"], n)) for n in range(1, 11)]
    assert_allclose(forecast.probabilities, np.mean(ahead, axis=1), atol=0.015)
    assert forecast.value_model == "the fitted model"

    k = returns_fit.spec.regime_names.index(forecast.regime)
    staying = [np.mean(ahead[0][:, k] * draws["A"][:, k, k] ** n) for n in range(10)]
    assert_allclose(forecast.staying, staying, atol=0.015)
    assert (forecast.entering >= forecast.probabilities).all(axis=None)

    def below(x):
        return (ahead[0] * stats.norm.cdf(x, draws["mu"], draws["sigma"])).sum(axis=1).mean()

    fifth = optimize.brentq(lambda x: below(x) - 0.05, -1, 1)
    z = (fifth - draws["mu"]) / draws["sigma"]
    tail = (ahead[0] * (draws["mu"] * stats.norm.cdf(z) - draws["sigma"] * stats.norm.pdf(z))).sum(axis=1)
    assert forecast.risk["var_95"].iloc[0] == pytest.approx(-fifth, rel=0.06)
    assert forecast.risk["es_95"].iloc[0] == pytest.approx(-tail.mean() / 0.05, rel=0.06)


def test_prices_are_forecast_as_prices(returns_fit):
    prices = 100 * np.exp(planted_returns()["value"].cumsum())
    problem = returns_fit.run.problem.on([data.load(prices)])
    run = replace(
        returns_fit.run, problem=replace(problem, spec=problem.spec.replace(transform="log-return"))
    )
    forecast = rc.Fit(run).forecast(5)
    assert_allclose(forecast.quantiles[0.05], prices.iloc[-1] * (1 - forecast.risk["var_95"]), rtol=1e-3)


def test_a_level_is_forecast_from_where_it_stands(sample_forecast):
    forecast = sample_forecast.outlook
    assert forecast.failures == ()
    assert not sample_forecast.run.forecaster.retried
    assert "dynamic model" in forecast.value_model
    assert str(forecast.quantiles.index[0].date()) == "2019-01-04"
    # The high regime's own median is 20 and its range 15 to 27, which a plain HMM would forecast.
    assert 23 < forecast.quantiles[0.5].iloc[0] < 26
    assert forecast.quantiles[0.05].iloc[0] > 20
    assert forecast.quantiles[0.99].max() < 90, "VIX has never closed so high"
    assert forecast.passing["by"].is_monotonic_increasing
    assert forecast.passing["by"].iloc[-1] > forecast.passing["at"].max() > 0.05
    assert_allclose(forecast.probabilities.sum(axis=1), 1)


def test_the_forecaster_is_saved_and_updates_advance_it(capsys, sample_forecast, tmp_path):
    longer = sample_forecast.series
    longer[longer.index[-1] + np.timedelta64(1, "D")] = 60.0
    loaded = rc.load(sample_forecast.save(tmp_path, report=False))
    assert loaded.summary == sample_forecast.summary
    assert not loaded.surprises.latest_is_surprising

    loaded.update(longer).save(tmp_path, report=False)
    printed = command(capsys, "forecast", tmp_path, "--horizon", 5, "--above", 45)[1]
    assert "the chance of passing 45" in printed
    assert rc.load(tmp_path).outlook.quantiles[0.5].iloc[0] > 40
    assert "was a surprise" in command(capsys, "now", tmp_path)[1]


@pytest.mark.parametrize("horizon", [0, 1001, 2.5])
def test_a_bad_horizon_is_refused_before_any_fit(sample_fit, horizon):
    with pytest.raises(rc.InputError, match="horizon"):
        sample_fit.forecast(horizon)


@pytest.mark.parametrize("above", ["100", [100, 120], float("nan")])
def test_a_level_that_is_no_number_is_refused(sample_fit, above):
    with pytest.raises(rc.InputError, match="must be a number"):
        sample_fit.forecast(5, above)


def test_the_drift_alarm_needs_a_run_of_shocks():
    noise = np.random.default_rng(0).normal(size=1000)
    assert drift_evidence(np.r_[noise, 8.0]).max() < DRIFT_THRESHOLD
    assert drift_evidence(np.r_[noise, 2 * noise[:60]])[-1] > DRIFT_THRESHOLD
    assert drift_evidence(np.r_[2 * noise, noise[:100]])[-1] < DRIFT_THRESHOLD
