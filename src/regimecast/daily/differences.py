"""Where the data of a run differ from the data after an update."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from regimecast.daily.splicing import Splice
from regimecast.model import Problem
from regimecast.wording import counted

# A change within this many of the latest steps is taken in by rewinding the filter, without a refit.
_REWINDABLE_STEPS = 30


def sequence_pairs(old: Problem, new: Problem) -> list[tuple[Problem, Problem]]:
    """Pair each sequence before the update with itself after it. A run that is not pooled is one sequence."""
    return list(zip(old.parts, new.parts, strict=True))


def revision_reason(old: Problem, new: Problem, splices: Sequence[Splice]) -> str | None:
    """Say how the history has changed, if that makes reweighting the old draws unsound."""
    label = old.observations.cadence.label
    revised = [splice.revised for splice in splices if len(splice.revised)]
    if revised:
        count = sum(len(dates) for dates in revised)
        first = min(dates[0] for dates in revised)
        return f"the history was revised at {counted(count, 'step')}, from {label(first)}"
    for before, after in sequence_pairs(old, new):
        for aspect, unchanged in _unchanged_steps_by_aspect(before, after).items():
            if unchanged < len(before.steps) - _REWINDABLE_STEPS:
                return f"{aspect} changed from {label(before.steps.index[unchanged])}"
        if len(after.steps) < len(before.steps):
            return "some steps that it had seen are now left out"
    return None


def is_worth_saving(old: Problem, new: Problem) -> bool:
    """Return whether the newest rows, the settings or any step differ, given that nothing was revised."""
    for before, after, steps in zip(old.readings, new.readings, old.frames, strict=True):
        last_trusted = steps["trusted"].last_valid_index()
        old_end = before.series[before.series.index > last_trusted]
        new_end = after.series[after.series.index > last_trusted]
        if not old_end.equals(new_end):
            return True
    if _settings(old) != _settings(new):
        return True
    pairs = sequence_pairs(old, new)
    return any(unchanged_steps(before, after) < len(before.steps) for before, after in pairs)


def _settings(problem: Problem) -> tuple[Any, ...]:
    declarations = [reading.options.declarations for reading in problem.readings]
    covariate_sources = [reading.source for reading in problem.covariates.values()]
    return problem.reading.options.keep_all, declarations, covariate_sources, problem.flags


def unchanged_steps(old: Problem, new: Problem) -> int:
    """Count the steps before the first that differs in any way."""
    return min(_unchanged_steps_by_aspect(old, new).values())


def _unchanged_steps_by_aspect(old: Problem, new: Problem) -> dict[str, int]:
    """Count the steps before the first that differs, for each aspect of the data and for each covariate."""
    size = min(len(old.steps), len(new.steps))
    before = old.panel[:size]
    after = new.panel[:size]
    same_dates = before.index == after.index
    same_cells = (before.is_observed == after.is_observed).all(axis=1)
    same_splits = np.isclose(_log_split_ratios(old)[:size], _log_split_ratios(new)[:size], atol=0.01)
    agreement = {
        "what is observed": same_dates & same_cells,
        "what is capped": (before.is_capped == after.is_capped).all(axis=1),
        "what counts as a split": same_splits.all(axis=1),
    }
    for label, old_values in old.exogenous.items():
        new_values = new.exogenous[label]
        tolerance = 0.01 * np.nanstd(old_values)
        agreement[f"the covariate {label}"] = np.isclose(
            old_values[:size], new_values[:size], rtol=0, atol=tolerance, equal_nan=True
        )
    return {aspect: _leading_true_count(agrees) for aspect, agrees in agreement.items()}


def _leading_true_count(mask: np.ndarray) -> int:
    if mask.all():
        return len(mask)
    return int(mask.argmin())


def _log_split_ratios(problem: Problem) -> np.ndarray:
    """Return the log of the split ratio that is taken out of each move, as (time, series)."""
    totals = pd.concat([frame["adjustment"] for frame in problem.frames], axis="columns", sort=True)
    return totals.ffill().diff().fillna(0).to_numpy()
