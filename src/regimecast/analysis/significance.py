"""Whether one forecast's scores really differ from another's."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from scipy.special import ndtr


@dataclass(frozen=True)
class Difference:
    mean: float
    standard_error: float
    p_value: float  # of Diebold and Mariano's test, two-sided


def difference(gaps: ndarray, horizon: int = 1) -> Difference:
    """The error allows for autocorrelation, of which overlapping forecasts have plenty."""
    from arch.covariance.kernel import Bartlett  # slow to import

    mean = float(gaps.mean())
    if len(gaps) < 3 or np.ptp(gaps) == 0:
        return Difference(mean, 0.0 if mean == 0 else np.nan, np.nan)
    bandwidth = min(max(Bartlett(gaps).opt_bandwidth, 2 * (horizon - 1)), len(gaps) // 2)
    error = float(np.sqrt(np.ravel(Bartlett(gaps, bandwidth).cov.long_run)[0] / len(gaps)))
    return Difference(mean, error, float(2 * ndtr(-abs(mean) / error)))
