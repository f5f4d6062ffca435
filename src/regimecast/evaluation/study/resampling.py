"""The circular block bootstrap, as how often each step is drawn, so that a mean is a matrix product."""

import numpy as np
from numpy import ndarray

from regimecast.model import TAILS

_RESAMPLES, _MOST_CELLS = 1000, 20_000_000


def block_length(size: int) -> int:
    return max(1, min(round(2 * size ** (1 / 3)), size // 4))


def counts(size: int, seed: int) -> ndarray:
    """(1 + resample, step). The first row is the data as they are."""
    length, rng, rows = block_length(size), np.random.default_rng(seed), [np.ones(size, np.float32)]
    for _ in range(int(np.clip(_MOST_CELLS // size, 100, _RESAMPLES))):
        steps = (rng.integers(size, size=-(-size // length))[:, None] + np.arange(length)) % size
        rows.append(np.bincount(steps.ravel()[:size], minlength=size).astype(np.float32))
    return np.array(rows)


def moments(weights: ndarray, values: ndarray) -> tuple[ndarray, ndarray]:
    """The mean and sd of the (step, column) `values` under each row of `weights`."""
    centre, sizes = values.mean(axis=0), weights.sum(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        shift = weights @ (values - centre) / sizes
        return centre + shift, np.sqrt((weights @ (values - centre) ** 2 - sizes * shift**2) / (sizes - 1))


def estimate(name: str, by_resample: ndarray) -> dict[str, float]:
    usable = by_resample[1:][np.isfinite(by_resample[1:])]
    lower, upper = np.quantile(usable, TAILS) if len(usable) else (np.nan, np.nan)
    return {name: float(by_resample[0]), f"{name}_lower": float(lower), f"{name}_upper": float(upper)}
