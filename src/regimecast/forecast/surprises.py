"""Days that the one-step forecast did not expect, and whether there have lately been too many."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy import ndarray
from scipy.special import log_ndtr, ndtri

from regimecast.model import Panel

SURPRISING = 0.01  # A step is a surprise if its two-sided p-value is below this.
DRIFT_THRESHOLD = 6.0
_MAX_DAYS_LISTED = 10
_MAX_SURPRISAL = 7.0
_MAX_EVIDENCE = 2 * DRIFT_THRESHOLD


@dataclass(frozen=True, eq=False)
class Surprises:
    """The least expected steps of a series, and the state of its drift alarm."""

    model: str  # whose one-step forecasts these are
    days: pd.DataFrame  # the most surprising first: `value`, `residual`, and the p-value as `chance`
    latest_chance: float  # the latest step's p-value
    drift: pd.Series  # the evidence that the data have stopped fitting; see `drift_evidence`

    @property
    def latest_is_surprising(self) -> bool:
        return self.latest_chance < SURPRISING

    @property
    def drift_alarm(self) -> bool:
        return bool(self.drift.iloc[-1] > DRIFT_THRESHOLD)


def surprises(data: Panel, residuals: ndarray, model: str, names: Sequence[str] = ()) -> Surprises:
    """Find the surprises in the (time, series) `residuals`. A step counts by its most surprising series."""
    steps = np.arange(len(residuals))
    furthest_series = np.nan_to_num(np.abs(residuals), nan=-1).argmax(axis=1)
    p_values = _p_values(residuals)
    columns = {
        "value": data.original[steps, furthest_series],
        "residual": residuals[steps, furthest_series],
        "chance": p_values,
    }
    days = pd.DataFrame(columns, data.index)
    if len(names) > 1:
        days["series"] = np.array(names)[furthest_series]
    return Surprises(
        model=model,
        days=days.dropna().nsmallest(_MAX_DAYS_LISTED, "chance"),
        latest_chance=float(np.nan_to_num(p_values[-1], nan=1)),
        drift=drift(data.index, residuals),
    )


def drift(index: pd.Index, residuals: ndarray) -> pd.Series:
    """Give the drift alarm's evidence at each step, from the (time, series) `residuals`."""
    combined_residuals = ndtri(_p_values(residuals) / 2)
    return pd.Series(drift_evidence(combined_residuals), index, name="drift")


@np.errstate(all="ignore")
def _p_values(residuals: ndarray) -> ndarray:
    """Give each step's two-sided p-value for its furthest series, with Sidak's correction for the choice."""
    series_counts = (~np.isnan(residuals)).sum(axis=1)
    furthest = np.fmax.reduce(np.abs(residuals), axis=1)
    uncorrected = np.exp(-_surprisals(furthest))
    return -np.expm1(series_counts * np.log1p(-uncorrected))


def _surprisals(residuals: ndarray) -> ndarray:
    """Return minus the log of each two-sided p-value. Under the model it is exponential with mean one."""
    return -np.log(2) - log_ndtr(-np.abs(residuals))


def drift_evidence(residuals: ndarray) -> ndarray:
    """Compute Page's CUSUM of the log-likelihood ratio for surprisals of twice the usual size.

    No one day can raise the alarm, and the sum is capped so that the alarm ends soon after its cause.
    """
    surprisals = np.minimum(_surprisals(residuals), _MAX_SURPRISAL)
    log_ratios = np.nan_to_num(surprisals / 2 - np.log(2))
    evidence = []
    total = 0.0
    for log_ratio in log_ratios.tolist():
        total = min(max(total + log_ratio, 0.0), _MAX_EVIDENCE)
        evidence.append(total)
    return np.array(evidence)
