"""Steps of Baum-Welch, for the emissions whose M-step has a closed form."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from regimecast import markov
from regimecast.markov.compiling import NO, Regimes, regimes_for, summing_kernel, workspace
from regimecast.markov.passes import smooth_pass
from regimecast.model.component import Arrays, Dataset
from regimecast.model.estimates import centre_and_spread
from regimecast.model.kernels import mahalanobis
from regimecast.model.params import Params

LEAST_COUNT = 1e-20  # This keeps every move possible, so that no row is empty and passes stay quick.
SCALE_FLOOR = 1e-4  # A regime whose scale is this share of the data's has collapsed onto one value.
LOG_NORMAL_AT_ZERO = -0.5 * math.log(2 * math.pi)

_PROBES = np.array([-1.0, 0.0, 1.0])
_PARABOLA_THROUGH_PROBES = np.linalg.inv(np.vander(_PROBES, increasing=True)).T


class EmIteration(NamedTuple):
    log_likelihood: float  # of the parameters that went in
    improved: Params
    collapsed_on: float = 0.0  # how many observations lie in regimes that have shrunk onto one value


type EmStep = Callable[[Params], EmIteration]
type LogDensity = Callable[[Params, Arrays], ndarray]


def shares(counts: ndarray) -> ndarray:
    """Divide each row of `counts` by its sum."""
    counts = counts + LEAST_COUNT
    return counts / np.add.reduce(counts, axis=-1, keepdims=True)


class WeightedStep:
    """This step serves a family whose M-step needs only each observation's weight in each regime."""

    def __init__(
        self, dataset: Dataset, log_density: LogDensity, maximise: Callable[[ndarray], Params]
    ) -> None:
        self.data = dataset.data
        self.is_observed = dataset.observations.is_observed
        self.log_density = log_density
        self.maximise = maximise

    def __call__(self, params: Params) -> EmIteration:
        log_emission = np.where(self.is_observed.T, self.log_density(params, self.data), 0.0)
        log_likelihood, smoothed, moves = markov.expected_counts(
            params["initial"], params["A"], log_emission.T
        )
        improved = {"initial": shares(smoothed[0]), "A": shares(moves)}
        return EmIteration(log_likelihood, improved | self.maximise(smoothed * self.is_observed))


class NormalStep:
    """This step serves Gaussian noise on one series, which may have holes and several sequences."""

    def __init__(self, dataset: Dataset, log_density: LogDensity) -> None:
        self.log_density = log_density
        self.centre, self.spread = centre_and_spread(dataset.observed.values)
        self.z = (dataset.values - self.centre) / self.spread
        self.weights = dataset.observations.is_observed[:, 0].astype(float)
        self.edges = np.array([0, *(span.stop for span in dataset.observations.sequence_spans)])
        self.probes = {"y": self.centre + self.spread * _PROBES}

    def __call__(self, params: Params) -> EmIteration:
        # The log-density is a parabola, so three points fix it. All the work along the series then runs in
        # one call without the GIL, which lets starts run side by side.
        parabolas = self.log_density(params, self.probes) @ _PARABOLA_THROUGH_PROBES
        regimes = regimes_for(len(parabolas))
        log_likelihood, first, moves, moments = _normal_e_step(
            params["initial"], params["A"], parabolas, self.z, self.weights, self.edges, regimes
        )
        sizes, means, variances = moments
        improved = {
            "initial": shares(first),
            "A": shares(moves),
            "mu": self.centre + self.spread * means,
            "sigma": self.spread * np.sqrt(np.maximum(variances, SCALE_FLOOR**2)),
        }
        return EmIteration(log_likelihood, improved, float(sizes @ (variances <= SCALE_FLOOR**2)))


class JointNormalStep:
    """This step serves several Gaussian series, with missing cells as in Ghahramani and Jordan."""

    def __init__(self, dataset: Dataset, shares_covariance: bool) -> None:
        self.data = dataset.data
        self.shares_covariance = shares_covariance
        self.least_sds = SCALE_FLOOR * np.nanstd(dataset.observations.values, axis=0)
        self.constant = LOG_NORMAL_AT_ZERO * dataset.data["seen"].sum()

    def __call__(self, params: Params) -> EmIteration:
        correlations = params.get("corr", np.eye(len(self.least_sds)))
        log_likelihood, first, moves, sizes, shifts, products = mahalanobis.e_step(
            params["initial"],
            params["A"],
            regimes_for(len(params["A"])),
            params["mu"],
            covariances_of(params["sigma"], correlations),
            self.data["y"],
            self.data["seen"],
        )
        sizes += LEAST_COUNT
        shifts /= sizes[:, None]
        covariances = products / sizes[:, None, None] - shifts[:, None] * shifts[..., None]
        covariances += np.diag(self.least_sds**2)
        if self.shares_covariance:
            covariances[:] = np.average(covariances, axis=0, weights=sizes)

        improved = {"initial": shares(first), "A": shares(moves), "mu": params["mu"] + shifts}
        improved["sigma"], correlations = scales_and_correlations(covariances)
        if "corr" in params:
            improved["corr"] = correlations
        smallest_eigenvalues = np.linalg.eigvalsh(covariances / np.outer(self.least_sds, self.least_sds))[
            :, 0
        ]
        collapsed_on = float(sizes @ (smallest_eigenvalues < 2))
        return EmIteration(log_likelihood + self.constant, improved, collapsed_on)


def covariances_of(scales: ndarray, correlations: ndarray) -> ndarray:
    return scales[..., None] * correlations * scales[..., None, :]


def scales_and_correlations(covariances: ndarray) -> tuple[ndarray, ndarray]:
    scales = np.sqrt(covariances.diagonal(axis1=1, axis2=2))
    return scales, (covariances + covariances.mT) / (2 * scales[..., None] * scales[:, None])


@summing_kernel
def _normal_e_step(
    initial: ndarray,
    A: ndarray,
    parabolas: ndarray,
    z: ndarray,
    weights: ndarray,
    edges: ndarray,
    regimes: Regimes,
) -> tuple[float, ndarray, ndarray, ndarray]:
    """Return the log-likelihood, the first steps' probabilities, expected moves, and moments by regime."""
    count = len(regimes)
    log_likelihood = 0.0
    first = np.zeros(count)
    moves = np.zeros((count, count))
    moments = np.zeros((3, count))
    for sequence in range(len(edges) - 1):
        values = z[edges[sequence] : edges[sequence + 1]]
        counted = weights[edges[sequence] : edges[sequence + 1]]
        log_emission = workspace((count, len(values)))
        for k in range(count):
            constant = parabolas[k, 0]
            linear = parabolas[k, 1]
            square = parabolas[k, 2]
            for t in range(len(values)):
                log_emission[k, t] = counted[t] * (constant + values[t] * (linear + values[t] * square))
        score, _, by_transition, smoothed, _ = smooth_pass(initial, A, log_emission, regimes, NO, NO)
        log_likelihood += score
        for k in range(count):
            size = LEAST_COUNT
            total = 0.0
            squares = 0.0
            for t in range(len(values)):
                share = counted[t] * smoothed[k, t]
                size += share
                total += share * values[t]
                squares += share * values[t] ** 2
            first[k] += smoothed[k, 0]
            moments[0, k] += size
            moments[1, k] += total
            moments[2, k] += squares
            for j in range(count):
                moves[k, j] += A[k, j] * by_transition[k, j]
    for k in range(count):
        moments[1, k] /= moments[0, k]
        moments[2, k] = moments[2, k] / moments[0, k] - moments[1, k] ** 2
    return log_likelihood, first, moves, moments
