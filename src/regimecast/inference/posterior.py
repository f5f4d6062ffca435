"""The posterior at the latest observation: weighted draws, and the chains and modes behind them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy import ndarray
from scipy.special import logsumexp, softmax

from regimecast.errors import InputError
from regimecast.inference.chains import Chains
from regimecast.inference.em import Optimum
from regimecast.inference.extremes import misreading, misreads_record
from regimecast.inference.reweighting import Particles, Step, begin, walk
from regimecast.model import Hmm, Params, mean_of, take
from regimecast.progress import Progress
from regimecast.runtime import parallel
from regimecast.runtime.allocator import reusing_memory

MAX_PARETO_K = 0.7
_SURE_OF_A_RECORD = 0.99


class Effort(NamedTuple):
    resamples: int  # of the history, where it is bagged
    is_thorough: bool = False  # if not, the chains' only statistic is R-hat
    needs_evidence: bool = False  # even if there is only one mode
    adaptation: Literal["diag", "draw_diag"] = "diag"  # nutpie's. The second is slower, and bears heavy tails


class Tolerance(NamedTuple):
    """How far reweighting may stand in for a fresh fit."""

    fewest_draws: float
    rival_share: float


@dataclass(frozen=True, eq=False)
class Posterior:
    chains: Chains
    particles: Particles  # the chains' draws, weighted by their modes and by the observations since
    draws: Params  # equally weighted
    modes: Particles  # weighted by their mass. Those that were sampled come first, and the rest are rivals
    log_volumes: ndarray  # each mode's log-mass less its log-likelihood
    bagged: Particles | None = None  # equally weighted, where the model's own uncertainty is too small

    @classmethod
    def of(
        cls, hmm: Hmm, chains: Chains, modes: Params, log_volumes: ndarray, particles: Particles | None = None
    ) -> Self:
        """At the end of `hmm`. With no `particles`, the chains must have seen all of it."""
        log_masses = log_volumes + [hmm.log_likelihood(take(modes, n)) for n in range(len(log_volumes))]
        if particles is None:
            relative = (log_masses - log_masses[0])[: chains.modes].repeat(
                len(chains.draws["A"]) // chains.modes
            )
            particles = replace(begin(hmm, chains.draws), log_weights=relative, modes=chains.modes)
        return cls(
            chains, particles, chains.draws, replace(begin(hmm, modes), log_weights=log_masses), log_volumes
        )

    @property
    def reported(self) -> Particles:
        """What users' probabilities and intervals come from."""
        return self.bagged or self.particles

    @property
    def reported_draws(self) -> Params:
        return self.bagged.draws if self.bagged else self.draws

    @property
    def log_evidence(self) -> float:
        return float(logsumexp(self.modes.log_weights))

    @property
    def mode_shares(self) -> ndarray:
        shares, sampled = softmax(self.modes.log_weights), self.chains.modes
        return np.r_[shares[:sampled].sum() * self.particles.mode_shares, shares[sampled:]]

    def centre(self, hmm: Hmm, mode: int | None = None) -> Params:
        """The mean of one mode, by default the heaviest. A mean across modes could lie where no mass is."""
        particles = self.particles
        if particles.modes == 1:
            return hmm.with_initial(mean_of(self.draws))
        mode = int(particles.mode_shares.argmax()) if mode is None else mode
        weights = particles.weights * (np.arange(particles.modes) == mode).repeat(
            len(particles.weights) // particles.modes
        )
        return hmm.with_initial(
            {name: np.average(x, 0, weights + 1e-300) for name, x in particles.draws.items()}
        )

    def reported_centre(self, hmm: Hmm) -> Params:
        """Give the point to decode at: `centre`, or the bagged mean if that calls the records better."""
        exact = self.centre(hmm)
        if not self.bagged:
            return exact
        bagged = hmm.with_initial(mean_of(self.bagged.draws))
        return bagged if misreading(hmm, bagged) < misreading(hmm, exact) else exact

    def probabilities(self, hmm: Hmm) -> ndarray:
        """Of each regime at the latest step."""
        return hmm.dynamics.by_regime(self.reported.weights @ self.reported.filtered)

    def advance(self, new: Hmm) -> Iterator[tuple[Step, Self]]:
        """Each step of `new`, which starts right after the data so far, and the posterior after it."""
        # The draws' weights cannot see a rival gaining, so the modes move on too. Bagged draws stay equally
        # weighted, since it is the likelihood's certainty that they correct.
        bag = self.bagged
        bags = (
            (replace(bag, filtered=step.after.filtered) for step in walk(bag, new)) if bag else repeat(None)
        )
        for step, at_modes, bagged in zip(
            walk(self.particles, new), walk(self.modes, new), bags, strict=False
        ):
            yield step, replace(self, particles=step.after, modes=at_modes.after, bagged=bagged)

    def rewound(self, hmm: Hmm, steps: int) -> Self:
        """As it stood after the first `steps` of `hmm`, all of which it has seen."""

        def back(particles: Particles, is_weighted: bool = True) -> Particles:
            earlier = begin(hmm[:steps], particles.draws)
            gained = sum(step.log_density for step in walk(earlier, hmm[steps:])) if is_weighted else 0
            return replace(particles, filtered=earlier.filtered, log_weights=particles.log_weights - gained)

        bagged = self.bagged and back(self.bagged, is_weighted=False)
        return replace(self, particles=back(self.particles), modes=back(self.modes), bagged=bagged)

    def resampled(self, rng: np.random.Generator) -> Self:
        """With `draws` brought into line with the weights."""
        particles = self.particles
        chosen = particles.resample(len(particles.weights) // particles.modes, rng)
        return replace(self, draws=take(particles.draws, chosen))

    def refit_reason(self, earlier: "Posterior", tolerance: Tolerance) -> str | None:
        """Why this posterior, reweighted from `earlier`, can no longer stand in for a fresh fit, if so."""
        draws, k, fewest = self.particles.effective_draws, self.particles.pareto_k, tolerance.fewest_draws
        if not draws >= fewest:
            return f"the weights degenerated: {draws:.0f} effective draws are left, under {fewest:.0f}"
        if k > MAX_PARETO_K:
            return f"the weights degenerated: Pareto k is {k:.2f}, over {MAX_PARETO_K}"
        before, after = (each.mode_shares[self.chains.modes :].max(initial=0) for each in (earlier, self))
        return "a mode that was not sampled gained mass" if before < tolerance.rival_share <= after else None

    def record_reason(self, hmm: Hmm, seen: slice = slice(None)) -> str | None:
        """Say why the last of the steps `seen` calls for a refit, if it is a record that is misread.

        Bagged draws are not reweighted, so nothing else would teach them of it.
        """
        values = hmm.observations.values[seen]
        if self.bagged and misreads_record(hmm.spec, values, self.probabilities(hmm), _SURE_OF_A_RECORD):
            return "the latest value is a record that the regimes did not foresee"
        return None


def sample(
    hmm: Hmm,
    seed: int,
    effort: Effort,
    needs_bagging: Callable[[Hmm, Params], bool],
    extra_starts: Sequence[Params],
    progress: Progress,
) -> tuple[Posterior, Optimum]:
    """The posterior and the maximum-likelihood fit. `needs_bagging` is asked at the highest mode."""
    if hmm.spec.uncertainty == "bagged" and hmm.spec.is_one_way:
        raise InputError(
            'uncertainty = "bagged" shuffles the history, so it cannot serve a model whose regimes never '
            "come again once left: leave it out"
        )
    progress("Preparing the model (slow only the first time)", 0, None)
    with parallel.PYTENSOR_LOCK:  # only sampling needs these imports
        from regimecast.inference.sampling import pipeline

    with parallel.single_threaded_blas(), reusing_memory(hmm.cells):
        return pipeline.sample(hmm, seed, effort, needs_bagging, extra_starts, progress)
