"""The posterior at the latest observation: weighted draws, and the chains and modes behind them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy import ndarray
from scipy.special import softmax

from regimecast.inference.chains import Chains, chain_statistics
from regimecast.inference.em import Optimum
from regimecast.inference.reweighting import Particles, Step, begin, walk
from regimecast.model import Hmm, Params, stack, take
from regimecast.progress import Progress
from regimecast.runtime import parallel
from regimecast.runtime.allocator import reusing_memory

MAX_PARETO_K = 0.7


class Tolerance(NamedTuple):
    """How far reweighting may stand in for a fresh fit."""

    fewest_draws: float
    rival_share: float


@dataclass(frozen=True, eq=False)
class Posterior:
    chains: Chains
    particles: Particles  # the chains' draws, weighted by the observations since
    draws: Params  # equally weighted, for decoding
    modes: Particles  # weighted by their Laplace mass. The chains started at the first
    log_volumes: ndarray  # each mode's log-mass less its log-likelihood

    @classmethod
    def of(
        cls, hmm: Hmm, chains: Chains, modes: Params, log_volumes: ndarray, particles: Particles | None
    ) -> Self:
        """At the end of `hmm`. With no `particles`, the chains must have seen all of it."""
        log_masses = log_volumes + [hmm.log_likelihood(take(modes, n)) for n in range(len(log_volumes))]
        weighted = replace(begin(hmm, modes), log_weights=log_masses)
        return cls(chains, particles or begin(hmm, chains.draws), chains.draws, weighted, log_volumes)

    @property
    def mode_shares(self) -> ndarray:
        return softmax(self.modes.log_weights)

    def probabilities(self, hmm: Hmm) -> ndarray:
        """Of each regime at the latest step."""
        return hmm.dynamics.by_regime(self.particles.weights @ self.particles.filtered)

    def advance(self, new: Hmm) -> Iterator[tuple[Step, Self]]:
        """Each step of `new`, which starts right after the data so far, and the posterior after it."""
        # The draws' weights cannot see another mode gaining on the sampled one, so the modes move on too.
        for step, at_modes in zip(walk(self.particles, new), walk(self.modes, new), strict=True):
            yield step, replace(self, particles=step.after, modes=at_modes.after)

    def resampled(self, rng: np.random.Generator) -> Self:
        """With `draws` brought into line with the weights."""
        particles = self.particles
        return replace(self, draws=take(particles.draws, particles.resample(len(particles.weights), rng)))

    def refit_reason(self, earlier: "Posterior", tolerance: Tolerance) -> str | None:
        """Why this posterior, reweighted from `earlier`, can no longer stand in for a fresh fit, if so."""
        draws, k, fewest = self.particles.effective_draws, self.particles.pareto_k, tolerance.fewest_draws
        if not draws >= fewest:
            return f"the weights degenerated: {draws:.0f} effective draws are left, under {fewest:.0f}"
        if k > MAX_PARETO_K:
            return f"the weights degenerated: Pareto k is {k:.2f}, over {MAX_PARETO_K}"
        before, after = (each.mode_shares[1:].max(initial=0) for each in (earlier, self))
        return (
            "a rival optimum gained on the sampled one" if before < tolerance.rival_share <= after else None
        )


def sample(
    hmm: Hmm, seed: int, extra_starts: Sequence[Params], progress: Progress, is_thorough: bool = True
) -> tuple[Posterior, Optimum]:
    """One search and one run of the chains. Unless `is_thorough`, their only statistic is R-hat."""
    progress("Preparing the model (slow only the first time)", 0, None)
    with parallel.PYTENSOR_LOCK:  # PyMC takes seconds to import, and only sampling needs it
        from regimecast.inference import mode_search, nuts

    with parallel.single_threaded_blas(), reusing_memory(hmm.cells):
        modes, best = mode_search.search(hmm, seed, extra_starts, progress)
        draws, stats, seconds = nuts.sample(hmm, modes[0], seed, progress, splits_logp=is_thorough)
    chains = Chains(draws, stats, *chain_statistics(draws, stats, hmm.spec), len(hmm), seconds)
    log_volumes = np.array([mode.log_mass - hmm.log_likelihood(mode.params) for mode in modes])
    return Posterior.of(hmm, chains, stack([mode.params for mode in modes]), log_volumes, None), best
