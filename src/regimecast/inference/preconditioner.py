"""Coordinates in which the posterior around a mode is close to a standard normal.

The curvature gives the widths and correlations. That leaves the skew of whatever the data say little of,
such as a rare switch or a small gap between regimes. Those coordinates are logarithms, and some power of
the quantity itself is nearer to normal, so each is bent by the Box-Cox power that levels its two sides.
"""

import math
from dataclasses import dataclass

import numba
import numpy as np
from numpy import ndarray

from regimecast.inference.mode_search import Mode
from regimecast.inference.optimise import Objective

_PROBE = 2.0  # in sds: how far out on each side the skew is measured
_MOST_BEND, _LEAST_BEND = 0.5, 1e-4
_SOFTNESS = 0.5  # in sds: a power has an edge where its quantity is zero, and this rounds it off


@dataclass(frozen=True, eq=False)
class Rounding:
    origin: ndarray
    sds: ndarray
    mixing: ndarray  # from independent coordinates to correlated ones, each of unit sd
    bends: ndarray

    @classmethod
    def around(cls, mode: Mode, density: Objective) -> "Rounding":
        sds = np.linalg.norm(mode.scales, axis=1)
        mixing = mode.scales / sds[:, None]
        # Each coordinate is moved by an sd, and the others follow as they would on average.
        ridges = _PROBE * mixing @ mode.scales.T
        heights = np.array([[density(mode.free + side * ridge)[0] for ridge in ridges] for side in (-1, 1)])
        below, above = np.nan_to_num(mode.logp - heights, nan=np.inf).clip(0.01, 100)
        # Bending a coordinate that the others pin down would curve their narrow ridge.
        most = _MOST_BEND / np.linalg.norm(np.linalg.inv(mixing), axis=0)
        bends = (np.log(above / below) / (2 * _PROBE)).clip(-most, most)
        return cls(mode.free, sds, mixing, np.where(np.abs(bends) < _LEAST_BEND, 0.0, bends))

    def to_free(self, z: ndarray) -> tuple[ndarray, float]:
        """The point, and the log-Jacobian up to a constant."""
        return _bend(z, self.origin, self.sds, self.mixing, self.bends)[:2]

    def of(self, density: Objective) -> Objective:
        """The same distribution, over these coordinates."""
        origin, sds, mixing, bends = self.origin, self.sds, self.mixing, self.bends

        def at(z: ndarray) -> tuple[float, ndarray]:
            free, log_jacobian, derivatives = _bend(z, origin, sds, mixing, bends)
            height, by_free = density(free)
            return height + log_jacobian, _pull_back(by_free, derivatives, mixing)

        return at


# These two keep the GIL: on so few numbers, handing it over would cost more than the work.
@numba.njit(cache=True, error_model="numpy")
def _bend(
    z: ndarray, origin: ndarray, sds: ndarray, mixing: ndarray, bends: ndarray
) -> tuple[ndarray, float, ndarray]:
    """The free point, the log-Jacobian, and the derivatives of both by each correlated coordinate."""
    free, log_jacobian, derivatives = np.empty(len(z)), 0.0, np.empty((2, len(z)))
    for i in range(len(z)):
        bent, slope, by_log_slope, bend = 0.0, 1.0, 0.0, bends[i]
        for j in range(len(z)):
            bent += mixing[i, j] * z[j]
        if bend:
            # log(1 + bend * x) / bend, with a softplus to keep the logarithm's argument positive.
            width = abs(bend) * _SOFTNESS
            inside = (1 + bend * bent) / width
            tail = math.exp(-abs(inside))
            softplus, logistic = max(inside, 0) + math.log1p(tail), (1 if inside > 0 else tail) / (1 + tail)
            bent, slope = math.log(width * softplus) / bend, logistic / (width * softplus)
            by_log_slope = bend * ((1 - logistic) / width - slope)
            log_jacobian += math.log(slope)
        free[i], derivatives[0, i], derivatives[1, i] = (
            origin[i] + sds[i] * bent,
            sds[i] * slope,
            by_log_slope,
        )
    return free, log_jacobian, derivatives


@numba.njit(cache=True)
def _pull_back(by_free: ndarray, derivatives: ndarray, mixing: ndarray) -> ndarray:
    gradient = np.zeros(len(by_free))
    for i in range(len(by_free)):
        for j in range(len(by_free)):
            gradient[j] += (by_free[i] * derivatives[0, i] + derivatives[1, i]) * mixing[i, j]
    return gradient
