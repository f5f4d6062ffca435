"""Baum-Welch: maximum likelihood by expectation and maximisation, from many starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from regimecast import markov, parallel
from regimecast.models.hmm import Hmm
from regimecast.models.params import Params
from regimecast.models.starts import centre_and_spread, guess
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
        return guess(self.hmm, number, seed)

    def climb(self, params: Params, tolerance: float, most_iterations: int) -> Optimum:
        """Iterate until the log-likelihood gains less than `tolerance`."""
        previous, iterations = -np.inf, 0
        while True:
            expected = markov.expected_counts(*self.hmm.inputs(params))
            converged = expected.log_likelihood - previous < tolerance
            if converged or iterations == most_iterations:
                collapsed = params.get("sigma", np.inf) <= SIGMA_FLOOR * self.spread
                collapsed_on = float((expected.smoothed * collapsed).sum())
                ordered = self.hmm.in_order(params)
                return Optimum(ordered, expected.log_likelihood, converged, iterations, collapsed_on)
            chain = {"initial": _shares(expected.smoothed[0]), "A": _shares(expected.transition_counts)}
            params = chain | self._emissions(expected.smoothed)
            previous, iterations = expected.log_likelihood, iterations + 1

    def finish(self, end: Optimum) -> Optimum:
        final = self.climb(end.params, _FINAL_TOLERANCE * len(self.hmm), _FINAL_ITERATIONS)
        return replace(final, iterations=end.iterations + final.iterations)

    def _emissions(self, smoothed: ndarray) -> Params:
        if symbols := self.hmm.spec.symbols:
            return {
                "B": _shares(np.array([np.bincount(self.hmm.values, p, len(symbols)) for p in smoothed.T]))
            }
        sizes, sums, squares = self.powers @ smoothed
        mean = sums / (sizes + _LEAST_COUNT)
        sd = np.sqrt(np.maximum(squares / (sizes + _LEAST_COUNT) - mean**2, 0))
        return {"mu": self.centre + self.spread * mean, "sigma": self.spread * np.maximum(sd, SIGMA_FLOOR)}


def _shares(counts: ndarray) -> ndarray:
    counts = counts + _LEAST_COUNT
    return counts / counts.sum(axis=-1, keepdims=True)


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
    return [em.finish(best), *others]
