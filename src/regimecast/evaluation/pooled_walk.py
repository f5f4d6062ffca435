"""Walking pooled sequences forward. All share each refit, and between refits each learns from itself."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from regimecast.evaluation.walk_forward import Refit, WalkForward
from regimecast.inference import Posterior
from regimecast.inference.sequences import posterior_of
from regimecast.model import Problem

_GROWTH, _SHORTEST_GAP, _RESAMPLES = 0.1, 126, 100


@dataclass(frozen=True, eq=False)
class _Pool:
    problem: Problem
    seed: int
    window: int | None
    calendar: pd.Index
    schedule: pd.Index  # the last date that each refit sees
    refits: dict[Any, Refit] = field(default_factory=dict)

    def latest(self, date: Any) -> Any:
        return self.schedule[max(int(self.schedule.searchsorted(date, "right")) - 1, 0)]

    def refit(self, date: Any, window: int | None) -> Refit:
        if (date, window) not in self.refits:
            hmm, stop = self.problem.hmm, int(self.calendar.searchsorted(date, "right"))
            index = hmm.observations.index
            steps = np.flatnonzero(
                (index >= self.calendar[max(stop - (window or stop), 0)]) & (index <= date)
            )
            seen = hmm[steps]
            is_start = np.diff(hmm.observations.is_start.cumsum()[steps], prepend=0) > 0
            seen = replace(
                seen,
                observations=replace(seen.observations, is_start=is_start),
                data=seen.data | {"is_start": is_start},
            )
            self.refits[date, window] = WalkForward(seen, self.seed).final(_RESAMPLES)
        return self.refits[date, window]


@dataclass(frozen=True, eq=False, kw_only=True)
class _SequenceWalk(WalkForward):
    name: str
    pool: _Pool

    def refit(self, step: int, resamples: int = 0) -> Refit:
        return self._own(self.pool.refit(self._latest(step), self.pool.window), step)

    def final(self, resamples: int = 0) -> Refit:
        return self._own(self.pool.refit(self.pool.calendar[-1], None), len(self.hmm) - 1)

    def _own(self, shared: Refit, step: int) -> Refit:
        return Refit(
            step,
            posterior_of(self.name, self.pool.problem, shared.posterior, self.hmm[: step + 1]),
            shared.best,
        )

    def _latest(self, step: int) -> Any:
        return self.pool.latest(self.hmm.observations.index[step])

    def _is_due(self, step: int, latest: Refit, posterior: Posterior) -> bool:
        return bool(self._latest(step) != self._latest(latest.step))


def sequence_walks(
    problem: Problem, first: Any, seed: int, window: int | None = None
) -> dict[str, WalkForward]:
    """For each sequence, from the date `first` on."""
    calendar = problem.observations.index.unique().sort_values()
    places = [int(calendar.searchsorted(first)) - 1]
    while (later := places[-1] + max(_SHORTEST_GAP, int(_GROWTH * (window or places[-1])))) < len(calendar):
        places.append(later)
    pool = _Pool(problem, seed, window, calendar, calendar[places])
    return {
        name: _SequenceWalk(each.hmm, seed, name=name, pool=pool) for name, each in problem.sequences.items()
    }
