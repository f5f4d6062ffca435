"""Backtests and comparisons: the contents of their summaries, and reading a backtest back."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from regimecast.errors import InputError
from regimecast.evaluation.backtest.running import Backtest
from regimecast.evaluation.comparison import Comparison
from regimecast.model import Spec
from regimecast.store.folder import BACKTEST, Folder
from regimecast.store.summary import heading, plain, records


def summarise_backtest(backtest: Backtest) -> dict[str, Any]:
    problem, hindsight, scores = backtest.problem, backtest.hindsight, backtest.scores
    label, delays = problem.observations.cadence.label, hindsight.episodes["delay"]
    summary = heading(problem) | {
        "kind": "point-in-time",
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
            "median_delay": delays.median() if delays.notna().any() else None,
            "missed": delays.isna().sum(),
            "episodes": records(hindsight.episodes, problem),
            "false_alarms": records(hindsight.false_alarms, problem),
        },
        "event": backtest.event,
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
