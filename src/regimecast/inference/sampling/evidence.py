"""The integral of a density, from draws of it, by bridge sampling (Meng and Wong)."""

import math
from collections.abc import Callable

import numpy as np
from numpy import ndarray
from scipy.optimize import brentq
from scipy.special import expit

_BATCHES = 20
_BRACKET_MARGIN = 50.0  # This far beyond the log-ratios, one side of the bridge equation is negligible.


def log_integral(
    log_density: Callable[[ndarray], ndarray], draws: ndarray, logps: ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """Estimate the log of a density's integral, and the standard error of that.

    `draws` is (chain, draw, coordinate), and `logps` has the log-density at each. `log_density` takes a point
    in each row. The first half of each chain fits a normal proposal, and the second is bridged to it.
    """
    _, length, dimension = draws.shape
    half = length // 2
    mean, root = _fit_normal(draws[:, :half].reshape(-1, dimension))

    kept = draws[:, half:].reshape(-1, dimension)
    standardised = np.linalg.solve(root, (kept - mean).T).T
    at_draws = _log_ratios(logps[:, half:].ravel(), standardised, root)

    normals = rng.standard_normal(kept.shape)
    at_proposals = _log_ratios(log_density(mean + normals @ root.T), normals, root)
    if np.isneginf(at_proposals).all():
        return math.nan, math.nan

    estimate = _solve_bridge(at_draws, at_proposals)
    return estimate, _standard_error(estimate, at_draws, at_proposals)


def _fit_normal(points: ndarray) -> tuple[ndarray, ndarray]:
    """Return the mean of the points, and the Cholesky factor of their shrunk covariance."""
    count, dimension = points.shape
    covariance = np.atleast_2d(np.cov(points.T))
    # The draws are preconditioned, so in many dimensions their correlations are mostly noise.
    weight = count / (count + dimension**2 / 2)
    shrunk = weight * covariance + np.diag((1 - weight) * covariance.diagonal() + 1e-9)
    return points.mean(axis=0), np.linalg.cholesky(shrunk)


def _log_ratios(logps: ndarray, standardised: ndarray, root: ndarray) -> ndarray:
    """Return the log of the density over the proposal's, at points that are given in standardised form."""
    log_normaliser = np.log(np.sqrt(2 * np.pi) * root.diagonal()).sum()
    log_proposal = -(standardised**2).sum(axis=1) / 2 - log_normaliser
    return np.where(np.isfinite(logps), logps, -np.inf) - log_proposal


def _bridge_terms(estimate: float, at_draws: ndarray, at_proposals: ndarray) -> tuple[ndarray, ndarray]:
    """Return the draws' and the proposals' terms, whose means are equal at the right `estimate`."""
    return expit(estimate - at_draws) + 1e-300, expit(at_proposals - estimate) + 1e-300


def _solve_bridge(at_draws: ndarray, at_proposals: ndarray) -> float:
    """Solve the equation of the optimal bridge for the log of the integral."""

    def imbalance(estimate: float) -> float:
        of_draws, of_proposals = _bridge_terms(estimate, at_draws, at_proposals)
        return math.log(of_proposals.mean() / of_draws.mean())

    lower = min(at_draws.min(), at_proposals.max()) - _BRACKET_MARGIN
    upper = max(at_draws.max(), at_proposals.max()) + _BRACKET_MARGIN
    return float(brentq(imbalance, lower, upper))


def _standard_error(estimate: float, at_draws: ndarray, at_proposals: ndarray) -> float:
    of_draws, of_proposals = _bridge_terms(estimate, at_draws, at_proposals)
    from_proposals = of_proposals.var() / of_proposals.mean() ** 2 / len(of_proposals)
    # Means of batches allow for the autocorrelation of the draws.
    batch_means = np.array([batch.mean() for batch in np.array_split(of_draws, _BATCHES)])
    from_draws = batch_means.var(ddof=1) / of_draws.mean() ** 2 / _BATCHES
    return math.sqrt(from_proposals + from_draws)
