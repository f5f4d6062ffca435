"""Baum-Welch: maximum likelihood by expectation and maximisation, from many starts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regimecast.inference.starts import guess
from regimecast.model import Hmm, Params
from regimecast.model.emissions.base import shares
from regimecast.model.regressors import Terms
from regimecast.progress import Progress, silent
from regimecast.runtime import parallel

_SEARCH_TOLERANCE, _FINAL_TOLERANCE = 1e-8, 1e-11  # gain in log-likelihood an iteration, per observation
_SEARCH_ITERATIONS, _FINAL_ITERATIONS = 500, 3000
# Until an iteration gains less than this, a leap could carry a start to another optimum than its own.
_SETTLED, _LONGEST_LEAP = 1.0, 30


@dataclass(frozen=True, eq=False)
class Optimum:
    """A maximum of the likelihood."""

    params: Params
    log_likelihood: float
    converged: bool  # False if the cap on iterations stopped it
    iterations: int
    collapsed_on: float = 0.0  # how many observations lie in regimes that have shrunk onto one value


class BaumWelch:
    def __init__(self, hmm: Hmm) -> None:
        assert hmm.emission.em_step
        self.hmm, self.step = hmm, hmm.emission.em_step(hmm)
        parameters = hmm.spec.parameters.items()
        self.supports = {name: each.prior.support for name, each in parameters if not each.is_correlation}

    def iterate(self, params: Params, tolerance: float, most_iterations: int) -> Optimum:
        """Iterate until the log-likelihood gains less than `tolerance`."""
        previous, iterations, earlier = -np.inf, 0, None
        while True:
            log_likelihood, improved, collapsed_on = self.step(params)
            converged = log_likelihood - previous < tolerance
            if converged or iterations == most_iterations:
                return Optimum(self.hmm.in_order(params), log_likelihood, converged, iterations, collapsed_on)
            if earlier and log_likelihood - previous < _SETTLED and iterations + 1 < most_iterations:
                leap, earlier = self.step(self._extrapolated(earlier, params, improved)), None
                iterations += 1
                if leap.log_likelihood >= log_likelihood and leap.collapsed_on == collapsed_on:
                    log_likelihood, improved, _ = leap
            else:
                earlier = params
            params, previous, iterations = improved, log_likelihood, iterations + 1

    def _extrapolated(self, *three: Params) -> Params:
        """Further along the path of three iterates, by Varadhan and Roland's SQUAREM."""
        a, b, c = (each["A"].ravel() for each in three)  # which has no units
        pace, bend = b - a, a - 2 * b + c
        length = min(max(math.sqrt(pace @ pace / (bend @ bend + 1e-300)), 1), _LONGEST_LEAP)
        weights, found = ((length - 1) ** 2, 2 * length * (1 - length), length**2), dict(three[-1])
        for name, support in self.supports.items():
            further = np.array([each[name] for each in three]).T.dot(weights).T.copy()
            further = further if support == "real" else np.maximum(further, found[name] / 2)
            found[name] = shares(further) if support == "simplex" else further
        return found

    def finish(self, end: Optimum) -> Optimum:
        final = self.iterate(end.params, _FINAL_TOLERANCE * len(self.hmm), _FINAL_ITERATIONS)
        return replace(final, iterations=end.iterations + final.iterations)


def search(
    hmm: Hmm, seed: int, extra_starts: Sequence[Params] = (), progress: Progress = silent
) -> list[Optimum]:
    """Where each start ends, best first.

    A collapsed regime's likelihood has no bound, so such ends come last however high they score.
    """
    em = BaumWelch(hmm)

    def run_from(start: int | Params) -> Optimum:
        params = guess(hmm, start, seed) if isinstance(start, int) else start
        return em.iterate(params, _SEARCH_TOLERANCE * len(hmm), _SEARCH_ITERATIONS)

    starts: list[int | Params] = [*range(hmm.spec.sampler.starts), *extra_starts]
    ends = parallel.each(run_from, starts, progress, "Searching for optima")
    best, *others = sorted(ends, key=lambda end: (end.collapsed_on > 0, -end.log_likelihood))
    return [em.finish(best), *others]


def gaussian_likeness(hmm: Hmm) -> Hmm:
    """The nearest joint model that EM can fit."""
    shared = ("sigma", "corr") if hmm.spec.covariance == "shared" else ()
    plain = {"noise": "normal", "mean": Terms(), "transitions": Terms(), "shared": shared}
    return replace(
        hmm, spec=hmm.spec.model_copy(update=plain), data={name: hmm.data[name] for name in ("y", "seen")}
    )
