"""Taking in new observations without sampling: each draw's filter moves on, and its weight changes.

Updates, backtests and comparisons all walk forward with this.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import ndarray

from regimecast.inference import pareto
from regimecast.markov.batches import filtered_each
from regimecast.model.hmm import Hmm, predicted
from regimecast.model.params import Params, split
from regimecast.runtime import parallel
from regimecast.runtime.allocator import reusing_memory

MAX_PARETO_K, MIN_EFFECTIVE_DRAWS = 0.7, 400
_DRAWS_A_TASK = 250


@dataclass(frozen=True, eq=False)
class Particles:
    """Draws as they were sampled, carried forward to the end of the data seen so far."""

    draws: Params
    filtered: ndarray  # (draw, regime) at the latest step
    log_weights: ndarray  # each draw's log-likelihood of the observations since sampling

    @cached_property
    def _smoothed(self) -> tuple[ndarray, float]:
        return pareto.smooth(self.log_weights)

    @property
    def weights(self) -> ndarray:
        """Pareto-smoothed, and summing to one."""
        return self._smoothed[0]

    @property
    def pareto_k(self) -> float:
        return self._smoothed[1]

    @property
    def probabilities(self) -> ndarray:
        """Of each regime at the latest step."""
        return self.weights @ self.filtered

    @property
    def effective_draws(self) -> float:
        return float(1 / np.sum(self.weights**2))

    def degeneracy(self, fewest: float = MIN_EFFECTIVE_DRAWS) -> str | None:
        """Why these weights can no longer stand in for a fresh fit, if so."""
        if not self.effective_draws >= fewest:
            return f"{self.effective_draws:.0f} effective draws are left, under {fewest:.0f}"
        return (
            f"Pareto k is {self.pareto_k:.2f}, over {MAX_PARETO_K}" if self.pareto_k > MAX_PARETO_K else None
        )

    def resample(self, size: int, rng: np.random.Generator) -> ndarray:
        """The positions of `size` equally weighted draws, by systematic resampling."""
        marks = (np.arange(size) + rng.random()) / size
        return np.searchsorted(self.weights.cumsum(), marks).clip(max=len(self.weights) - 1)


@dataclass(frozen=True, eq=False)
class Step:
    """One new observation. Arrays are by draw."""

    before: Particles
    predicted: ndarray  # (draw, regime): P(regime | earlier observations)
    log_density: ndarray  # of the observation, given the earlier ones
    after: Particles


def begin(hmm: Hmm, draws: Params) -> Particles:
    """Particles for draws that were sampled on all of `hmm`."""

    def latest(some: Params) -> ndarray:
        return np.vstack([filtered_each(*inputs)[:, -1].copy() for inputs in hmm.batches(some)])

    with reusing_memory(hmm.cells):
        filtered = np.vstack(list(parallel.each(latest, split(draws, _DRAWS_A_TASK))))
    return Particles(draws, filtered, np.zeros(len(filtered)))


def walk(particles: Particles, new: Hmm, block: int = 32) -> Iterator[Step]:
    """Step through `new`, which starts right after the particles' data. Lazy, a block of steps at a time."""
    for first in range(0, len(new), block):
        part = new[first : first + block]
        _, A, log_emission = part.inputs(particles.draws)
        initial = np.einsum("di,dij->dj", particles.filtered, part.transition_into(particles.draws, 0))
        filtered = filtered_each(initial, A, log_emission)
        priors = predicted(initial, A, filtered)
        peak = log_emission.max(axis=2, keepdims=True)
        log_densities = np.log(np.einsum("dtk,dtk->dt", priors, np.exp(log_emission - peak))) + peak[..., 0]
        for t in range(len(part)):
            after = Particles(particles.draws, filtered[:, t], particles.log_weights + log_densities[:, t])
            yield Step(particles, priors[:, t], log_densities[:, t], after)
            particles = after
