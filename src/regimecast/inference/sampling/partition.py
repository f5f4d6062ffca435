"""Dividing the posterior among its modes, so that each can be sampled apart and none is counted twice.

Each mode's share of a point is its responsibility in a mixture of t distributions, one at every mode. The
shares are smooth and sum to one, so the parts add up to the posterior exactly, however poor that mixture is.
In an exchangeable model every relabelling of a mode takes its share too, so a part holds one labelling.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Self

import numpy as np
from numpy import ndarray

from regimecast.backend.jit import cached_jit
from regimecast.inference.sampling.log_density import LogDensity
from regimecast.inference.sampling.mode_search import Mode
from regimecast.inference.sampling.native import Native, c_function, call, carray, pointer

_DEGREES_OF_FREEDOM = 10.0
_OUT_OF_REACH = 25.0  # Two modes ignore each other if they are this many of the wider one's sds apart.


@dataclass(frozen=True, eq=False)
class Part:
    """One mode's part of the posterior. Each array has that mode first, and then the others within reach.

    Attributes:
        centres: The modes' points.
        whiteners: The inverses of their scales.
        logps: The log-density at each.
    """

    centres: ndarray
    whiteners: ndarray
    logps: ndarray

    @classmethod
    def of(cls, mode: Mode, modes: Sequence[Mode], density: LogDensity) -> Self:
        """Find the part that belongs to `mode`, which is one of `modes`."""
        own_whitener = np.linalg.inv(mode.scales)
        centres = [mode.point]
        whiteners = [own_whitener]
        logps = [mode.logp]
        relabellings = _relabellings(density)
        for other in modes:
            other_whitener = np.linalg.inv(other.scales)
            # The mode itself, in its own labelling, is already listed.
            wanted = relabellings[1:] if other is mode else relabellings
            for relabelling in wanted:
                centre = other.point[relabelling]
                whitener = other_whitener[:, relabelling]
                gap = centre - mode.point
                distance = min(np.linalg.norm(own_whitener @ gap), np.linalg.norm(whitener @ gap))
                if distance < _OUT_OF_REACH:
                    centres.append(centre)
                    whiteners.append(whitener)
                    logps.append(other.logp)
        return cls(np.array(centres), np.array(whiteners), np.array(logps))

    def log_shares(self, points: ndarray) -> ndarray:
        """Return the log of this part's share of the density at each row of `points`."""
        if len(self.logps) == 1:
            return np.zeros(len(points))
        return _log_share_of_rows(np.ascontiguousarray(points), self.centres, self.whiteners, self.logps)

    def restrict(self, density: Native) -> Native:
        """Multiply `density` by this part's share."""
        if len(self.logps) == 1:
            return density
        count, size = self.centres.shape
        return Native(c_function(_restricted), density, count, size, self.centres, self.whiteners, self.logps)


def _relabellings(density: LogDensity) -> list[ndarray]:
    """List the permutations of the coordinates that leave the density unchanged, the identity first."""
    regimes = density.hmm.spec.regimes
    if not density.hmm.model.is_exchangeable:
        return [density.relabelling(np.arange(regimes))]
    return [density.relabelling(np.array(order)) for order in permutations(range(regimes))]


@cached_jit
def _log_share(point: ndarray, centres: ndarray, whiteners: ndarray, logps: ndarray) -> tuple[float, ndarray]:
    """Return the log of the first mode's share at `point`, and its gradient."""
    count, size = centres.shape
    power = _DEGREES_OF_FREEDOM + size

    # Find the log-density of each mode's t distribution, and its gradient.
    heights = np.empty(count)
    slopes = np.zeros((count, size))
    peak = -math.inf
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

    # The share is the first entry of their softmax.
    total = 0.0
    gradient = np.zeros(size)
    for m in range(count):
        weight = math.exp(heights[m] - peak)
        total += weight
        for j in range(size):
            gradient[j] += weight * (slopes[0, j] - slopes[m, j])
    for j in range(size):
        gradient[j] /= total
    return heights[0] - peak - math.log(total), gradient


@cached_jit
def _log_share_of_rows(points: ndarray, centres: ndarray, whiteners: ndarray, logps: ndarray) -> ndarray:
    log_shares = np.empty(len(points))
    for n in range(len(points)):
        log_shares[n] = _log_share(points[n], centres, whiteners, logps)[0]
    return log_shares


def _restricted(point: int, gradient: int, address: int) -> float:
    """Evaluate the density of `Part.restrict` as a C function. Every argument is an address."""
    _, density, count, size, centres, whiteners, logps = carray(pointer(address), 7, np.int64)
    logp = call(point, gradient, density)
    log_share, share_gradient = _log_share(
        carray(pointer(point), size, np.float64),
        carray(pointer(centres), (count, size), np.float64),
        carray(pointer(whiteners), (count, size, size), np.float64),
        carray(pointer(logps), count, np.float64),
    )
    total_gradient = carray(pointer(gradient), size, np.float64)
    for j in range(size):
        total_gradient[j] += share_gradient[j]
    return logp + log_share
