"""Block bootstrap resamples of a model's data, with no join that the model forbids.

Blocks are stretches of the calendar. Pooled series all take the same ones, so they still move together.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy import ndarray
from scipy.sparse.csgraph import shortest_path

from regimecast import markov
from regimecast.inference.bootstrap import BlockBootstrap
from regimecast.model import Hmm, Params


def block_length(hmm: Hmm, params: Params) -> int:
    """Choose the length of a block by Andrews's rule for an AR(1).

    A block is at least twice the longest expected visit to a regime, and at most a quarter of the data.
    """
    values = hmm.observations.values
    size = hmm.observations.index.nunique()
    centred = np.nan_to_num(values - np.nanmean(values, axis=0))
    autocorrelations = (centred[1:] * centred[:-1]).sum(axis=0) / (centred**2).sum(axis=0)
    rho = min(np.abs(autocorrelations).max(), 0.999)
    andrews = (6 * size * (rho / (1 - rho**2)) ** 2) ** (1 / 3)
    longest_visit = np.nan_to_num(markov.expected_durations(params["A"]), posinf=0).max()
    length = max(andrews, 2 * longest_visit, size ** (1 / 3))
    return round(min(length, size / 4))


@dataclass(frozen=True, eq=False)
class Resamples:
    """A set of resamples of the calendar, with what is needed to turn each into steps of the model.

    Attributes:
        bootstrap: The resamples of the calendar.
        step_at: The step on each date, or -1 where there is none. Each pooled series has a row.
        path: The likeliest regime at each step.
        surest_steps: The step that is most surely in each regime.
        begins_in_first: Whether the model must begin in its first regime.
        fewest_moves: The number of transitions needed from each regime to each other.
    """

    bootstrap: BlockBootstrap
    step_at: ndarray
    path: ndarray
    surest_steps: ndarray
    begins_in_first: bool
    fewest_moves: ndarray

    @classmethod
    def of(cls, hmm: Hmm, params: Params, count: int) -> Self:
        """Draw `count` resamples, whose regimes are judged at `params`."""
        step_at = _steps_by_date(hmm)
        size = step_at.shape[1]
        # The blocks do not depend on the fit's seed, as the nodes of a quadrature would not.
        bootstrap = BlockBootstrap.draw(size, block_length(hmm, params), count, seed=size)
        smoothed = hmm.dynamics.by_regime(markov.smoothed(*hmm.inputs(params)))
        # A fixed probability too small to occur in a series of this length is as good as a ban.
        is_banned = hmm.model.fixed_values.get("A", np.ones_like(params["A"])) < 1 / len(hmm)
        return cls(
            bootstrap=bootstrap,
            step_at=step_at,
            path=hmm.viterbi(params),
            surest_steps=smoothed.argmax(axis=0),
            begins_in_first=hmm.spec.initial == "first",
            fewest_moves=shortest_path(~is_banned, unweighted=True),
        )

    def __len__(self) -> int:
        return len(self.bootstrap)

    def steps(self, number: int) -> ndarray:
        """Return the steps of the series that make up one resample.

        A start or a join that the model forbids would force a step into the wrong regime, as an outlier that
        widens it. So it is bridged, with one step of each regime that must be passed through.
        """
        steps = self.step_at[:, self.bootstrap.positions(number)].ravel()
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
    """Return each sequence's step on each date of their common calendar, or -1 where it has none."""
    data = hmm.observations
    if data.index.is_unique:
        return np.arange(len(hmm))[None]
    positions, calendar = pd.factorize(data.index, sort=True)
    sequences = data.is_start.cumsum() - 1
    step_at = np.full((sequences[-1] + 1, len(calendar)), -1)
    step_at[sequences, positions] = np.arange(len(hmm))
    return step_at
