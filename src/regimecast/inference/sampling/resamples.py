"""Circular block bootstrap resamples of a series, with no join that the model forbids.

Blocks are stretches of the calendar. Pooled series all take the same ones, so they still move together.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy import ndarray
from scipy.sparse.csgraph import shortest_path

from regimecast import markov
from regimecast.model import Hmm, Params


def block_length(hmm: Hmm, params: Params) -> int:
    """Andrews's rule for an AR(1): at least two of the longest visits, and at most a quarter of the data."""
    values = hmm.observations.values
    size = hmm.observations.index.nunique()
    centred = np.nan_to_num(values - np.nanmean(values, axis=0))
    rho = min((abs((centred[1:] * centred[:-1]).sum(axis=0)) / (centred**2).sum(axis=0)).max(), 0.999)
    andrews = (6 * size * (rho / (1 - rho**2)) ** 2) ** (1 / 3)
    visits = 2 * np.nan_to_num(markov.expected_durations(params["A"]), posinf=0).max()
    return round(min(max(andrews, visits, size ** (1 / 3)), size / 4))


@dataclass(frozen=True, eq=False)
class Resamples:
    step_at: (
        ndarray  # (series, date) for pooled series, and otherwise one row. It is -1 where there is no step
    )
    starts: ndarray  # (resample, block): positions in the calendar
    length: int  # of a block
    path: ndarray  # the likeliest regime at each step
    surest_steps: ndarray  # by regime: the step that is most surely in it
    begins_in_first: bool
    fewest_moves: ndarray  # (regime, regime): how many it takes to get from one to the other

    @classmethod
    def of(cls, hmm: Hmm, params: Params, count: int) -> Self:
        step_at = _steps_by_date(hmm)
        size = step_at.shape[1]
        length = block_length(hmm, params)
        # The blocks are the same for every seed, as the nodes of a quadrature would be.
        starts = np.random.default_rng(size).integers(size, size=(-(-size // length), count)).T
        smoothed = hmm.dynamics.by_regime(markov.smoothed(*hmm.inputs(params)))
        # A fixed probability too small to occur in a series of this length is as good as a ban.
        is_banned = hmm.spec.pins.get("A", np.ones_like(params["A"])) < 1 / len(hmm)
        return cls(
            step_at=step_at,
            starts=starts,
            length=length,
            path=hmm.viterbi(params),
            surest_steps=smoothed.argmax(axis=0),
            begins_in_first=hmm.spec.initial == "first",
            fewest_moves=shortest_path(~is_banned, unweighted=True),
        )

    def __len__(self) -> int:
        return len(self.starts)

    def steps(self, number: int) -> ndarray:
        """Give the steps of the series that make up one resample.

        A start or a join that the model forbids would force a step into the wrong regime, as an outlier that
        widens it. So it is bridged, with one step of each regime that must be passed through.
        """
        size = self.step_at.shape[1]
        dates = ((self.starts[number, :, None] + np.arange(self.length)) % size).ravel()
        steps = self.step_at[:, dates[:size]].ravel()
        steps = steps[steps >= 0]
        count = len(steps)
        if self.begins_in_first:
            steps = np.r_[self.surest_steps[0], steps]
        regimes = self.path[steps]
        moves = self.fewest_moves[regimes[:-1], regimes[1:]]
        for join in reversed(np.flatnonzero(np.isfinite(moves) & (moves > 1))):
            bridge = self._regimes_between(regimes[join], regimes[join + 1])
            steps = np.insert(steps, join + 1, self.surest_steps[bridge])
        return steps[:count]

    def _regimes_between(self, regime: int, goal: int) -> list[int]:
        """List the regimes on a shortest route from `regime` to `goal`, without those two."""
        between = []
        while self.fewest_moves[regime, goal] > 1:
            neighbours = np.flatnonzero(self.fewest_moves[regime] == 1)
            regime = neighbours[self.fewest_moves[neighbours, goal].argmin()]
            between.append(regime)
        return between


def _steps_by_date(hmm: Hmm) -> ndarray:
    data = hmm.observations
    if data.index.is_unique:
        return np.arange(len(hmm))[None]
    positions, calendar = pd.factorize(data.index, sort=True)
    sequences = data.is_start.cumsum() - 1
    step_at = np.full((sequences[-1] + 1, len(calendar)), -1)
    step_at[sequences, positions] = np.arange(len(hmm))
    return step_at
