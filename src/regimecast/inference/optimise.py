"""Maximising a smooth function in coordinates that its own curvature makes round."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from scipy.optimize import minimize

type Objective = Callable[[ndarray], tuple[float, ndarray]]

_ROUNDS, _ITERATIONS_A_ROUND = 6, 60
_FURTHEST_STEP = 2000.0  # in free coordinates, where it is a factor of exp(100)


@dataclass(frozen=True, eq=False)
class Summit:
    free: ndarray
    height: float
    scales: ndarray
    converged: bool
    iterations: int


def whitened(objective: Objective, origin: ndarray, scales: ndarray) -> Objective:
    def at(z: ndarray) -> tuple[float, ndarray]:
        height, gradient = objective(origin + scales @ z)
        return height, gradient @ scales

    return at


def rescale(objective: Objective, origin: ndarray, scales: ndarray, flattest: float = 2.5e-3) -> ndarray:
    """Scales under which the curvature at `origin` is one, from differences of the gradient."""
    at, step = whitened(objective, origin, scales), 1e-3
    curvature = np.array([at(-step * axis)[1] - at(step * axis)[1] for axis in np.eye(len(origin))])
    strengths, directions = np.linalg.eigh(
        np.nan_to_num(curvature + curvature.T, posinf=0, neginf=0) / (4 * step)
    )
    # The symmetric root is unique, so rounding cannot flip or swap directions between like fits.
    return scales @ (directions / np.sqrt(np.maximum(np.abs(strengths), flattest))) @ directions.T


def maximise(objective: Objective, start: ndarray, scales: ndarray | None = None) -> Summit:
    """L-BFGS, with the curvature measured afresh now and then unless `scales` are given."""
    free, iterations, unit = start, 0, np.eye(len(start))
    for _ in range(_ROUNDS):
        used = rescale(objective, free, unit) if scales is None else scales
        options = {"maxiter": _ITERATIONS_A_ROUND, "ftol": 1e-15, "gtol": 1e-5, "maxcor": 30}
        result = minimize(_loss, 0 * start, (objective, free, used), "L-BFGS-B", jac=True, options=options)
        free, iterations = free + used @ result.x, iterations + result.nit
        if np.abs(result.jac).max() < 1e-3:
            break
    return Summit(
        free, -result.fun, used, bool(np.abs(result.jac).max() < 1e-2 and result.fun < 1e99), iterations
    )


def _loss(z: ndarray, objective: Objective, origin: ndarray, scales: ndarray) -> tuple[float, ndarray]:
    if np.abs(scales @ z).max() < _FURTHEST_STEP:
        height, gradient = whitened(objective, origin, scales)(z)
        if np.isfinite(height + gradient.sum()):
            return -height, -gradient
    return 1e100, np.zeros_like(z)
