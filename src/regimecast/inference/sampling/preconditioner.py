"""Coordinates in which the posterior around a mode is close to a standard normal.

The Hessian at the mode gives the scales and correlations. That leaves the skew of whatever the data say
little of, such as a rare switch or a small gap between regimes. Those coordinates are logarithms, and some
power of the quantity itself is nearer to normal, so each gets the Box-Cox power that makes it symmetric.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy import ndarray

from regimecast.backend.jit import cached_jit
from regimecast.inference.sampling.mode_search import Mode
from regimecast.inference.sampling.native import Native, c_function, call, carray, pointer
from regimecast.inference.sampling.optimise import Objective

_PROBE_SDS = 2.0  # The skew is measured this far out on each side.
_LARGEST_POWER = 0.5
_SMALLEST_POWER = 1e-4
_SOFTNESS = 0.5  # A power has an edge where its quantity is zero, which is rounded off over this many sds.


@dataclass(frozen=True, eq=False)
class Preconditioner:
    """A map from nearly standard normal coordinates `z` to the model's unconstrained ones.

    Attributes:
        origin: The mode.
        sds: The posterior sd of each coordinate.
        mixing: The matrix from independent coordinates to correlated ones, each of unit sd.
        powers: The Box-Cox power of each coordinate.
    """

    origin: ndarray
    sds: ndarray
    mixing: ndarray
    powers: ndarray

    @classmethod
    def around(cls, mode: Mode, density: Objective) -> Self:
        """Fit the coordinates to the shape of `density` around `mode`."""
        sds = np.linalg.norm(mode.scales, axis=1)
        mixing = mode.scales / sds[:, None]
        # Each coordinate is moved by two sds, and the others follow as they would on average.
        probes = _PROBE_SDS * mixing @ mode.scales.T
        fall_below = _falls_in_log_density(density, mode, -probes)
        fall_above = _falls_in_log_density(density, mode, probes)
        powers = np.log(fall_above / fall_below) / (2 * _PROBE_SDS)
        # Transforming a coordinate that the others nearly determine would curve their narrow ridge.
        limits = _LARGEST_POWER / np.linalg.norm(np.linalg.inv(mixing), axis=0)
        powers = powers.clip(-limits, limits)
        powers[np.abs(powers) < _SMALLEST_POWER] = 0.0
        return cls(mode.point, sds, mixing, powers)

    def to_points(self, z: ndarray) -> tuple[ndarray, ndarray]:
        """Return the point for each row of `z`, and its log-Jacobian up to a constant."""
        z = np.ascontiguousarray(z)
        points = np.empty(z.shape)
        log_jacobians = np.empty(len(z))
        _transform_rows(z, self.origin, self.sds, self.mixing, self.powers, points, log_jacobians)
        return points, log_jacobians

    def of(self, density: Native) -> Native:
        """Express the same distribution over these coordinates."""
        function = c_function(_preconditioned)
        return Native(function, density, len(self.sds), self.origin, self.sds, self.mixing, self.powers)


def _falls_in_log_density(density: Objective, mode: Mode, offsets: ndarray) -> ndarray:
    """Measure how far the log-density falls from the mode at each offset, within bounds."""
    logps = np.array([density(mode.point + offset)[0] for offset in offsets])
    return np.nan_to_num(mode.logp - logps, nan=np.inf).clip(0.01, 100)


@partial(cached_jit, error_model="numpy")
def _box_cox(
    z: ndarray, origin: ndarray, sds: ndarray, mixing: ndarray, powers: ndarray
) -> tuple[ndarray, float, ndarray]:
    """Return the point, the log-Jacobian, and the derivatives of both by each correlated coordinate."""
    size = len(z)
    point = np.empty(size)
    log_jacobian = 0.0
    derivatives = np.empty((2, size))
    for i in range(size):
        x = 0.0
        for j in range(size):
            x += mixing[i, j] * z[j]
        slope = 1.0
        log_slope_derivative = 0.0
        power = powers[i]
        if power:
            # This is log(1 + power * x) / power, with a softplus to keep the logarithm's argument positive.
            width = abs(power) * _SOFTNESS
            argument = (1 + power * x) / width
            tail = math.exp(-abs(argument))
            softplus = max(argument, 0) + math.log1p(tail)
            logistic = 1 / (1 + tail) if argument > 0 else tail / (1 + tail)
            x = math.log(width * softplus) / power
            slope = logistic / (width * softplus)
            log_slope_derivative = power * ((1 - logistic) / width - slope)
            log_jacobian += math.log(slope)
        point[i] = origin[i] + sds[i] * x
        derivatives[0, i] = sds[i] * slope
        derivatives[1, i] = log_slope_derivative
    return point, log_jacobian, derivatives


@cached_jit
def _transform_rows(
    z: ndarray,
    origin: ndarray,
    sds: ndarray,
    mixing: ndarray,
    powers: ndarray,
    points: ndarray,
    log_jacobians: ndarray,
) -> None:
    """Fill `points` and `log_jacobians` from each row of `z`."""
    for n in range(len(z)):
        point, log_jacobian, _ = _box_cox(z[n], origin, sds, mixing, powers)
        log_jacobians[n] = log_jacobian
        for i in range(len(point)):
            points[n, i] = point[i]


def _preconditioned(z: int, gradient: int, address: int) -> float:
    """Evaluate the density of `Preconditioner.of` as a C function. Every argument is an address."""
    _, density, size, origin, sds, mixing_address, powers = carray(pointer(address), 7, np.int64)
    mixing = carray(pointer(mixing_address), (size, size), np.float64)
    slopes = carray(pointer(gradient), size, np.float64)
    point, log_jacobian, derivatives = _box_cox(
        carray(pointer(z), size, np.float64),
        carray(pointer(origin), size, np.float64),
        carray(pointer(sds), size, np.float64),
        mixing,
        carray(pointer(powers), size, np.float64),
    )
    logp = call(point.ctypes.data, gradient, density)
    # Numba frees an array after its last use, which must not be the taking of its address. So `point` is
    # reused, for the gradient by the correlated coordinates.
    for i in range(size):
        point[i] = slopes[i] * derivatives[0, i] + derivatives[1, i]
    for j in range(size):
        slopes[j] = 0.0
        for i in range(size):
            slopes[j] += point[i] * mixing[i, j]
    return logp + log_jacobian
