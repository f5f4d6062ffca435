"""L-BFGS, preconditioned by the Hessian."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from scipy.optimize import minimize

type Objective = Callable[[ndarray], tuple[float, ndarray]]

_ROUNDS, _ITERATIONS_A_ROUND = 6, 60
_FLATTEST = 2.5e-3  # the least curvature that is believed
_FURTHEST_STEP = 2000.0  # in unconstrained coordinates, where it is a factor of exp(100)


@dataclass(frozen=True, eq=False)
class Maximum:
    point: ndarray
    value: float
    scales: ndarray
    converged: bool
    iterations: int


def _preconditioned(objective: Objective, origin: ndarray, scales: ndarray) -> Objective:
    def at(z: ndarray) -> tuple[float, ndarray]:
        value, gradient = objective(origin + scales @ z)
        return value, gradient @ scales

    return at


def inverse_hessian_root(objective: Objective, origin: ndarray, scales: ndarray) -> ndarray:
    """Scales under which the Hessian at `origin` is minus the identity, from differences of the gradient."""
    at, step = _preconditioned(objective, origin, scales), 1e-3
    hessian = np.array([at(-step * axis)[1] - at(step * axis)[1] for axis in np.eye(len(origin))])
    eigenvalues, eigenvectors = np.linalg.eigh(
        np.nan_to_num(hessian + hessian.T, posinf=0, neginf=0) / (4 * step)
    )
    # The symmetric root is unique, so rounding cannot flip or swap eigenvectors between like fits.
    return scales @ (eigenvectors / np.sqrt(np.maximum(np.abs(eigenvalues), _FLATTEST))) @ eigenvectors.T


def maximise(
    objective: Objective, start: ndarray, scales: ndarray | None = None, tolerance: float = 1e-5
) -> Maximum:
    """L-BFGS, with the Hessian taken afresh now and then unless `scales` are given."""
    point, iterations, unit = start, 0, np.eye(len(start))
    for _ in range(_ROUNDS):
        used = inverse_hessian_root(objective, point, unit) if scales is None else scales
        options = {"maxiter": _ITERATIONS_A_ROUND, "ftol": 1e-15, "gtol": tolerance, "maxcor": 30}
        result = minimize(_loss, 0 * start, (objective, point, used), "L-BFGS-B", jac=True, options=options)
        point, iterations = point + used @ result.x, iterations + result.nit
        if np.abs(result.jac).max() < max(1e-3, tolerance):
            break
    return Maximum(
        point, -result.fun, used, bool(np.abs(result.jac).max() < 1e-2 and result.fun < 1e99), iterations
    )


def _loss(z: ndarray, objective: Objective, origin: ndarray, scales: ndarray) -> tuple[float, ndarray]:
    if np.abs(scales @ z).max() < _FURTHEST_STEP:
        value, gradient = _preconditioned(objective, origin, scales)(z)
        if np.isfinite(value + gradient.sum()):
            return -value, -gradient
    return 1e100, np.zeros_like(z)
