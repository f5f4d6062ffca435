"""Bootstrap estimates, with each resample held as weights on the steps so that a mean is a matrix product."""

import numpy as np
from numpy import ndarray

from regimecast.inference.bootstrap import BlockBootstrap
from regimecast.model import TAILS

_FEWEST_RESAMPLES = 100
_MOST_RESAMPLES = 1000
_MOST_CELLS = 20_000_000


def block_length(size: int) -> int:
    """Choose blocks of twice the cube root of the series' length, and at most a quarter of it."""
    length = min(round(2 * size ** (1 / 3)), size // 4)
    return max(1, length)


def counts(size: int, seed: int) -> ndarray:
    """Count how often each step is drawn, as (1 + resample, step). The first row is the data as they are."""
    resamples = int(np.clip(_MOST_CELLS // size, _FEWEST_RESAMPLES, _MOST_RESAMPLES))
    bootstrap = BlockBootstrap.draw(size, block_length(size), resamples, seed)
    weights = np.ones((1 + resamples, size), np.float32)
    for number in range(resamples):
        weights[1 + number] = bootstrap.counts(number)
    return weights


def moments(weights: ndarray, values: ndarray) -> tuple[ndarray, ndarray]:
    """Return the mean and sd of `values`, which are (step, column), under each row of `weights`."""
    centre = values.mean(axis=0)
    deviations = values - centre
    sizes = weights.sum(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        shift = weights @ deviations / sizes
        variance = (weights @ deviations**2 - sizes * shift**2) / (sizes - 1)
        return centre + shift, np.sqrt(variance)


def estimate(name: str, by_resample: ndarray) -> dict[str, float]:
    """Return a statistic's value on the data, which comes first, and its interval over the resamples."""
    resampled = by_resample[1:]
    usable = resampled[np.isfinite(resampled)]
    lower, upper = np.quantile(usable, TAILS) if len(usable) else (np.nan, np.nan)
    return {name: float(by_resample[0]), f"{name}_lower": float(lower), f"{name}_upper": float(upper)}
