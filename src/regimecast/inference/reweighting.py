"""Taking in new observations without sampling: each draw's filter moves on, and its weight changes.

Updates, backtests and comparisons all walk forward with this.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy import ndarray
from scipy.special import logsumexp

from regimecast.inference import pareto
from regimecast.inference.blocks import latest_filtered
from regimecast.markov.batches import filtered_each
from regimecast.model import Hmm, Params, predicted, split
from regimecast.runtime import parallel
from regimecast.runtime.allocator import reusing_memory

_DRAWS_A_TASK, _CELLS_A_TASK = 250, 60_000
_BLOCK = 32  # steps
_NEGLIGIBLE = 0.05  # of the posterior's mass


@dataclass(frozen=True, eq=False)
class Particles:
    """Draws as they were sampled, carried forward to the end of the data seen so far."""

    draws: Params
    filtered: ndarray  # (draw, state) at the latest step
    log_weights: ndarray  # the log-mass of each draw's mode, and its log-likelihood of the observations since
    modes: int = 1  # each has an equal block of the draws

    @cached_property
    def _smoothed(self) -> tuple[ndarray, float]:
        if self.modes == 1:
            return pareto.smooth(self.log_weights)
        # Steps in weight between modes are no tail, so each is smoothed alone.
        weights, ks = zip(*map(pareto.smooth, self.log_weights.reshape(self.modes, -1)), strict=True)
        shares = self.mode_shares
        return (shares[:, None] * weights).ravel(), float(
            np.max(ks, where=shares > _NEGLIGIBLE, initial=-np.inf)
        )

    @property
    def mode_shares(self) -> ndarray:
        totals = np.exp(self.log_weights - self.log_weights.max()).reshape(self.modes, -1).sum(axis=1)
        return totals / totals.sum()

    @property
    def weights(self) -> ndarray:
        """Pareto-smoothed, and summing to one."""
        return self._smoothed[0]

    @property
    def pareto_k(self) -> float:
        return self._smoothed[1]

    @property
    def effective_draws(self) -> float:
        return float(1 / np.sum(self.weights**2))

    def resample(self, size: int, rng: np.random.Generator) -> ndarray:
        """The positions of `size` equally weighted draws, by systematic resampling, in random order."""
        marks = (np.arange(size) + rng.random()) / size
        return rng.permutation(np.searchsorted(self.weights.cumsum(), marks).clip(max=len(self.weights) - 1))


@dataclass(frozen=True, eq=False)
class Step:
    """One new observation. Arrays are by draw."""

    before: Particles
    predicted: ndarray  # (draw, state): P(state | earlier observations)
    log_density: ndarray  # of the observation, given the earlier ones
    after: Particles
    log_density_in_full: ndarray  # the same as `log_density`, unless the observation was capped

    @property
    def log_score(self) -> float:
        """The log-density that the forecast made one step earlier gave to this observation."""
        peak = self.log_density_in_full.max()
        return float(peak + np.log(self.before.weights @ np.exp(self.log_density_in_full - peak)))


def begin(hmm: Hmm, draws: Params) -> Particles:
    """Particles for draws that were sampled on all of `hmm`."""
    with reusing_memory(hmm.cells):
        filtered = np.vstack(list(parallel.each(partial(latest_filtered, hmm), split(draws, _DRAWS_A_TASK))))
    return Particles(draws, filtered, np.zeros(len(filtered)))


def one_step(initial: ndarray, A: ndarray, log_emission: ndarray) -> tuple[ndarray, ndarray, ndarray]:
    """By draw and step: the states' probabilities before it, its log-density, and those after it."""
    filtered = filtered_each(initial, A, log_emission)
    priors, peak = predicted(initial, A, filtered), log_emission.max(axis=2, keepdims=True)
    density = np.einsum("dtk,dtk->dt", priors, np.exp(log_emission - peak))
    return priors, np.log(density + 1e-300) + peak[..., 0], filtered


def _in_full(hmm: Hmm, draws: Params, priors: ndarray, log_densities: ndarray) -> ndarray:
    """The `log_densities` of `one_step`, with those of capped steps taken at the values that really came."""
    for step, alone in hmm.steps_in_full():
        log_densities = log_densities.copy()
        log_densities[:, step] = logsumexp(alone.inputs(draws)[2][:, 0], axis=1, b=priors[:, step])
    return log_densities


def pointwise(hmm: Hmm, draws: Params, in_full: bool = False) -> Iterator[ndarray]:
    """The log-density of each step given those before it, as (draw, time), for some draws at a time.

    `in_full` scores a capped step at its real value.
    """

    def of(some: Params) -> ndarray:
        priors, log_densities, _ = one_step(*hmm.inputs(some))
        return _in_full(hmm, some, priors, log_densities) if in_full else log_densities

    return parallel.each(of, split(draws, 1 + _CELLS_A_TASK // hmm.cells))


def walk(particles: Particles, new: Hmm) -> Iterator[Step]:
    """Step through `new`, which starts right after the particles' data. Lazy, a block of steps at a time."""
    for first in range(0, len(new), _BLOCK):
        part = new[first : first + _BLOCK]
        _, A, log_emission = part.inputs(particles.draws)
        initial = np.einsum("di,dij->dj", particles.filtered, part.transition_into(particles.draws, 0))
        priors, log_densities, filtered = one_step(initial, A, log_emission)
        in_full = _in_full(part, particles.draws, priors, log_densities)
        for t in range(len(part)):
            after = Particles(
                particles.draws, filtered[:, t], particles.log_weights + log_densities[:, t], particles.modes
            )
            yield Step(particles, priors[:, t], log_densities[:, t], after, in_full[:, t])
            particles = after
