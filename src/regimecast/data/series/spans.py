"""Unbroken stretches of one value."""

import numpy as np
from numpy import ndarray


def spans(values: ndarray) -> tuple[ndarray, ndarray]:
    """The first and last position of each."""
    firsts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    return firsts, np.r_[firsts[1:], len(values)] - 1
