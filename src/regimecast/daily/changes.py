"""What an update changed."""

from dataclasses import dataclass

import numpy as np

from regimecast.daily.splicing import Splice
from regimecast.inference.run import Run
from regimecast.model.estimates import scalars
from regimecast.model.problem import Problem
from regimecast.wording import counted


@dataclass(frozen=True)
class Move:
    parameter: str
    before: float
    after: float
    sds: float  # in the earlier posterior's


@dataclass(frozen=True)
class Changes:
    new_observations: int
    previous_date: str
    previous_regime: str
    refit_reason: str | None = None  # None if nothing was sampled
    moves: tuple[Move, ...] = ()  # of the posterior means, after a refit
    notes: tuple[str, ...] = ()


def revision(old: Problem, new: Problem, joined: Splice) -> str | None:
    """Why the old draws say nothing of the new data, if so."""
    if len(joined.revised):
        count, first = len(joined.revised), old.cadence.label(joined.revised[0])
        return f"the history was revised at {counted(count, 'step')}, from {first}"
    for label, before in old.outside.items():
        after = new.outside[label][: len(before)]
        if not np.allclose(before, after, rtol=0, atol=0.01 * np.nanstd(before), equal_nan=True):
            return f"the covariate {label} was revised"
    return None


def moves(old: Run, new: Run) -> tuple[Move, ...]:
    before, after = (scalars(run.draws, run.problem.spec) for run in (old, new))
    return tuple(
        Move(
            label,
            float(x.mean()),
            float(after[label].mean()),
            float((after[label].mean() - x.mean()) / x.std()),
        )
        for label, x in before.items()
        if np.ptp(x) > 0
    )
