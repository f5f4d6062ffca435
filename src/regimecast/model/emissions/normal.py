"""Gaussian noise, and its step of Baum-Welch."""

import math
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy import ndarray
from scipy import special

from regimecast.markov.compiling import NO, Regimes, regimes_for, summing_kernel, workspace
from regimecast.markov.passes import smooth_pass
from regimecast.model.emissions.base import LEAST_COUNT, EmIteration, shares
from regimecast.model.emissions.location_scale import SCALE_FLOOR, LocationScale
from regimecast.model.estimates import centre_and_spread
from regimecast.model.params import Params

if TYPE_CHECKING:
    from regimecast.model.hmm import Hmm

_PROBES = np.array([-1.0, 0.0, 1.0])
_THROUGH_PROBES = np.linalg.inv(np.vander(_PROBES, increasing=True)).T


class _EmStep:
    def __init__(self, hmm: "Hmm") -> None:
        self.emission, (self.centre, self.spread) = hmm.emission, centre_and_spread(hmm.observed.values)
        self.z = (hmm.values - self.centre) / self.spread
        self.weights = hmm.observations.is_observed[:, 0].astype(float)
        self.edges = np.r_[0, np.flatnonzero(hmm.observations.is_start[1:]) + 1, len(hmm)]
        self.probes = {"y": self.centre + self.spread * _PROBES}

    def __call__(self, params: Params) -> EmIteration:
        # The log-density is a parabola, so three points fix it. All the work along the series then runs in
        # one call without the GIL, which lets starts run side by side.
        parabolas = self.emission.log_density(np, params, self.probes) @ _THROUGH_PROBES
        log_likelihood, first, moves, (sizes, mean, variance) = _e_step(
            params["initial"],
            params["A"],
            parabolas,
            self.z,
            self.weights,
            self.edges,
            regimes_for(len(parabolas)),
        )
        improved = {
            "initial": shares(first),
            "A": shares(moves),
            "mu": self.centre + self.spread * mean,
            "sigma": self.spread * np.sqrt(np.maximum(variance, SCALE_FLOOR**2)),
        }
        return EmIteration(log_likelihood, improved, float(sizes @ (variance <= SCALE_FLOOR**2)))


class Normal(LocationScale):
    scale_is_sd, is_cheap, em_step = True, True, _EmStep
    em_data: ClassVar = {"y", "is_observed", "is_start"}

    def noise_log_density(self, xp: ModuleType, z: Any, *shapes: Any) -> tuple[Any, Any]:
        varying = z**2
        varying *= -0.5
        return varying, -0.5 * math.log(2 * math.pi)

    def noise_cdf(self, z: Any, *shapes: Any) -> ndarray:
        return special.ndtr(z)

    def noise_quantile(self, chance: Any, *shapes: Any) -> ndarray:
        return special.ndtri(chance)

    def noise_draw(self, rng: np.random.Generator, size: int, *shapes: Any) -> ndarray:
        return rng.standard_normal(size)


@summing_kernel
def _e_step(
    initial: ndarray,
    A: ndarray,
    parabolas: ndarray,
    z: ndarray,
    weights: ndarray,
    edges: ndarray,
    regimes: Regimes,
) -> tuple[float, ndarray, ndarray, ndarray]:
    """The log-likelihood, the first steps' probabilities, expected moves, and each regime's moments."""
    count = len(regimes)
    log_likelihood, first, moves, sums = 0.0, np.zeros(count), np.zeros((count, count)), np.zeros((3, count))
    for sequence in range(len(edges) - 1):
        own, counted = (
            z[edges[sequence] : edges[sequence + 1]],
            weights[edges[sequence] : edges[sequence + 1]],
        )
        log_emission = workspace((count, len(own)))
        for k in range(count):
            constant, linear, square = parabolas[k, 0], parabolas[k, 1], parabolas[k, 2]
            for t in range(len(own)):
                log_emission[k, t] = counted[t] * (constant + own[t] * (linear + own[t] * square))
        score, _, by_transition, smoothed, _ = smooth_pass(initial, A, log_emission, regimes, NO, NO)
        log_likelihood += score
        for k in range(count):
            size, total, squares = LEAST_COUNT, 0.0, 0.0
            for t in range(len(own)):
                share = counted[t] * smoothed[k, t]
                size, total, squares = size + share, total + share * own[t], squares + share * own[t] ** 2
            first[k] += smoothed[k, 0]
            sums[0, k], sums[1, k], sums[2, k] = sums[0, k] + size, sums[1, k] + total, sums[2, k] + squares
            for j in range(count):
                moves[k, j] += A[k, j] * by_transition[k, j]
    for k in range(count):
        sums[1, k] /= sums[0, k]
        sums[2, k] = sums[2, k] / sums[0, k] - sums[1, k] ** 2
    return log_likelihood, first, moves, sums
