"""Backtests, comparisons and studies: the contents of their summaries, and reading a backtest back."""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from regimecast.data import cadence
from regimecast.errors import InputError
from regimecast.evaluation.backtest.running import Backtest
from regimecast.evaluation.backtest.standing import standing
from regimecast.evaluation.comparison import Comparison
from regimecast.evaluation.study.running import Signal, Study
from regimecast.model import Spec
from regimecast.store.folder import BACKTEST, Folder
from regimecast.store.summary import heading, plain, records


def summarise_backtest(backtest: Backtest) -> dict[str, Any]:
    problem, hindsight, scores = backtest.problem, backtest.hindsight, backtest.scores
    label, delays = problem.observations.cadence.label, hindsight.episodes["delay"]
    path = hindsight.smoothed.idxmax(axis="columns")
    summary = heading(problem) | {
        "kind": "point-in-time",
        "utc_offsets": problem.reading.zone,
        "first_date": label(backtest.lead.table.index[0]),
        "last_date": label(backtest.lead.table.index[-1]),
        "observations": len(backtest.table),
        "sequences": {
            name: {"disagreement": each.hindsight.disagreement} for name, each in backtest.sequences.items()
        },
        "transform": problem.spec.transform,
        "regimes": problem.spec.regime_names,
        "spec": problem.spec.model_dump(exclude_none=True),
        **asdict(backtest.plan),
        "refits": {
            name: {
                "dates": list(map(label, fits["date"])),
                "bagged": int(fits["bagged"].sum()),
                "unconverged": list(map(label, fits["date"][~fits["converged"]])),
            }
            for name, fits in backtest.refits.groupby("model", sort=False)
        },
        "hindsight": {
            "disagreement": hindsight.disagreement,
            "reliability": records(hindsight.reliability, problem),
            "regime": hindsight.regime,
            "path": {label(date): regime for date, regime in path[path != path.shift()].items()},
            "median_delay": delays.median() if delays.notna().any() else None,
            "missed": delays.isna().sum(),
            "episodes": records(hindsight.episodes, problem),
            "false_alarms": records(hindsight.false_alarms, problem),
        },
        "event": backtest.event,
        "standing": (found := standing(scores)) and str(found),
        "scores": scores and {name: records(getattr(scores, name), problem) for name in ("values", "brier")},
        "breaches": None if not scores or scores.breaches is None else records(scores.breaches, problem),
        "seconds": backtest.seconds,
    }
    return plain(summary)


def summarise_comparison(comparison: Comparison) -> dict[str, Any]:
    problem, days = comparison.problems[comparison.choice], pd.Index(comparison.scores.index)
    summary = heading(problem) | {
        "first_date": problem.observations.cadence.label(days[0]),
        "last_date": problem.observations.cadence.label(days[-1]),
        "observations": len(days),
        "seed": comparison.seed,
        "choice": comparison.choice,
        "models": records(comparison.table.reset_index(), problem),
        "notes": comparison.notes,
    }
    return plain(summary)


def read_history(path: Path) -> tuple[pd.DataFrame, Spec]:
    folder = Folder(path, BACKTEST)
    try:
        table = pd.read_csv(folder.file(BACKTEST.store), index_col="date")
        table = table[table["sequence"] == table["sequence"].iloc[0]] if "sequence" in table else table
        table = table if table.index.dtype.kind == "i" else table.set_axis(pd.to_datetime(table.index))
        return table, Spec(**(folder.summary() or {})["spec"])
    except (OSError, ValueError, KeyError):
        raise InputError(
            f"{path} is not a backtest folder: it needs a readable {BACKTEST.store} and {BACKTEST.summary}"
        ) from None


def summarise_study(study: Study) -> dict[str, Any]:
    first, last = cadence(study.returns.index).labels(study.returns.index[[0, -1]])
    summary = {
        "regimecast": version("regimecast"),
        "name": study.signal.title,
        "sample": study.signal.sample,
        "first_date": first,
        "last_date": last,
        "weights": study.weights.to_dict("index"),
        **{key: getattr(study, key) for key in ("delay", "cost_bp", "seed", "verdicts", "notes")},
        "by_regime": study.by_regime.reset_index().to_dict("records"),
        "correlations": study.correlations.to_dict("records"),
        "performance": study.performance.reset_index().to_dict("records"),
    }
    return plain(summary)


def read_signal(path: Path) -> Signal:
    (table, spec), summary = read_history(path), Folder(path, BACKTEST).summary() or {}
    known = table[[f"p_{name}" for name in spec.regime_names]].set_axis(
        list(spec.regime_names), axis="columns"
    )
    smoothed = None
    if spells := summary.get("hindsight", {}).get("path"):  # which releases before 0.4.0 did not write
        starts = pd.Index(list(spells)).astype(table.index.dtype)
        smoothed = pd.Series(list(spells.values()), starts).reindex(table.index, method="ffill").bfill()
    return Signal(
        summary["title"],
        spec.regime_names,
        known.idxmax(axis="columns"),
        smoothed,
        summary.get("sample"),
        tuple(summary.get("utc_offsets", ())),
    )
