"""The posterior's modes, and how its mass divides among them by Laplace's approximation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from scipy.optimize import minimize

from regimecast.models.density import Density
from regimecast.models.em import Optimum
from regimecast.models.params import Params, relabel, take

type Objective = Callable[[ndarray], tuple[float, ndarray]]

_MOST_CANDIDATES = 12
_SAME_OPTIMUM = 0.02  # in log-likelihood
_SAME_MODE = 1.0  # in posterior sds
_FEWEST_TIES = 4.5  # observations that share one value
_WORTH_CLIMBING = 15.0  # how far below the best mode a relabelling of it may start


@dataclass(frozen=True, eq=False)
class Mode:
    params: Params
    free: ndarray
    scales: ndarray  # free + scales @ z is roughly the posterior, for standard normal z
    logp: float

    @property
    def log_mass(self) -> float:
        return self.logp + np.linalg.slogdet(self.scales)[1]

    def is_near(self, other: "Mode") -> bool:
        return bool(np.linalg.norm(np.linalg.solve(self.scales, other.free - self.free)) < _SAME_MODE)


def whitened(objective: Objective, origin: ndarray, scales: ndarray) -> Objective:
    def at(z: ndarray) -> tuple[float, ndarray]:
        logp, gradient = objective(origin + scales @ z)
        return logp, gradient @ scales

    return at


def _rescale(objective: Objective, origin: ndarray, scales: ndarray, flattest: float) -> ndarray:
    """Scales under which the curvature at `origin` is one, from differences of the gradient."""
    at, step = whitened(objective, origin, scales), 1e-3
    curvature = np.array([at(-step * axis)[1] - at(step * axis)[1] for axis in np.eye(len(origin))])
    strengths, directions = np.linalg.eigh(np.nan_to_num(curvature + curvature.T) / (4 * step))
    # The symmetric root is unique, so rounding cannot flip or swap directions between like fits.
    return scales @ (directions / np.sqrt(np.maximum(np.abs(strengths), flattest))) @ directions.T


def maximise(objective: Objective, start: ndarray) -> tuple[ndarray, ndarray, bool]:
    """A local maximum, the scales used to reach it, and whether the gradient vanished there."""
    scales = _rescale(objective, start, np.eye(len(start)), flattest=2.5e-3)
    at = whitened(objective, start, scales)

    def loss(z: ndarray) -> tuple[float, ndarray]:
        logp, gradient = at(z)
        return (-logp, -gradient) if np.isfinite(logp + gradient.sum()) else (1e100, np.zeros_like(z))

    options = {"maxiter": 500, "ftol": 1e-14, "gtol": 1e-5, "maxcor": 30}
    result = minimize(loss, np.zeros_like(start), jac=True, method="L-BFGS-B", options=options)
    return start + scales @ result.x, scales, bool(np.abs(result.jac).max() < 1e-2)


def climb(density: Density, start: Params) -> Mode:
    free, scales, _ = maximise(density, density.to_free(density.hmm.interior(start)))
    params = take(density.to_draws(free[None]), 0)
    return Mode(params, free, _rescale(density, free, scales, flattest=1e-4), density(free)[0])


def find(density: Density, optima: Sequence[Optimum]) -> list[Mode]:
    """The distinct modes near the optima of the likelihood, heaviest first."""
    modes = [climb(density, optimum.params) for optimum in _candidates(optima)]
    best = max(modes, key=lambda mode: mode.log_mass)
    modes += [climb(density, params) for params in _close_calls(density, best)]
    distinct: list[Mode] = []
    for mode in sorted(modes, key=lambda mode: -mode.logp):
        if not any(kept.is_near(mode) for kept in distinct):
            distinct.append(mode)
    return sorted(distinct, key=lambda mode: -mode.log_mass)


def _candidates(optima: Sequence[Optimum]) -> list[Optimum]:
    # A regime made of one repeated value reflects rounding or a stale feed, not the market.
    usable = [optimum for optimum in optima if optimum.collapsed_on < _FEWEST_TIES] or optima
    distinct: list[Optimum] = []
    for optimum in sorted(usable, key=lambda optimum: -optimum.log_likelihood):
        if not distinct or distinct[-1].log_likelihood - optimum.log_likelihood > _SAME_OPTIMUM:
            distinct.append(optimum)
    return distinct[:_MOST_CANDIDATES]


def _close_calls(density: Density, best: Mode) -> list[Params]:
    """Relabellings of neighbours that the ordering barely tells apart. Chains cannot cross to these."""
    spec, swaps = density.hmm.spec, []
    for k in range(spec.regimes - 1):
        order = np.arange(spec.regimes)
        order[[k, k + 1]] = k + 1, k
        swapped = relabel(best.params, order) | {spec.order_by: best.params[spec.order_by]}
        if density(density.to_free(swapped))[0] > best.logp - _WORTH_CLIMBING:
            swaps.append(swapped)
    return swaps
