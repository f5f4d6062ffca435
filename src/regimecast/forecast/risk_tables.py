"""A forecast's tables of value at risk and expected shortfall."""

from typing import Any

import pandas as pd
from numpy import ndarray

from regimecast.forecast import risk
from regimecast.forecast.origin import Origin
from regimecast.forecast.paths import SimulatedPaths, simulate
from regimecast.inference import ForecastRequest, Run

NOW = "now"  # This stands in place of a starting regime.


def risk_tables(
    simulated_paths: SimulatedPaths, forecast_request: ForecastRequest, dates: pd.Index
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the risk from today at every step, and a long table that also starts from each regime."""
    run = simulated_paths.run
    origin = Origin.latest(simulated_paths.forecaster or run, 1)
    figures, errors = _figures_and_errors(origin, simulated_paths, forecast_request)
    by_step = pd.DataFrame(_columns(figures, forecast_request), dates)
    rows = _rows(NOW, figures, errors, run, forecast_request)
    if run.hmm.spec.regimes > 1:
        for regime, name in enumerate(run.hmm.model.regime_names):
            origin = Origin.latest(run, 1).starting_in(regime)
            paths = simulate(
                run,
                None,
                forecast_request.horizon,
                forecast_request.paths,
                forecast_request.seed,
                start=regime,
            )
            figures, errors = _figures_and_errors(origin, paths, forecast_request)
            rows += _rows(name, figures, errors, run, forecast_request)
    return by_step, pd.DataFrame(rows)


def _figures_and_errors(
    origin: Origin, simulated_paths: SimulatedPaths, forecast_request: ForecastRequest
) -> tuple[ndarray, ndarray]:
    """Return the risk and its standard error, each as (step, side, confidence, measure)."""
    total_changes = simulated_paths.modelled[:, 0].cumsum(axis=1)
    takes_log = simulated_paths.run.hmm.observations.transform.takes_log
    figures, errors = risk.simulated(total_changes, forecast_request.confidence, takes_log)
    figures[0] = risk.exact(origin, forecast_request.confidence)
    errors[0] = 0
    return figures, errors


def _columns(figures: ndarray, forecast_request: ForecastRequest) -> dict[str, ndarray]:
    columns = {}
    for side_index, side in enumerate(risk.SIDES):
        for confidence_index, confidence in enumerate(forecast_request.confidence):
            for measure_index, measure in enumerate(risk.MEASURES):
                name = risk.column(measure, confidence, side)
                columns[name] = figures[:, side_index, confidence_index, measure_index]
    return columns


def _rows(
    start: str, figures: ndarray, errors: ndarray, run: Run, forecast_request: ForecastRequest
) -> list[dict[str, Any]]:
    unit = run.problem.units[0]
    rows = []
    for side_index, side in enumerate(risk.SIDES):
        for confidence_index, confidence in enumerate(forecast_request.confidence):
            for horizon in forecast_request.shown:
                var, es = unit.factor * figures[horizon - 1, side_index, confidence_index]
                var_error, es_error = unit.factor * errors[horizon - 1, side_index, confidence_index]
                row = {
                    "start": start,
                    "horizon": horizon,
                    "kind": "cumulative" if horizon > 1 else "one step",
                    "side": side,
                    "confidence": confidence,
                    "var": var,
                    "es": es,
                    "unit": unit.name,
                    "var_error": var_error,
                    "es_error": es_error,
                }
                rows.append(row)
    return rows
