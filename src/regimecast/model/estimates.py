"""Summaries of draws and of data."""

import numpy as np
from numpy import ndarray

INTERVAL = 0.9  # every interval and band is equal-tailed, and holds this much
TAILS = ((1 - INTERVAL) / 2, (1 + INTERVAL) / 2)


def describe(draws: ndarray) -> dict[str, ndarray]:
    """Mean, sd and interval along the first axis."""
    lower, upper = np.quantile(draws, TAILS, axis=0)
    return {"mean": draws.mean(axis=0), "sd": draws.std(axis=0, ddof=1), "lower": lower, "upper": upper}


def centre_and_spread(values: ndarray) -> tuple[float, float]:
    """The mean and sd, winsorised at 0.5% a side so that one bad tick does not set the scale."""
    trimmed = np.clip(values, *np.quantile(values, [0.005, 0.995], method="nearest"))
    usable = trimmed if np.ptp(trimmed) > 0 else values
    return float(usable.mean()), float(usable.std())
