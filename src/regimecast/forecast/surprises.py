"""Days that the one-step forecast did not expect, and whether there have lately been too many."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pandas as pd
from numpy import ndarray
from scipy.special import log_ndtr, ndtri

from regimecast.model import Observations

SURPRISING = 0.01  # the chance of a value at least this far out, on either side
DRIFT_THRESHOLD = 6.0
_MOST_LISTED, _LARGEST_SHOCK = 10, 7.0


@dataclass(frozen=True, eq=False)
class Surprises:
    model: str  # whose one-step forecasts these are
    days: pd.DataFrame  # the most surprising, first to last: value, residual, chance
    latest_chance: float
    drift: pd.Series  # the evidence that the data have stopped fitting; see `drift_evidence`

    @property
    def latest_is_surprising(self) -> bool:
        return self.latest_chance < SURPRISING

    @property
    def drift_alarm(self) -> bool:
        return bool(self.drift.iloc[-1] > DRIFT_THRESHOLD)


def surprises(data: Observations, residuals: ndarray, model: str, names: Sequence[str] = ()) -> Surprises:
    """From the (time, series) `residuals`. A step counts by its most surprising series."""
    counts, furthest = (
        (~np.isnan(residuals)).sum(axis=1),
        np.nan_to_num(np.abs(residuals), nan=-1).argmax(axis=1),
    )
    steps, index = np.arange(len(residuals)), data.index
    residuals, values = residuals[steps, furthest], data.original[steps, furthest]
    with np.errstate(all="ignore"):  # Sidak's allowance for having picked it
        chances = -np.expm1(counts * np.log1p(-np.exp(-_shocks(residuals))))
    days = pd.DataFrame({"value": values, "residual": residuals, "chance": chances}, index)
    days = days.assign(series=np.array(names)[furthest]) if len(names) > 1 else days
    drift = pd.Series(drift_evidence(ndtri(chances / 2)), index, name="drift")
    return Surprises(
        model,
        days.dropna().nsmallest(_MOST_LISTED, "chance"),
        float(np.nan_to_num(chances[-1], nan=1)),
        drift,
    )


def _shocks(residuals: ndarray) -> ndarray:
    """Minus the log of each two-sided tail chance: exponential with mean one if the model is right."""
    return -np.log(2) - log_ndtr(-np.abs(residuals))


def drift_evidence(residuals: ndarray) -> ndarray:
    """Page's CUSUM of the log-likelihood ratio for shocks of twice the usual size.

    No one day can raise the alarm, and the sum is capped so that the alarm ends soon after its cause.
    """
    gains = np.nan_to_num(np.minimum(_shocks(residuals), _LARGEST_SHOCK) / 2 - np.log(2))
    sums = accumulate(
        gains.tolist(), lambda total, gain: min(max(total + gain, 0), 2 * DRIFT_THRESHOLD), initial=0.0
    )
    return np.fromiter(sums, float)[1:]
