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
    """`residuals` are (time, series). A step counts by its most surprising series."""
    steps = np.arange(len(residuals))
    furthest = np.nan_to_num(np.abs(residuals), nan=-1).argmax(axis=1)
    p_values = _p_values(residuals)
    columns = {
        "value": data.original[steps, furthest],
        "residual": residuals[steps, furthest],
        "chance": p_values,
    }
    days = pd.DataFrame(columns, data.index)
    if len(names) > 1:
        days["series"] = np.array(names)[furthest]
    return Surprises(
        model=model,
        days=days.dropna().nsmallest(_MOST_LISTED, "chance"),
        latest_chance=float(np.nan_to_num(p_values[-1], nan=1)),
        drift=drift(data.index, residuals),
    )


def drift(index: pd.Index, residuals: ndarray) -> pd.Series:
    """Give the drift alarm's evidence at each step, from the (time, series) `residuals`."""
    return pd.Series(drift_evidence(ndtri(_p_values(residuals) / 2)), index, name="drift")


@np.errstate(all="ignore")
def _p_values(residuals: ndarray) -> ndarray:
    """Give each step's two-sided p-value for its furthest series, with Sidak's correction for the choice."""
    counts = (~np.isnan(residuals)).sum(axis=1)
    furthest = np.fmax.reduce(np.abs(residuals), axis=1)
    return -np.expm1(counts * np.log1p(-np.exp(-_shocks(furthest))))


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
