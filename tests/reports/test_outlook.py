"""Forecasts and surprises in a fit's report."""

from dataclasses import replace

import pytest
from reports.reading import words

import regimecast as rc
from regimecast.reports import figure, fit_card, fit_page, formats
from reports import variants


def test_the_first_screen_gives_the_forecast_or_says_how_to_get_one(sample_fit, sample_forecast):
    lower, upper = map(formats.number, sample_forecast.outlook.quantiles.iloc[-1][[0.05, 0.95]])
    assert f"the value is {lower} to {upper}" in words(fit_card(sample_forecast))
    assert "regimecast forecast RUN" in words(fit_card(sample_fit))


def test_a_failed_forecaster_is_named_first_and_on_its_figure(sample_fit, sample_forecast):
    outlook = replace(sample_forecast.outlook, failures=("The chains disagree.",))
    results = variants.with_parts(sample_fit, outlook=outlook)
    text = words(fit_page(results))
    assert text.index("Do not rely on the forecast") < text.index("Since")
    for fact in ("The chains disagree.", outlook.value_model, outlook.basis):
        assert fact in text
    assert "FAILED" in figure(results, "forecast").layout.title.text


def test_the_fan_opens_from_the_latest_value(sample_fit, sample_forecast):
    median = figure(sample_forecast, "forecast").data[-1].y
    assert list(median) == [sample_fit.now.value, *sample_forecast.outlook.quantiles[0.5]]
    with pytest.raises(rc.InputError, match="with_forecast"):
        figure(sample_fit, "forecast")


def test_changes_get_value_at_risk(returns_fit):
    results = returns_fit.with_forecast(1)
    loss = f"{results.outlook.risk['es_99'].iloc[0]:.4g}"
    assert loss in words(fit_page(results)).partition("Value at risk")[2]


@pytest.mark.parametrize(("chance", "evidence"), [(0.002, 0), (0.5, 7)])
def test_a_surprise_or_drift_is_flagged_with_the_answer(sample_fit, chance, evidence):
    usual = sample_fit.surprises
    surprises = replace(usual, latest_chance=chance, drift=usual.drift * 0 + evidence)
    text = words(fit_card(variants.with_parts(sample_fit, surprises=surprises)))
    assert ("so far out was 1 in 500" in text) == (chance < 0.01)
    assert ("Drift alarm" in text) == (evidence > 0)
