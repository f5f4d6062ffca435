"""Maximisation by L-BFGS, preconditioned by the Hessian."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from scipy.optimize import minimize

type Objective = Callable[[ndarray], tuple[float, ndarray]]  # It returns a value and its gradient.

_ROUNDS = 6
_ITERATIONS_PER_ROUND = 60
_DIFFERENCE_STEP = 1e-3
_LEAST_CURVATURE = 2.5e-3  # Anything flatter is taken to be this curved.
_FURTHEST_STEP = 2000.0  # In unconstrained coordinates, this is a factor of exp(100).
_IMPOSSIBLE_LOSS = 1e100  # L-BFGS needs a finite loss everywhere.
_LARGEST_REAL_LOSS = 1e99


@dataclass(frozen=True, eq=False)
class Maximum:
    """The point at which a search ended.

    Attributes:
        point: The coordinates.
        value: The objective there.
        scales: The preconditioner of the last round.
        converged: Whether the gradient is nearly zero there.
        iterations: The number of iterations in all rounds.
    """

    point: ndarray
    value: float
    scales: ndarray
    converged: bool
    iterations: int

    @property
    def is_possible(self) -> bool:
        """Tell whether the search found any point at which the objective is finite."""
        return self.value > -_LARGEST_REAL_LOSS


def inverse_hessian_root(objective: Objective, origin: ndarray, scales: ndarray) -> ndarray:
    """Find the scales under which the Hessian at `origin` is minus the identity.

    The Hessian comes from central differences of the gradient, along the given `scales`.
    """
    differences = []
    for axis in np.eye(len(origin)):
        _, gradient_behind = _preconditioned(-_DIFFERENCE_STEP * axis, objective, origin, scales)
        _, gradient_ahead = _preconditioned(_DIFFERENCE_STEP * axis, objective, origin, scales)
        differences.append(gradient_behind - gradient_ahead)
    unsymmetric = np.array(differences)
    curvature = np.nan_to_num(unsymmetric + unsymmetric.T, posinf=0, neginf=0) / (4 * _DIFFERENCE_STEP)
    eigenvalues, eigenvectors = np.linalg.eigh(curvature)
    eigenvalues = np.maximum(np.abs(eigenvalues), _LEAST_CURVATURE)
    # The symmetric root is unique, so rounding cannot flip or swap eigenvectors between like fits.
    return scales @ (eigenvectors / np.sqrt(eigenvalues)) @ eigenvectors.T


def maximise(
    objective: Objective, start: ndarray, scales: ndarray | None = None, tolerance: float = 1e-5
) -> Maximum:
    """Maximise `objective` in rounds, each of which measures the Hessian again unless `scales` are given."""
    point = start
    iterations = 0
    identity = np.eye(len(start))
    options = {"maxiter": _ITERATIONS_PER_ROUND, "ftol": 1e-15, "gtol": tolerance, "maxcor": 30}
    for _ in range(_ROUNDS):
        round_scales = inverse_hessian_root(objective, point, identity) if scales is None else scales
        arguments = (objective, point, round_scales)
        result = minimize(_loss, np.zeros_like(start), arguments, "L-BFGS-B", jac=True, options=options)
        point = point + round_scales @ result.x
        iterations += result.nit
        steepest_slope = np.abs(result.jac).max()
        if steepest_slope < max(1e-3, tolerance):
            break
    converged = bool(steepest_slope < 1e-2 and result.fun < _LARGEST_REAL_LOSS)
    return Maximum(point, -result.fun, round_scales, converged, iterations)


def _preconditioned(
    z: ndarray, objective: Objective, origin: ndarray, scales: ndarray
) -> tuple[float, ndarray]:
    """Return the objective at `origin + scales @ z`, and its gradient with respect to `z`."""
    value, gradient = objective(origin + scales @ z)
    return value, gradient @ scales


def _loss(z: ndarray, objective: Objective, origin: ndarray, scales: ndarray) -> tuple[float, ndarray]:
    """Negate the preconditioned objective, and give a huge loss where it cannot be evaluated."""
    if np.abs(scales @ z).max() < _FURTHEST_STEP:
        value, gradient = _preconditioned(z, objective, origin, scales)
        if np.isfinite(value + gradient.sum()):
            return -value, -gradient
    return _IMPOSSIBLE_LOSS, np.zeros_like(z)
