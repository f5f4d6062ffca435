"""Baum-Welch: maximum likelihood by expectation and maximisation, from many starts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regimecast.inference.starts import guess
from regimecast.model import Hmm, Params
from regimecast.model.emissions.em_steps import shares
from regimecast.model.settings.terms import Terms
from regimecast.progress import Progress, silent
from regimecast.runtime import parallel

# A tolerance is an iteration's gain in log-likelihood, per observation.
_SEARCH_TOLERANCE = 1e-8
_FINAL_TOLERANCE = 1e-11
_SEARCH_ITERATIONS = 500
_FINAL_ITERATIONS = 3000

# Until an iteration gains less than this, extrapolating could carry a start to another optimum than its own.
_GAIN_TO_EXTRAPOLATE = 1.0
_LONGEST_EXTRAPOLATION = 30


@dataclass(frozen=True, eq=False)
class Optimum:
    """A maximum of the likelihood.

    Attributes:
        params: The parameters at the maximum.
        log_likelihood: The log-likelihood there.
        converged: False if the limit on iterations stopped the search.
        iterations: The number of iterations that the search took.
        collapsed_on: The number of observations in regimes that have shrunk onto one value.
    """

    params: Params
    log_likelihood: float
    converged: bool
    iterations: int
    collapsed_on: float = 0.0


def best_first(optimum: Optimum) -> tuple[bool, float]:
    """Return a key that sorts optima from best to worst.

    A collapsed regime's likelihood has no bound, so such optima come last however high they score.
    """
    return optimum.collapsed_on > 0, -optimum.log_likelihood


class BaumWelch:
    """The EM algorithm for one model, accelerated by Varadhan and Roland's SQUAREM."""

    def __init__(self, hmm: Hmm) -> None:
        self.hmm = hmm
        self.step = hmm.emission.em_step(hmm)
        self.supports = {
            name: parameter.prior.support
            for name, parameter in hmm.model.parameters.items()
            if not parameter.is_correlation
        }

    def iterate(self, params: Params, tolerance: float, most_iterations: int) -> Optimum:
        """Iterate until the log-likelihood gains less than `tolerance`."""
        previous_log_likelihood = -np.inf
        previous_params = None
        iterations = 0
        while True:
            log_likelihood, improved, collapsed_on = self.step(params)
            gain = log_likelihood - previous_log_likelihood
            converged = gain < tolerance
            if converged or iterations == most_iterations:
                return Optimum(self.hmm.in_order(params), log_likelihood, converged, iterations, collapsed_on)
            if previous_params and gain < _GAIN_TO_EXTRAPOLATE and iterations + 1 < most_iterations:
                trial = self.step(self._extrapolate(previous_params, params, improved))
                previous_params = None
                iterations += 1
                if trial.log_likelihood >= log_likelihood and trial.collapsed_on == collapsed_on:
                    log_likelihood, improved, _ = trial
            else:
                previous_params = params
            params = improved
            previous_log_likelihood = log_likelihood
            iterations += 1

    def finish(self, rough: Optimum) -> Optimum:
        """Refine an optimum to the final tolerance."""
        final = self.iterate(rough.params, _FINAL_TOLERANCE * len(self.hmm), _FINAL_ITERATIONS)
        return replace(final, iterations=rough.iterations + final.iterations)

    def _extrapolate(self, first: Params, second: Params, third: Params) -> Params:
        """Continue along the path of three successive iterates."""
        # The transition matrix sets the step length, because it has no units.
        velocity = (second["A"] - first["A"]).ravel()
        acceleration = (first["A"] - 2 * second["A"] + third["A"]).ravel()
        length = math.sqrt(velocity @ velocity / (acceleration @ acceleration + 1e-300))
        length = min(max(length, 1), _LONGEST_EXTRAPOLATION)
        weights = ((length - 1) ** 2, 2 * length * (1 - length), length**2)

        extrapolated = dict(third)
        for name, support in self.supports.items():
            iterates = np.array([first[name], second[name], third[name]])
            values = iterates.T.dot(weights).T.copy()
            if support != "real":
                values = np.maximum(values, third[name] / 2)
            if support == "simplex":
                values = shares(values)
            extrapolated[name] = values
        return extrapolated


def search(
    hmm: Hmm, seed: int, extra_starts: Sequence[Params] = (), progress: Progress = silent
) -> list[Optimum]:
    """Run EM from every start, and return where each ends, best first."""
    em = BaumWelch(hmm)

    def run_from(start: int | Params) -> Optimum:
        params = guess(hmm, start, seed) if isinstance(start, int) else start
        return em.iterate(params, _SEARCH_TOLERANCE * len(hmm), _SEARCH_ITERATIONS)

    starts: list[int | Params] = [*range(hmm.spec.sampler.starts), *extra_starts]
    optima = parallel.each(run_from, starts, progress, "Searching for optima")
    best, *others = sorted(optima, key=best_first)
    return [em.finish(best), *others]


def gaussian_approximation(hmm: Hmm) -> Hmm:
    """Return the nearest joint model that EM can fit, which is Gaussian and has no regressions."""
    shared = ("sigma", "corr") if hmm.spec.covariance == "shared" else ()
    changes = {
        "noise": "normal",
        "mean": Terms(),
        "transitions": Terms(),
        "shared": shared,
        "variance": "constant",
        "rounding": False,
    }
    data = {name: hmm.data[name] for name in ("y", "seen")}
    return replace(hmm.with_settings(**changes), data=data)
