"""The contents of `summary.json`."""

import math
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np

from regimecast.analysis.estimates import INTERVAL, describe
from regimecast.analysis.results import SAMPLE_NOTICE, Results


def summarise(results: Results) -> dict[str, Any]:
    run, em, diagnostics, profile = results.run, results.em, results.diagnostics, results.regimes
    problem, reading = run.problem, run.problem.reading
    summary = {
        "regimecast": version("regimecast"),
        "name": str(reading.series.name),
        "source": reading.source,
        "column": reading.column,
        "sample": SAMPLE_NOTICE if reading.is_sample else None,
        "observations": len(problem.modelled),
        "skipped": problem.skipped,
        "first_date": problem.date_of(0),
        "last_date": problem.date_of(-1),
        "step": problem.cadence.unit,
        "transform": problem.spec.transform,
        "transform_reason": problem.transform_reason,
        "regimes": problem.names,
        "order_by": problem.spec.order_by,
        "noise": problem.spec.noise,
        "coords": problem.spec.coords,
        "seed": run.seed,
        "now": asdict(results.now) | {"lasted": problem.cadence.count(results.now.steps), "kind": "filtered"},
        "interval": INTERVAL,
        "posterior": {name: describe(draws) for name, draws in run.draws.items() if name != "initial"},
        "profile": {
            name: {key: profile[name, key].tolist() for key in profile[name]}
            for name in profile.columns.unique(0)
        },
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
            "notes": diagnostics.notes,
            "max_rhat": diagnostics.max_rhat,
            "min_ess_bulk": diagnostics.min_ess_bulk,
            "min_ess_tail": diagnostics.min_ess_tail,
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
        "seconds": {"sampling": run.chains.seconds, "total": run.seconds},
    }
    return plain(summary)


def plain(value: Any) -> Any:
    """The same data in JSON's own types, which have no NaN or infinity."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
