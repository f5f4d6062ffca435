"""Pareto-smoothed importance weights (Vehtari, Simpson, Gelman, Yao and Gabry).

ArviZ has them too, and the tests hold these to it. Importing it would be a quarter of an update's time.
"""

import numpy as np
from numpy import ndarray


def smooth(log_weights: ndarray) -> tuple[ndarray, float]:
    """Weights that sum to one, with the largest replaced by a fitted tail's quantiles; and that tail's k."""
    weights = np.exp(log_weights - log_weights.max())
    if weights.min() > 1 - 1e-9:
        return weights / weights.sum(), 0.0
    count = int(min(len(weights) / 5, 3 * np.sqrt(len(weights))))
    order = np.argsort(weights)
    tail, cutoff = order[-count:], weights[order[-count - 1]]
    with np.errstate(all="ignore"):
        k, scale = _fit_tail(weights[tail] - cutoff)
        quantiles = cutoff + scale * np.expm1(-k * np.log1p(-(np.arange(count) + 0.5) / count)) / k
    if not np.isfinite(quantiles).all():
        return weights / weights.sum(), np.inf
    weights[tail] = np.minimum(quantiles, 1)
    return weights / weights.sum(), k


def _fit_tail(excess: ndarray) -> tuple[float, float]:
    """A generalised Pareto's shape and scale from ascending values, by Zhang and Stephens's estimator."""
    size = len(excess)
    points = 30 + int(np.sqrt(size))
    offsets = 1 - np.sqrt(points / (np.arange(points) + 0.5))
    rates = 1 / excess[-1] + offsets / (3 * excess[int(size / 4 + 0.5) - 1])
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    profile = size * (np.log(-rates / shapes) - shapes - 1)
    rate = np.average(rates, weights=np.exp(profile - profile.max()))
    shape = np.log1p(-rate * excess).mean()
    # A weak prior shrinks k towards 0.5.
    return float((size * shape + 5) / (size + 10)), float(-shape / rate)
