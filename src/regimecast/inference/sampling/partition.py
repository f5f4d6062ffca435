"""Dividing the posterior among its modes, so that each can be sampled apart and none is counted twice.

Each mode's share of a point is its responsibility in a mixture of t distributions, one at every mode. The
shares are smooth and sum to one, so the parts add up to the posterior exactly, however poor that mixture is.
In an exchangeable model every relabelling of a mode takes its share too, so a part holds one labelling.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy import ndarray

from regimecast.inference.sampling.log_density import LogDensity
from regimecast.inference.sampling.mode_search import Mode
from regimecast.inference.sampling.native import Native, c_function, call, carray, pointer
from regimecast.runtime.caches import cached_jit

_DEGREES_OF_FREEDOM = 10.0
_OUT_OF_REACH = 25.0  # in the sds of the wider of two modes


@dataclass(frozen=True, eq=False)
class Part:
    """One mode's part. The arrays are by mode: itself, then the others within reach."""

    centres: ndarray
    whiteners: ndarray
    logps: ndarray

    @classmethod
    def of(cls, mode: Mode, modes: Sequence[Mode], density: LogDensity) -> "Part":
        spec, own = density.hmm.spec, np.linalg.inv(mode.scales)
        orders = permutations(range(spec.regimes)) if spec.is_exchangeable else [range(spec.regimes)]
        moves, found = (
            [density.relabelling(np.array(order)) for order in orders],
            [(mode.point, own, mode.logp)],
        )
        for other in modes:
            for moved in moves[other is mode :]:
                centre, whitener = other.point[moved], np.linalg.inv(other.scales)[:, moved]
                if np.linalg.norm([own, whitener] @ (centre - mode.point), axis=1).min() < _OUT_OF_REACH:
                    found.append((centre, whitener, other.logp))
        return cls(*(np.array(each) for each in zip(*found, strict=True)))

    def log_shares(self, points: ndarray) -> ndarray:
        """Of each row."""
        if len(self.logps) == 1:
            return np.zeros(len(points))
        return _each_row(np.ascontiguousarray(points), self.centres, self.whiteners, self.logps)

    def restrict(self, density: Native) -> Native:
        arguments = *self.centres.shape, self.centres, self.whiteners, self.logps
        return density if len(self.logps) == 1 else Native(c_function(_restricted), density, *arguments)


@cached_jit
def _log_share(point: ndarray, centres: ndarray, whiteners: ndarray, logps: ndarray) -> tuple[float, ndarray]:
    """The log of the first mode's share, and its gradient."""
    count, size = centres.shape
    heights, slopes, power, peak = (
        np.empty(count),
        np.zeros((count, size)),
        _DEGREES_OF_FREEDOM + size,
        -math.inf,
    )
    for m in range(count):
        distance = _DEGREES_OF_FREEDOM
        for i in range(size):
            z = 0.0
            for j in range(size):
                z += whiteners[m, i, j] * (point[j] - centres[m, j])
            distance += z * z
            for j in range(size):
                slopes[m, j] += z * whiteners[m, i, j]
        heights[m] = logps[m] - power / 2 * math.log(distance)
        peak = max(peak, heights[m])
        for j in range(size):
            slopes[m, j] *= -power / distance
    total, gradient = 0.0, np.zeros(size)
    for m in range(count):
        weight = math.exp(heights[m] - peak)
        total += weight
        for j in range(size):
            gradient[j] += weight * (slopes[0, j] - slopes[m, j])
    for j in range(size):
        gradient[j] /= total
    return heights[0] - peak - math.log(total), gradient


@cached_jit
def _each_row(points: ndarray, centres: ndarray, whiteners: ndarray, logps: ndarray) -> ndarray:
    logs = np.empty(len(points))
    for n in range(len(points)):
        logs[n] = _log_share(points[n], centres, whiteners, logps)[0]
    return logs


def _restricted(point: int, gradient: int, address: int) -> float:
    _, density, count, size, centres, whiteners, logps = carray(pointer(address), 7, np.int64)
    logp, slopes = call(point, gradient, density), carray(pointer(gradient), size, np.float64)
    log_share, own = _log_share(
        carray(pointer(point), size, np.float64),
        carray(pointer(centres), (count, size), np.float64),
        carray(pointer(whiteners), (count, size, size), np.float64),
        carray(pointer(logps), count, np.float64),
    )
    for j in range(size):
        slopes[j] += own[j]
    return logp + log_share
