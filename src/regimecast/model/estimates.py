"""Summaries of draws and of data."""

import numpy as np
from numpy import ndarray

INTERVAL = 0.9  # Every interval and band is equal-tailed, and holds this much probability.
TAILS = ((1 - INTERVAL) / 2, (1 + INTERVAL) / 2)


def describe(draws: ndarray) -> dict[str, ndarray]:
    """Return the mean, the sd and the interval along the first axis."""
    lower, upper = np.quantile(draws, TAILS, axis=0)
    return {"mean": draws.mean(axis=0), "sd": draws.std(axis=0, ddof=1), "lower": lower, "upper": upper}


def centre_and_spread(values: ndarray) -> tuple[float, float]:
    """Return the mean and sd, winsorised at 0.5% in each tail so that one bad tick does not set the scale."""
    winsorised = np.clip(values, *np.quantile(values, [0.005, 0.995], method="nearest"))
    usable = winsorised if np.ptp(winsorised) > 0 else values
    return float(usable.mean()), float(usable.std())
