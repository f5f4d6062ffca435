"""Bisection of many intervals at once.

SciPy's root finders are not used, because importing `scipy.optimize` would slow every daily update.
"""

from collections.abc import Callable

import numpy as np
from numpy import ndarray

_HALVINGS = 12


def bisect(is_past: Callable[[ndarray], ndarray], low: ndarray, high: ndarray) -> tuple[ndarray, ndarray]:
    """Narrow each interval from `low` to `high` around the point at which `is_past` becomes true."""
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        is_middle_past = is_past(middle)
        low = np.where(is_middle_past, low, middle)
        high = np.where(is_middle_past, middle, high)
    return low, high
