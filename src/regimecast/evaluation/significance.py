"""A test of whether one forecast's scores really differ from another's."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from scipy.special import stdtr


@dataclass(frozen=True)
class Difference:
    """A mean difference of scores, with the two-sided p-value of Diebold and Mariano's test."""

    mean: float
    standard_error: float
    p_value: float


def difference(gaps: ndarray, horizon: int = 1) -> Difference:
    """Test whether the mean of the `gaps` between two models' scores is zero.

    The standard error allows for autocorrelation, of which overlapping forecasts have plenty.
    """
    from arch.covariance.kernel import Bartlett  # It is slow to import.

    mean = float(gaps.mean())
    if len(gaps) < 3 or np.ptp(gaps) == 0:
        standard_error = 0.0 if mean == 0 else np.nan
        return Difference(mean, standard_error, np.nan)
    bandwidth = max(Bartlett(gaps).opt_bandwidth, 2 * (horizon - 1))
    bandwidth = min(bandwidth, len(gaps) // 2)
    long_run_variance = np.ravel(Bartlett(gaps, bandwidth).cov.long_run)[0]
    # A kernel that spans much of the sample gives too small a variance, and an unsure one. Taken at face
    # value, it would find a difference between equal models several times too often.
    share = (bandwidth + 1) / len(gaps)
    variance = long_run_variance / (1 - share + share**2 / 3)
    degrees_of_freedom = 1.5 / share
    standard_error = float(np.sqrt(variance / len(gaps)))
    p_value = float(2 * stdtr(degrees_of_freedom, -abs(mean) / standard_error))
    return Difference(mean, standard_error, p_value)
