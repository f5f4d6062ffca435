"""Gaussian noise, and its step of Baum-Welch."""

import math
from types import ModuleType
from typing import TYPE_CHECKING, Any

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
        self.probes = {"y": self.centre + self.spread * _PROBES}

    def __call__(self, params: Params) -> EmIteration:
        # The log-density is a parabola, so three points fix it. All the work along the series then runs in
        # one call without the GIL, which lets starts run side by side.
        parabolas = self.emission.log_density(np, params, self.probes) @ _THROUGH_PROBES
        log_likelihood, first, moves, (sizes, mean, variance) = _e_step(
            params["initial"], params["A"], parabolas, self.z, self.weights, regimes_for(len(parabolas))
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
    initial: ndarray, A: ndarray, parabolas: ndarray, z: ndarray, weights: ndarray, regimes: Regimes
) -> tuple[float, ndarray, ndarray, ndarray]:
    """The log-likelihood, the first step's probabilities, expected moves, and each regime's moments."""
    count = len(regimes)
    log_emission, moments, moves = workspace((count, len(z))), np.empty((3, count)), np.empty((count, count))
    for k in range(count):
        constant, linear, square = parabolas[k, 0], parabolas[k, 1], parabolas[k, 2]
        for t in range(len(z)):
            log_emission[k, t] = weights[t] * (constant + z[t] * (linear + z[t] * square))
    log_likelihood, _, by_transition, smoothed, _ = smooth_pass(initial, A, log_emission, regimes, NO)
    for k in range(count):
        size, total, squares = LEAST_COUNT, 0.0, 0.0
        for t in range(len(z)):
            share = weights[t] * smoothed[k, t]
            size, total, squares = size + share, total + share * z[t], squares + share * z[t] ** 2
        moments[0, k], moments[1, k], moments[2, k] = size, total / size, squares / size - (total / size) ** 2
        for j in range(count):
            moves[k, j] = A[k, j] * by_transition[k, j]
    return log_likelihood, smoothed[:, 0].copy(), moves, moments
