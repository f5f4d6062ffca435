"""Sequential importance reweighting, which takes in new observations without sampling.

Each draw's filter moves on, and its weight changes. Updates, backtests and comparisons all use this.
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

_DRAWS_PER_TASK = 250
_CELLS_PER_TASK = 60_000
_STEPS_PER_BLOCK = 32
_NEGLIGIBLE_SHARE = 0.05  # The Pareto k of a mode with less of the mass than this is ignored.


@dataclass(frozen=True, eq=False)
class Particles:
    """A set of draws as they were sampled, carried forward to the end of the data seen so far.

    Attributes:
        draws: The parameters.
        filtered: The states' probabilities at the latest step, as (draw, state).
        log_weights: The log-mass of each draw's mode, plus its log-likelihood of the observations since.
        modes: The number of modes, each of which has an equal block of the draws.
    """

    draws: Params
    filtered: ndarray
    log_weights: ndarray
    modes: int = 1

    @cached_property
    def _smoothed(self) -> tuple[ndarray, float]:
        """Return the Pareto-smoothed weights and their Pareto k."""
        if self.modes == 1:
            return pareto.smooth(self.log_weights)
        # The differences in weight between modes are not a tail, so each mode is smoothed alone.
        shares = self.mode_shares
        weights = []
        pareto_ks = []
        for share, log_weights in zip(shares, self.log_weights.reshape(self.modes, -1), strict=True):
            within_mode, pareto_k = pareto.smooth(log_weights)
            weights.append(share * within_mode)
            pareto_ks.append(pareto_k)
        worst_k = np.max(pareto_ks, where=shares > _NEGLIGIBLE_SHARE, initial=-np.inf)
        return np.concatenate(weights), float(worst_k)

    @property
    def draws_per_mode(self) -> int:
        """Return the number of draws that each mode has."""
        return len(self.log_weights) // self.modes

    @property
    def mode_shares(self) -> ndarray:
        """Return each mode's share of the total weight."""
        weights = np.exp(self.log_weights - self.log_weights.max())
        totals = weights.reshape(self.modes, -1).sum(axis=1)
        return totals / totals.sum()

    @property
    def weights(self) -> ndarray:
        """Return the Pareto-smoothed weights, which sum to one."""
        return self._smoothed[0]

    @property
    def pareto_k(self) -> float:
        """Return the shape of the weights' tail, in the worst of the modes that matter."""
        return self._smoothed[1]

    @property
    def effective_draws(self) -> float:
        """Return Kish's effective sample size of the weights."""
        return float(1 / np.sum(self.weights**2))

    def resample(self, size: int, rng: np.random.Generator) -> ndarray:
        """Choose the positions of `size` equally weighted draws by systematic resampling, in random order."""
        levels = (np.arange(size) + rng.random()) / size
        positions = np.searchsorted(self.weights.cumsum(), levels)
        return rng.permutation(positions.clip(max=len(self.weights) - 1))


@dataclass(frozen=True, eq=False)
class Step:
    """The effect of one new observation on the particles.

    Attributes:
        before: The particles before the observation.
        predicted: The states' probabilities given the earlier observations, as (draw, state).
        log_density: Each draw's log-density of the observation, given the earlier ones.
        after: The particles after the observation.
        uncapped_log_density: The same as `log_density`, but at the real value of a capped observation.
    """

    before: Particles
    predicted: ndarray
    log_density: ndarray
    after: Particles
    uncapped_log_density: ndarray

    @property
    def log_score(self) -> float:
        """Return the log-density that the forecast made one step earlier gave to this observation."""
        peak = self.uncapped_log_density.max()
        relative_densities = np.exp(self.uncapped_log_density - peak)
        return float(peak + np.log(self.before.weights @ relative_densities))


def begin(hmm: Hmm, draws: Params) -> Particles:
    """Make equally weighted particles from draws that were sampled on all of `hmm`."""
    with reusing_memory(hmm.cells):
        batches = parallel.each(partial(latest_filtered, hmm), split(draws, _DRAWS_PER_TASK))
        filtered = np.vstack(list(batches))
    return Particles(draws, filtered, np.zeros(len(filtered)))


def pointwise(hmm: Hmm, draws: Params, in_full: bool = False) -> Iterator[ndarray]:
    """Yield the log-density of each step given those before it, as (draw, time), in batches of draws.

    `in_full` scores a capped step at its real value.
    """

    def score_batch(batch: Params) -> ndarray:
        priors, log_densities, _ = _filter(*hmm.inputs(batch))
        if in_full:
            return _uncapped_log_densities(hmm, batch, priors, log_densities)
        return log_densities

    batch_size = 1 + _CELLS_PER_TASK // hmm.cells
    return parallel.each(score_batch, split(draws, batch_size))


def walk(particles: Particles, new: Hmm) -> Iterator[Step]:
    """Step through `new`, which starts right after the particles' data, computing a block at a time."""
    draws = particles.draws
    for first in range(0, len(new), _STEPS_PER_BLOCK):
        block = new[first : first + _STEPS_PER_BLOCK]
        _, A, log_emission = block.inputs(draws)
        initial = np.einsum("di,dij->dj", particles.filtered, block.transition_into(draws, 0))
        priors, log_densities, filtered = _filter(initial, A, log_emission)
        uncapped = _uncapped_log_densities(block, draws, priors, log_densities)
        for t in range(len(block)):
            log_weights = particles.log_weights + log_densities[:, t]
            after = Particles(draws, filtered[:, t], log_weights, particles.modes)
            yield Step(particles, priors[:, t], log_densities[:, t], after, uncapped[:, t])
            particles = after


def _filter(initial: ndarray, A: ndarray, log_emission: ndarray) -> tuple[ndarray, ndarray, ndarray]:
    """Return the predicted probabilities, the log-density and the filtered ones, by draw and step."""
    filtered = filtered_each(initial, A, log_emission)
    priors = predicted(initial, A, filtered)
    peak = log_emission.max(axis=2, keepdims=True)
    relative_density = np.einsum("dtk,dtk->dt", priors, np.exp(log_emission - peak))
    log_densities = np.log(relative_density + 1e-300) + peak[..., 0]
    return priors, log_densities, filtered


def _uncapped_log_densities(hmm: Hmm, draws: Params, priors: ndarray, log_densities: ndarray) -> ndarray:
    """Return the `log_densities`, with those of capped steps taken at the values that really came."""
    for step, uncapped_step in hmm.steps_in_full():
        _, _, log_emission = uncapped_step.inputs(draws)
        log_densities = log_densities.copy()
        log_densities[:, step] = logsumexp(log_emission[:, 0], axis=1, b=priors[:, step])
    return log_densities
