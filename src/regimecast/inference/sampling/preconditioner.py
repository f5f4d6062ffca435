"""Coordinates in which the posterior around a mode is close to a standard normal.

The Hessian at the mode gives the scales and correlations. That leaves the skew of whatever the data say
little of, such as a rare switch or a small gap between regimes. Those coordinates are logarithms, and some
power of the quantity itself is nearer to normal, so each gets the Box-Cox power that makes it symmetric.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy import ndarray

from regimecast.inference.sampling.mode_search import Mode
from regimecast.inference.sampling.native import Native, c_function, call, carray, pointer
from regimecast.inference.sampling.optimise import Objective
from regimecast.runtime.caches import cached_jit

_PROBE = 2.0  # in sds: how far out on each side the skew is measured
_MOST_POWER, _LEAST_POWER = 0.5, 1e-4
_SOFTNESS = 0.5  # in sds: a power has an edge where its quantity is zero, and this rounds it off


@dataclass(frozen=True, eq=False)
class Preconditioner:
    origin: ndarray
    sds: ndarray
    mixing: ndarray  # from independent coordinates to correlated ones, each of unit sd
    powers: ndarray

    @classmethod
    def around(cls, mode: Mode, density: Objective) -> "Preconditioner":
        sds = np.linalg.norm(mode.scales, axis=1)
        mixing = mode.scales / sds[:, None]
        # Each coordinate is moved by two sds, and the others follow as they would on average.
        ridges = _PROBE * mixing @ mode.scales.T
        logps = np.array([[density(mode.point + side * ridge)[0] for ridge in ridges] for side in (-1, 1)])
        below, above = np.nan_to_num(mode.logp - logps, nan=np.inf).clip(0.01, 100)
        # Transforming a coordinate that the others pin down would curve their narrow ridge.
        most = _MOST_POWER / np.linalg.norm(np.linalg.inv(mixing), axis=0)
        powers = (np.log(above / below) / (2 * _PROBE)).clip(-most, most)
        return cls(mode.point, sds, mixing, np.where(np.abs(powers) < _LEAST_POWER, 0.0, powers))

    def to_points(self, z: ndarray) -> tuple[ndarray, ndarray]:
        """For each row: the point, and the log-Jacobian up to a constant."""
        points, log_jacobians = np.empty(z.shape), np.empty(len(z))
        _each_row(
            np.ascontiguousarray(z), self.origin, self.sds, self.mixing, self.powers, points, log_jacobians
        )
        return points, log_jacobians

    def of(self, density: Native) -> Native:
        """The same distribution, over these coordinates."""
        return Native(
            c_function(_preconditioned),
            density,
            len(self.sds),
            self.origin,
            self.sds,
            self.mixing,
            self.powers,
        )


@partial(cached_jit, error_model="numpy")
def _box_cox(
    z: ndarray, origin: ndarray, sds: ndarray, mixing: ndarray, powers: ndarray
) -> tuple[ndarray, float, ndarray]:
    """The point, the log-Jacobian, and the derivatives of both by each correlated coordinate."""
    point, log_jacobian, derivatives = np.empty(len(z)), 0.0, np.empty((2, len(z)))
    for i in range(len(z)):
        x, slope, by_log_slope, power = 0.0, 1.0, 0.0, powers[i]
        for j in range(len(z)):
            x += mixing[i, j] * z[j]
        if power:
            # log(1 + power * x) / power, with a softplus to keep the logarithm's argument positive.
            width = abs(power) * _SOFTNESS
            inside = (1 + power * x) / width
            tail = math.exp(-abs(inside))
            softplus, logistic = max(inside, 0) + math.log1p(tail), (1 if inside > 0 else tail) / (1 + tail)
            x, slope = math.log(width * softplus) / power, logistic / (width * softplus)
            by_log_slope = power * ((1 - logistic) / width - slope)
            log_jacobian += math.log(slope)
        point[i], derivatives[0, i], derivatives[1, i] = (
            origin[i] + sds[i] * x,
            sds[i] * slope,
            by_log_slope,
        )
    return point, log_jacobian, derivatives


@cached_jit
def _each_row(
    z: ndarray,
    origin: ndarray,
    sds: ndarray,
    mixing: ndarray,
    powers: ndarray,
    points: ndarray,
    logs: ndarray,
) -> None:
    for n in range(len(z)):
        point, logs[n], _ = _box_cox(z[n], origin, sds, mixing, powers)
        for i in range(len(point)):
            points[n, i] = point[i]


def _preconditioned(z: int, gradient: int, address: int) -> float:
    _, density, size, origin, sds, mixing_at, powers = carray(pointer(address), 7, np.int64)
    mixing, by_z = (
        carray(pointer(mixing_at), (size, size), np.float64),
        carray(pointer(gradient), size, np.float64),
    )
    point, log_jacobian, derivatives = _box_cox(
        carray(pointer(z), size, np.float64),
        carray(pointer(origin), size, np.float64),
        carray(pointer(sds), size, np.float64),
        mixing,
        carray(pointer(powers), size, np.float64),
    )
    logp = call(point.ctypes.data, gradient, density)
    # Numba frees an array after its last use, which must not be the taking of its address.
    for i in range(size):
        point[i] = by_z[i] * derivatives[0, i] + derivatives[1, i]
    for j in range(size):
        by_z[j] = 0.0
        for i in range(size):
            by_z[j] += point[i] * mixing[i, j]
    return logp + log_jacobian
