"""The values that several models all predict, so that their log-densities add up the same things.

A cell is one series' value at one step. A joint model gives one density to all the cells of a step, and a
pooled model gives each its own. Their calendars differ too, as do the cells that lags and changes use up.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.model import Panel, Problem


@dataclass(frozen=True, eq=False)
class CommonCells:
    """A calendar of steps, with a mask of (step, series) that marks the cells which every model predicts."""

    calendar: pd.Index
    is_common: ndarray

    @classmethod
    def of(cls, problems: Collection[Problem], first: Any = None, skip_capped: bool = False) -> Self:
        """Find the cells that all of `problems` predict, from the date `first` on if it is given."""
        calendar = _calendar(problems)
        predicted = []
        for problem in problems:
            by_sequence = [_predicted(data, calendar, first, skip_capped) for data in _sequences(problem)]
            predicted.append(np.hstack(by_sequence))
        is_common = np.logical_and.reduce(predicted)
        for problem, own in zip(problems, predicted, strict=True):
            if problem.spec.is_joint:  # Its density cannot be split, so a step counts whole or not at all.
                is_common &= (own == is_common).all(axis=1, keepdims=True)
        return cls(calendar, is_common)

    @property
    def steps(self) -> pd.Index:
        """Return the steps that have a common cell."""
        return self.calendar[self.is_common.any(axis=1)]

    def total(self, log_densities: Sequence[pd.Series]) -> pd.Series:
        """Add up one model's log-densities at each of `steps`.

        It has a series of them for each pooled sequence, or else a single one, indexed by its observed steps.
        """
        has_any = self.is_common.any(axis=1)
        wanted = self.is_common.T if len(log_densities) > 1 else [has_any]
        totals = np.zeros(len(self.calendar))
        for by_date, is_wanted in zip(log_densities, wanted, strict=True):
            totals[is_wanted] += _by_step(by_date.index, by_date.to_numpy(), self.calendar)[is_wanted]
        return pd.Series(totals[has_any], self.steps)


def _sequences(problem: Problem) -> list[Panel]:
    if problem.sequences:
        return [sequence.observations for sequence in problem.sequences.values()]
    return [problem.observations]


def _calendar(problems: Collection[Problem]) -> pd.Index:
    """Take the joint models' steps if there are any, since those cannot be divided."""
    indexes = []
    for problem in problems:
        if problem.spec.is_joint:
            # With the date before the first, earlier values do not fall into the first step.
            indexes += [problem.steps.index, pd.Index(problem.steps["previous"].dropna())]
    if not indexes:
        for problem in problems:
            indexes += [data.index for data in _sequences(problem)]
    return reduce(pd.Index.union, indexes).rename(indexes[0].name)


def _predicted(data: Panel, calendar: pd.Index, first: Any, skip_capped: bool) -> ndarray:
    """Mark the cells that one sequence predicts, as (step, series)."""
    is_scored = data.is_observed
    if skip_capped:
        is_scored = is_scored & ~data.is_capped
    if first is not None:
        is_scored = is_scored & (data.index >= first)[:, None]
    # A sequence that trades at weekends knows Sunday's value, where a joint model's step starts on Friday.
    is_one_step = _by_step(data.index, ~np.isnan(data.original), calendar) == 1
    return is_one_step & (_by_step(data.index, is_scored, calendar) == 1)


def _by_step(dates: pd.Index, values: ndarray, calendar: pd.Index) -> ndarray:
    """Sum `values` into the first step at or after their dates. A joint week takes its latest date."""
    sums = np.zeros((len(calendar) + 1, *values.shape[1:]))
    np.add.at(sums, calendar.searchsorted(dates), values)
    return sums[:-1]
