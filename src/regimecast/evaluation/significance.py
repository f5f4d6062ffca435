"""Whether one forecast's scores really differ from another's."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from scipy.special import stdtr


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
    # A kernel that spans much of the sample gives too small a variance, and an unsure one. Taken at face
    # value, it would find a difference between equal models several times too often.
    share = (bandwidth + 1) / len(gaps)
    variance = np.ravel(Bartlett(gaps, bandwidth).cov.long_run)[0] / (1 - share + share**2 / 3)
    error, degrees_of_freedom = float(np.sqrt(variance / len(gaps))), 1.5 / share
    return Difference(mean, error, float(2 * stdtr(degrees_of_freedom, -abs(mean) / error)))
