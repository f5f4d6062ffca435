"""The integral of a density, from draws of it, by bridge sampling (Meng and Wong)."""

from collections.abc import Callable

import numpy as np
from numpy import ndarray
from scipy.special import expit, logsumexp

_ITERATIONS, _BATCHES = 100, 20


def log_integral(
    log_density: Callable[[ndarray], ndarray], draws: ndarray, logps: ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """With its standard error. `draws` is (chain, draw, coordinate), and `logps` the log-density at each.

    `log_density` takes a point in each row. The first half of each chain fits a normal proposal,
    and the second is bridged to it.
    """
    half, size = draws.shape[1] // 2, draws.shape[2]
    fitted, kept = draws[:, :half].reshape(-1, size), draws[:, half:].reshape(-1, size)
    # The draws are preconditioned, so in many dimensions their correlations are mostly noise.
    covariance, trust = np.atleast_2d(np.cov(fitted.T)), len(fitted) / (len(fitted) + size**2 / 2)
    covariance = trust * covariance + np.diag((1 - trust) * covariance.diagonal() + 1e-9)
    mean, root = fitted.mean(axis=0), np.linalg.cholesky(covariance)
    normals = rng.standard_normal(kept.shape)

    def log_ratios(values: ndarray, z: ndarray) -> ndarray:
        log_proposal = -(z**2).sum(axis=1) / 2 - np.log(np.sqrt(2 * np.pi) * root.diagonal()).sum()
        return np.where(np.isfinite(values), values, -np.inf) - log_proposal

    at_draws = log_ratios(logps[:, half:].ravel(), np.linalg.solve(root, (kept - mean).T).T)
    at_proposals = log_ratios(log_density(mean + normals @ root.T), normals)
    estimate = logsumexp(at_proposals) - np.log(len(normals))
    for _ in range(_ITERATIONS):
        above, below = expit(at_proposals - estimate) + 1e-300, expit(estimate - at_draws) + 1e-300
        estimate += np.log(above.mean() / below.mean())
    # Means of batches allow for the autocorrelation of the draws.
    batches = np.array([batch.mean() for batch in np.array_split(below, _BATCHES)])
    variance = (
        above.var() / above.mean() ** 2 / len(above) + batches.var(ddof=1) / below.mean() ** 2 / _BATCHES
    )
    return float(estimate), float(np.sqrt(variance))
