"""Unbroken stretches of equal values, and of consecutive rows."""

import numpy as np
from numpy import ndarray


def spans(values: ndarray) -> tuple[ndarray, ndarray]:
    """Return the first and the last position of each stretch of equal values."""
    firsts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    lasts = np.r_[firsts[1:], len(values)] - 1
    return firsts, lasts


def consecutive_spans(rows: ndarray) -> tuple[ndarray, ndarray]:
    """Return the first and the last position of each stretch of consecutive numbers in `rows`."""
    return spans(rows - np.arange(len(rows)))


def is_repeat(values: ndarray) -> ndarray:
    """Mark each value that equals the one before it."""
    return np.r_[False, values[1:] == values[:-1]]
