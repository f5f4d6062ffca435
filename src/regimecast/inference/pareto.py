"""Pareto-smoothed importance weights (Vehtari, Simpson, Gelman, Yao and Gabry).

ArviZ has them too, and the tests hold these to it. Importing it would be a quarter of an update's time.
"""

import numpy as np
from numpy import ndarray


def smooth(log_weights: ndarray) -> tuple[ndarray, float]:
    """Return weights that sum to one, and the shape k of the tail whose quantiles replace the largest."""
    weights = np.exp(log_weights - log_weights.max())
    if weights.min() > 1 - 1e-9:
        return weights / weights.sum(), 0.0
    tail_size = int(min(len(weights) / 5, 3 * np.sqrt(len(weights))))
    order = np.argsort(weights)
    tail = order[-tail_size:]
    cutoff = weights[order[-tail_size - 1]]
    with np.errstate(all="ignore"):
        k, scale = _fit_tail(weights[tail] - cutoff)
        levels = (np.arange(tail_size) + 0.5) / tail_size
        quantiles = cutoff + scale * np.expm1(-k * np.log1p(-levels)) / k
    if not np.isfinite(quantiles).all():
        return weights / weights.sum(), np.inf
    weights[tail] = np.minimum(quantiles, 1)
    return weights / weights.sum(), k


def _fit_tail(excess: ndarray) -> tuple[float, float]:
    """Estimate a generalised Pareto's shape and scale from ascending values, as Zhang and Stephens do."""
    size = len(excess)
    grid_size = 30 + int(np.sqrt(size))
    offsets = 1 - np.sqrt(grid_size / (np.arange(grid_size) + 0.5))
    first_quartile = excess[int(size / 4 + 0.5) - 1]
    rates = 1 / excess[-1] + offsets / (3 * first_quartile)
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    profile_log_likelihoods = size * (np.log(-rates / shapes) - shapes - 1)
    rate = np.average(rates, weights=np.exp(profile_log_likelihoods - profile_log_likelihoods.max()))
    shape = np.log1p(-rate * excess).mean()
    # A weak prior shrinks k towards 0.5.
    k = (size * shape + 5) / (size + 10)
    return float(k), float(-shape / rate)
