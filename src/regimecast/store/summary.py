"""The contents of `summary.json`."""

import math
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from regimecast.data import SAMPLE_NOTICE
from regimecast.data.screening.calendars import stale_after_days
from regimecast.forecast.forecasts import Forecast
from regimecast.model import INTERVAL, Problem, describe
from regimecast.results.displays import symbol_chances
from regimecast.results.results import Results


def heading(problem: Problem) -> dict[str, Any]:
    """How every summary starts."""
    reading = problem.reading
    return {
        "regimecast": version("regimecast"),
        "name": problem.title if problem.others else str(reading.series.name),
        "title": problem.title,
        "sources": [[each.source, each.column, each.options.ticker] for each in problem.others],
        "pooled": problem.spec.pooled,
        "source": reading.source,
        "column": reading.column,
        "sheet": reading.options.sheet,
        "ticker": reading.options.ticker,
        "every": reading.options.every,
        "screening": [asdict(flag) for flag in problem.flags],
        "left_out": problem.left_out,
        "unsettled": problem.unsettled,
        "sample": SAMPLE_NOTICE if reading.is_sample else None,
        "step": problem.observations.cadence.unit,
        "clock": problem.clock,
        "labels": problem.spec.regime_labels,
        "unit": problem.units[0]._asdict(),
    }


def summarise(results: Results) -> dict[str, Any]:
    run, em, diagnostics, profile = results.run, results.em, results.diagnostics, results.regimes
    problem, data, surprises = run.problem, results.lead.observations, results.surprises
    summary = heading(problem) | {
        "observations": len(run.hmm.observed),
        "skipped": problem.skipped,
        "pieced_together": problem.reading.is_pieced_together,
        "first_date": data.date_of(0),
        "last_date": data.date_of(-1),
        "stale_after_days": stale_after_days(data.index),
        "series": _series(results),
        "contrasts": results.contrasts,
        "odds_ratios": results.odds_ratios.to_dict("records"),
        "effects": results.effects,
        "variance": problem.spec.variance,
        "transform": problem.spec.transform,
        "rounding": bool(problem.spec.rounding),
        "time_of_day": bool(problem.spec.time_of_day),
        "transform_reason": problem.transform_reason,
        "regimes": problem.spec.regime_names,
        "order_by": problem.spec.order_by,
        "noise": problem.spec.noise,
        "coords": problem.spec.coords,
        "seed": run.seed,
        "now": asdict(results.now)
        | {
            "lasted": data.cadence.count(results.now.steps),
            "kind": "filtered",
            "uncertainty": results.uncertainty,
            "symbol": data.words[int(results.now.value)] if data.words else None,
            "surprising": surprises.latest_is_surprising,
            "surprise_chance": surprises.latest_chance,
            "drift_alarm": surprises.drift_alarm,
        },
        "tipping_points": results.tipping_points.to_dict("records"),
        "tipping": results.tipping,
        "response": None if results.response is None else _response(results.response),
        "forecast": results.outlook and _forecast(results.outlook, problem),
        "surprises": {
            "model": surprises.model,
            "days": records(surprises.days.rename_axis("date").reset_index(), problem),
        },
        "interval": INTERVAL,
        "uncertainty": results.uncertainty,
        "modes": results.modes.to_dict("records"),
        "regime_counts": problem.regime_counts or None,
        "posterior": {name: describe(run.posterior.draws[name]) for name in problem.spec.parameters},
        "symbol_chances": symbol_chances(run).to_numpy() if problem.spec.symbols else None,
        "profile": _profile(profile),
        "boundaries": results.boundaries.to_dict("records"),
        "em": {
            "method": em.method,
            "log_likelihood": em.log_likelihood,
            "converged": em.converged,
            "iterations": em.iterations,
            **run.em.params,
            "viterbi_agreement": em.viterbi_agreement,
        },
        "diagnostics": {
            "ok": diagnostics.ok,
            "model_fits": diagnostics.model_fits,
            "verdict": diagnostics.verdict,
            "sampler_verdict": diagnostics.sampler_verdict,
            "model_verdict": diagnostics.model_verdict,
            "notes": diagnostics.notes,
            "max_rhat": diagnostics.max_rhat,
            "min_ess": diagnostics.min_ess,
            "min_ess_bulk": diagnostics.min_ess_bulk,
            "min_ess_tail": diagnostics.min_ess_tail,
            "min_ess_sd": diagnostics.min_ess_sd,
            "sampler": diagnostics.sampler,
            "acceptance": diagnostics.acceptance,
            "proposal_efficiency": diagnostics.proposal_efficiency,
            "proposal_k": diagnostics.proposal_k,
            "divergences": diagnostics.divergences,
            "min_bfmi": diagnostics.min_bfmi,
            "retried": diagnostics.retried,
            "sampled_at": diagnostics.sampled_at,
            "sampled_through": diagnostics.sampled_through,
            "reweighted_steps": diagnostics.reweighted_steps,
            "pareto_k": diagnostics.pareto_k,
            "effective_draws": diagnostics.effective_draws,
            "max_prior_sensitivity": diagnostics.sensitivity["prior"].max(),
            "residual_autocorrelation": diagnostics.checks.autocorrelation[0],
            "rivals": [asdict(rival) for rival in diagnostics.rivals],
        },
        "seconds": {"sampling": run.posterior.chains.seconds, "total": run.seconds},
    }
    return plain(summary)


def _response(curve: pd.DataFrame) -> dict[str, Any]:
    """For `now --if` to interpolate. A row is one line of text, which keeps the file short."""
    rows = np.c_[curve.index, np.log(curve.to_numpy() + 1e-12)]
    return {"rows": [f"{value:.10g} " + " ".join(map("{:.4f}".format, logs)) for value, *logs in rows]}


def _profile(table: pd.DataFrame) -> dict[str, Any]:
    return {name: {key: table[name, key].tolist() for key in table[name]} for name in table.columns.unique(0)}


def _series(results: Results) -> list[dict[str, Any]]:
    """Each of several."""
    problem, profiles, rows = results.run.problem, results.regimes_by_series, []
    for name, reading, steps, unit in zip(
        problem.spec.series, problem.readings, problem.frames, problem.units, strict=False
    ):
        values, own = steps["trusted"].dropna(), results.sequences.get(name)
        rows.append(
            {
                "name": name,
                "source": reading.source,
                "column": reading.column,
                "transform": problem.spec.transforms[name],
                "unit": unit._asdict(),
                "last_date": results.observations.cadence.label(values.index[-1]),
                "stale_after_days": stale_after_days(values.index),
                "value": values.iloc[-1],
                "now": own and asdict(own.now),
                "profile": _profile(profiles[name]),
            }
        )
    return rows


def _forecast(forecast: Forecast, problem: Problem) -> dict[str, Any]:
    def as_lists(value: Any) -> Any:
        if isinstance(value, pd.DataFrame):
            return {str(name): column.tolist() for name, column in value.items()}
        if isinstance(value, dict):
            return {str(key): as_lists(item) for key, item in value.items()}
        return value.tolist() if isinstance(value, pd.Series) else value

    dates = problem.observations.cadence.labels(forecast.quantiles.index)
    fields = vars(forecast) | {
        "risk_table": None if forecast.risk_table is None else records(forecast.risk_table, problem)
    }
    return {"horizon": len(dates), "dates": dates} | {key: as_lists(x) for key, x in fields.items()}


def records(table: pd.DataFrame, problem: Problem) -> list[Any]:
    """A table's rows, with its dates as text."""
    dated = {
        name: problem.observations.cadence.labels(pd.Index(table[name]))
        for name in ("date", "start", "end")
        if name in table
    }
    return table.assign(**dated).to_dict("records")


def plain(value: Any) -> Any:
    """The same data in JSON's own types, which have no NaN or infinity."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
