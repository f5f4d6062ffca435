"""Baum-Welch: maximum likelihood by expectation and maximisation, from many starts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from regimecast import markov, parallel
from regimecast.models.defaults import centre_and_spread
from regimecast.models.hmm import Hmm
from regimecast.models.params import Params, in_order
from regimecast.models.starts import rough_labels
from regimecast.progress import Progress, silent

SIGMA_FLOOR = 1e-4  # of the data's spread. A regime that reaches it has collapsed onto one value.
_LEAST_COUNT = 1e-20  # keeps every move possible, so that no row is empty and passes stay quick
_SEARCH_TOLERANCE, _FINAL_TOLERANCE = 1e-8, 1e-11  # gain in log-likelihood an iteration, per observation
_SEARCH_ITERATIONS, _FINAL_ITERATIONS = 500, 3000


@dataclass(frozen=True, eq=False)
class Optimum:
    params: Params
    log_likelihood: float
    converged: bool  # False if the cap on iterations stopped it
    iterations: int
    collapsed_on: float = 0.0  # how many observations lie in regimes at the floor on sigma


class BaumWelch:
    def __init__(self, hmm: Hmm) -> None:
        self.hmm = hmm
        self.centre, self.spread = centre_and_spread(hmm.values)
        standardised = (hmm.values - self.centre) / self.spread
        self.powers = np.stack([np.ones(len(hmm)), standardised, standardised**2])

    def start(self, number: int, seed: int) -> Params:
        count = self.hmm.spec.regimes
        labels = rough_labels(self.hmm, number, seed)
        moves = np.bincount(labels[:-1] * count + labels[1:], minlength=count**2).reshape(count, count)
        params, _ = self._maximise(np.eye(count)[labels] + 0.1 / len(labels), moves + 1.0)
        return params | {"initial": np.full(count, 1 / count)}

    def climb(self, params: Params, tolerance: float, most_iterations: int) -> Optimum:
        """Iterate until the log-likelihood gains less than `tolerance`."""
        previous, iterations = -np.inf, 0
        while True:
            expected = markov.forward_backward(*self.hmm.inputs(params))
            improved, sizes = self._maximise(expected.smoothed, expected.transition_counts)
            converged = expected.log_likelihood - previous < tolerance
            if converged or iterations == most_iterations:
                collapsed_on = sizes[params["sigma"] <= SIGMA_FLOOR * self.spread].sum()
                ordered = in_order(params, self.hmm.spec.order_by)
                return Optimum(ordered, expected.log_likelihood, converged, iterations, float(collapsed_on))
            params, previous, iterations = improved, expected.log_likelihood, iterations + 1

    def _maximise(self, smoothed: ndarray, moves: ndarray) -> tuple[Params, ndarray]:
        sizes, sums, squares = self.powers @ smoothed
        sizes = sizes + _LEAST_COUNT
        mean = sums / sizes
        sd = np.sqrt(np.maximum(squares / sizes - mean**2, 0))
        first, moves = smoothed[0] + _LEAST_COUNT, moves + _LEAST_COUNT
        return {
            "initial": first / first.sum(),
            "A": moves / moves.sum(axis=1, keepdims=True),
            "mu": self.centre + self.spread * mean,
            "sigma": self.spread * np.maximum(sd, SIGMA_FLOOR),
        }, sizes


def search(
    hmm: Hmm, seed: int, extra_starts: Sequence[Params] = (), progress: Progress = silent
) -> list[Optimum]:
    """Where each start ends, best first.

    A collapsed regime's likelihood has no bound, so such ends come last however high they score.
    """
    em = BaumWelch(hmm)

    def climb_from(start: int | Params) -> Optimum:
        params = em.start(start, seed) if isinstance(start, int) else start
        return em.climb(params, _SEARCH_TOLERANCE * len(hmm), _SEARCH_ITERATIONS)

    starts: list[int | Params] = [*range(hmm.spec.sampler.starts), *extra_starts]
    ends = parallel.each(climb_from, starts, progress, "Searching for optima")
    best, *others = sorted(ends, key=lambda end: (end.collapsed_on > 0, -end.log_likelihood))
    final = em.climb(best.params, _FINAL_TOLERANCE * len(hmm), _FINAL_ITERATIONS)
    iterations = best.iterations + final.iterations
    return [
        Optimum(final.params, final.log_likelihood, final.converged, iterations, final.collapsed_on),
        *others,
    ]
