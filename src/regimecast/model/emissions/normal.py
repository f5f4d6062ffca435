"""One iteration of Baum-Welch, for the two families whose M-step has a closed form."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from regimecast import markov
from regimecast.inference.starts import centre_and_spread
from regimecast.markov.compiling import NO, Regimes, regimes_for, summing_kernel, workspace
from regimecast.markov.passes import smooth_pass
from regimecast.model.emissions import base as parts
from regimecast.model.hmm import Hmm
from regimecast.model.params import Params

SIGMA_FLOOR = 1e-4  # of the data's spread. A regime that reaches it has collapsed onto one value.
_LEAST_COUNT = 1e-20  # keeps every move possible, so that no row is empty and passes stay quick
_PROBES = np.array([-1.0, 0.0, 1.0])
_THROUGH_PROBES = np.linalg.inv(np.vander(_PROBES, increasing=True)).T


class Iteration(NamedTuple):
    log_likelihood: float  # of the parameters that went in
    improved: Params
    collapsed_on: float  # how many observations lie in regimes at the floor on sigma


class CategoricalStep:
    def __init__(self, hmm: Hmm) -> None:
        self.hmm = hmm

    def __call__(self, params: Params) -> Iteration:
        log_likelihood, smoothed, moves = markov.expected_counts(*self.hmm.inputs(params))
        seen = np.array([np.bincount(self.hmm.values, p, params["B"].shape[1]) for p in smoothed.T])
        return Iteration(
            log_likelihood, {"initial": _shares(smoothed[0]), "A": _shares(moves), "B": _shares(seen)}, 0.0
        )


class GaussianStep:
    def __init__(self, hmm: Hmm) -> None:
        self.spec, (self.centre, self.spread) = hmm.spec, centre_and_spread(hmm.values)
        self.z, self.probes = (
            (hmm.values - self.centre) / self.spread,
            {"y": self.centre + self.spread * _PROBES},
        )

    def __call__(self, params: Params) -> Iteration:
        # The log-density is a parabola, so three points fix it. All the work along the series then runs in
        # one call without the GIL, which lets starts run side by side.
        parabolas = parts.log_density(np, self.spec, params, self.probes) @ _THROUGH_PROBES
        log_likelihood, first, moves, (sizes, mean, variance) = _expect(
            params["initial"], params["A"], parabolas, self.z, regimes_for(self.spec.regimes)
        )
        improved = {
            "initial": _shares(first),
            "A": _shares(moves),
            "mu": self.centre + self.spread * mean,
            "sigma": self.spread * np.sqrt(np.maximum(variance, SIGMA_FLOOR**2)),
        }
        return Iteration(log_likelihood, improved, float(sizes @ (variance <= SIGMA_FLOOR**2)))


@summing_kernel
def _expect(
    initial: ndarray, A: ndarray, parabolas: ndarray, z: ndarray, regimes: Regimes
) -> tuple[float, ndarray, ndarray, ndarray]:
    """The log-likelihood, the first step's probabilities, expected moves, and each regime's moments."""
    count = len(regimes)
    log_emission, moments, moves = workspace((count, len(z))), np.empty((3, count)), np.empty((count, count))
    for k in range(count):
        constant, linear, square = parabolas[k, 0], parabolas[k, 1], parabolas[k, 2]
        for t in range(len(z)):
            log_emission[k, t] = constant + z[t] * (linear + z[t] * square)
    log_likelihood, _, by_transition, smoothed, _ = smooth_pass(initial, A, log_emission, regimes, NO)
    for k in range(count):
        size, total, squares = _LEAST_COUNT, 0.0, 0.0
        for t in range(len(z)):
            size += smoothed[k, t]
            total += smoothed[k, t] * z[t]
            squares += smoothed[k, t] * z[t] ** 2
        moments[0, k], moments[1, k], moments[2, k] = size, total / size, squares / size - (total / size) ** 2
        for j in range(count):
            moves[k, j] = A[k, j] * by_transition[k, j]
    return log_likelihood, smoothed[:, 0].copy(), moves, moments


def _shares(counts: ndarray) -> ndarray:
    counts = counts + _LEAST_COUNT
    return counts / np.add.reduce(counts, axis=-1, keepdims=True)
