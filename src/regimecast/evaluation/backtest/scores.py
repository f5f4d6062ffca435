"""Scoring simulated forecasts against what happened. Ours and the baselines' go through the same code."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from numpy.lib.stride_tricks import sliding_window_view

from regimecast.model import Hmm

HORIZONS = np.array([1, 5, 21])
PATHS = 500
MEASURES = ("log_score", "crps", "pit", "event")  # the last is the chance given to the event


@dataclass(frozen=True, eq=False)
class Targets:
    """What forecasts aim at, by first step ahead and horizon: a level, or the total change until then."""

    outcomes: ndarray  # NaN past the end of the data, or across a step with no observation
    thresholds: ndarray  # by horizon
    is_level: bool  # the event is a level above its threshold, or else a change below
    tie_breaks: ndarray  # by first step ahead: where the outcome ranks among simulated values that equal it

    def event(self, values: ndarray) -> ndarray:
        return values > self.thresholds if self.is_level else values < self.thresholds

    def score(
        self, steps: ndarray | int, values: ndarray, log_density: Callable[[ndarray], ndarray]
    ) -> ndarray:
        """(..., horizon, measure) for simulated `values` of shape (..., path, step)."""
        totals = values if self.is_level else values.cumsum(axis=-1)
        simulated, outcome = totals[..., HORIZONS - 1], self.outcomes[steps][..., None, :]
        # Given its path so far, the last step has a known density. Their mean needs no smoothing.
        needed = outcome - (simulated - values[..., HORIZONS - 1])
        with np.errstate(all="ignore"):
            log_score = np.logaddexp.reduce(log_density(needed), axis=-2) - np.log(PATHS)
        ranks = (2 * np.arange(PATHS) + 1 - PATHS)[:, None] / (PATHS * (PATHS - 1))
        crps = np.abs(simulated - outcome).mean(axis=-2) - (ranks * np.sort(simulated, axis=-2)).sum(axis=-2)
        ties = (simulated == outcome).sum(axis=-2)
        rank = (simulated < outcome).sum(axis=-2) + (ties + 1) * self.tie_breaks[steps][..., None]
        pit = rank / (PATHS + 1)
        return np.stack([log_score, crps, pit, self.event(simulated).mean(axis=-2)], axis=-1)


def targets(hmm: Hmm, first: int, above: float | None) -> Targets:
    """The default thresholds come from the data before `first`."""
    values, is_level = hmm.observations.in_full.values[:, 0], hmm.spec.is_level
    padded = np.r_[values, np.full(HORIZONS[-1], np.nan)]
    windows = sliding_window_view(padded, HORIZONS[-1])[: len(values)]
    totals = np.column_stack([windows[:, :n].sum(axis=1) for n in HORIZONS])
    tie_breaks = hmm.tie_breaks if hmm.emission.is_discrete else np.full(len(hmm), 0.5)
    if is_level:
        level = np.nanquantile(values[:first], 0.8)
        if above is not None:
            level = np.log(above) if hmm.observations.transform.takes_log else above
        return Targets(windows[:, HORIZONS - 1] + 0 * totals, np.full(len(HORIZONS), level), True, tie_breaks)
    return Targets(totals, np.nanquantile(values[:first], 0.05) * np.sqrt(HORIZONS), False, tie_breaks)
