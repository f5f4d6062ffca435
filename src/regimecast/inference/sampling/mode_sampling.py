"""Draws from each mode's part of the posterior: by independence Metropolis if it suits, or else by NUTS."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from regimecast.inference.sampling import metropolis
from regimecast.inference.sampling.evidence import log_integral
from regimecast.inference.sampling.log_density import LogDensity
from regimecast.inference.sampling.mode_search import Mode
from regimecast.inference.sampling.options import SamplingOptions
from regimecast.inference.sampling.partition import Part
from regimecast.inference.sampling.preconditioner import Preconditioner
from regimecast.progress import Progress, with_stage_template
from regimecast.runtime.parallel import PYTENSOR_LOCK

_START_SDS = 2.0  # R-hat needs starts that lie wider than the posterior.


class ModeDraws(NamedTuple):
    """The draws from one mode.

    Attributes:
        points: The draws in unconstrained coordinates, one chain after another.
        stats: The sampler's statistics, as (chain, draw).
        measures: The quality of the Metropolis proposals, if there were any.
        log_mass: The log of the mode's mass.
        error: The standard error of `log_mass`, or NaN if that is Laplace's approximation.
    """

    points: ndarray
    stats: dict[str, ndarray]
    measures: dict[str, float]
    log_mass: float
    error: float


def sample_modes(
    density: LogDensity,
    modes: Sequence[Mode],
    seed: int,
    sampling_options: SamplingOptions,
    progress: Progress,
) -> list[ModeDraws]:
    """Sample each of the `modes`."""
    targets = [_Target(density, mode, modes, sampling_options) for mode in modes]
    by_metropolis = {}
    if density.hmm.spec.sampler.method == "auto":
        progress("Sampling", 0, None)
        # A fit that is stored has one set of diagnostics, and so one sampler for all its modes.
        by_metropolis = _try_metropolis(targets, seed, all_or_none=sampling_options.is_thorough)

    samples = []
    for number, target in enumerate(targets):
        if number in by_metropolis:
            samples.append(by_metropolis[number])
        elif len(modes) == 1:
            samples.append(target.by_nuts(seed, progress))
        else:
            stage = with_stage_template(progress, f"{{}} mode {number + 1} of {len(modes)}")
            samples.append(target.by_nuts(seed, stage))
    return samples


def _try_metropolis(targets: Sequence["_Target"], seed: int, all_or_none: bool) -> dict[int, ModeDraws]:
    """Return the draws of the targets that Metropolis suits, by their position."""
    samplers = [target.adapt(np.random.default_rng([seed, number])) for number, target in enumerate(targets)]
    if all_or_none and not all(samplers):
        return {}
    samples = {}
    for number, sampler in enumerate(samplers):
        draws = targets[number].by_metropolis(sampler) if sampler else None
        if draws:
            samples[number] = draws
        elif all_or_none:
            return {}
    return samples


class _Target:
    """One mode's part of the posterior, over preconditioned coordinates `z`."""

    def __init__(
        self, density: LogDensity, mode: Mode, modes: Sequence[Mode], sampling_options: SamplingOptions
    ) -> None:
        self.density = density
        self.mode = mode
        self.sampling_options = sampling_options
        self.part = Part.of(mode, modes, density)
        self.preconditioner = Preconditioner.around(mode, density)
        self.needs_evidence = len(modes) > 1 or sampling_options.needs_evidence

    def log_densities(self, z: ndarray) -> ndarray:
        """Return the log-density of each row."""
        points, log_jacobians = self.preconditioner.to_points(z)
        return self.density.values(points) + log_jacobians + self.part.log_shares(points)

    def adapt(self, rng: np.random.Generator) -> metropolis.Sampler | None:
        """Fit Metropolis proposals to this target, or return None if they are too poor."""
        return metropolis.Sampler.adapted(self.log_densities, len(self.mode.point), rng)

    def by_metropolis(self, sampler: metropolis.Sampler) -> ModeDraws | None:
        """Sample by Metropolis, or return None if the proposals prove too poor."""
        sampled = sampler.sample(self.density.hmm.spec.sampler.draws)
        if sampled is None:
            return None
        measures = {"proposal_efficiency": sampled.efficiency, "proposal_k": sampled.pareto_k}
        return self._mode_draws(sampled.draws, sampled.stats, measures, sampled.log_integral, sampled.error)

    def by_nuts(self, seed: int, progress: Progress) -> ModeDraws:
        """Sample by NUTS, and estimate the mass by bridge sampling if it is needed."""
        with PYTENSOR_LOCK:  # nutpie imports ArviZ, which takes seconds.
            from regimecast.inference.sampling import nuts

        target = self.preconditioner.of(self.part.restrict(self.density.posterior))
        z, stats = nuts.sample(
            self.density.hmm, target, self._start, seed, self.sampling_options.adaptation, progress
        )
        if not self.needs_evidence:
            return self._mode_draws(z, stats, {}, math.nan, math.nan)
        estimate, error = log_integral(self.log_densities, z, stats["lp"], np.random.default_rng(seed))
        return self._mode_draws(z, stats, {}, estimate, error)

    def _start(self, chain_seed: int) -> ndarray:
        """Draw a chain's starting point."""
        z = np.random.default_rng(chain_seed).normal(0, _START_SDS, len(self.mode.point))
        least_log_share = self._log_share(np.zeros_like(z)) - 2
        while self._log_share(z) < least_log_share:
            z *= 0.8  # Another mode holds that point, and the chain could stay there.
        return z

    def _log_share(self, z: ndarray) -> float:
        points, _ = self.preconditioner.to_points(z[None])
        return self.part.log_shares(points).item()

    def _mode_draws(
        self, z: ndarray, stats: dict[str, ndarray], measures: dict[str, float], estimate: float, error: float
    ) -> ModeDraws:
        """Convert the draws, their log-density and the log-integral's `estimate` out of `z`."""
        chains, _, dimension = z.shape
        points, log_jacobians = self.preconditioner.to_points(z.reshape(-1, dimension))
        added_terms = log_jacobians + self.part.log_shares(points)
        stats["lp"] = stats["lp"] - added_terms.reshape(chains, -1)
        if self.sampling_options.is_thorough:
            log_prior, bijector_terms = self.density.log_prior(points)
            stats["log_prior"] = log_prior.reshape(chains, -1)
            log_likelihood = stats["lp"].ravel() - log_prior - bijector_terms
            stats["log_likelihood_total"] = log_likelihood.reshape(chains, -1)
        if not self.needs_evidence:
            return ModeDraws(points, stats, measures, self.mode.log_mass, math.nan)
        _, log_determinant = np.linalg.slogdet(self.mode.scales)
        return ModeDraws(points, stats, measures, estimate + log_determinant, error)
