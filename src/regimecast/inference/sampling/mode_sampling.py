"""Draws from each mode's part of the posterior: by independence Metropolis if it suits, or else by NUTS."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from regimecast.inference.posterior import Effort
from regimecast.inference.sampling import metropolis
from regimecast.inference.sampling.evidence import log_integral
from regimecast.inference.sampling.log_density import LogDensity
from regimecast.inference.sampling.mode_search import Mode
from regimecast.inference.sampling.partition import Part
from regimecast.inference.sampling.preconditioner import Preconditioner
from regimecast.progress import Progress, renamed
from regimecast.runtime.parallel import PYTENSOR_LOCK

_SCATTER = 2.0  # in posterior sds: R-hat needs starts that lie wider than the posterior


class ModeDraws(NamedTuple):
    points: ndarray  # one chain after another
    stats: dict[str, ndarray]
    measures: dict[str, float]  # of the proposals, if there were any
    log_mass: float
    error: float  # of that; NaN if it is Laplace's


def sample_modes(
    density: LogDensity, modes: Sequence[Mode], seed: int, effort: Effort, progress: Progress
) -> list[ModeDraws]:
    targets = [_Target(density, mode, modes, effort) for mode in modes]
    found: list[ModeDraws | None] = [None] * len(modes)
    if density.hmm.spec.sampler.method == "auto":
        progress("Sampling", 0, None)
        samplers = [target.adapt(np.random.default_rng([seed, n])) for n, target in enumerate(targets)]
        # A fit that is stored has one set of diagnostics, and so one sampler for all its modes.
        if all(samplers) or not effort.is_thorough:
            found = list(map(_Target.by_metropolis, targets, samplers))
        if effort.is_thorough and not all(found):
            found = [None] * len(modes)
    stages = [renamed(progress, f"{{}} mode {n + 1} of {len(modes)}") for n in range(len(modes))]
    return [
        draws or target.by_nuts(seed, stage if len(modes) > 1 else progress)
        for draws, target, stage in zip(found, targets, stages, strict=True)
    ]


class _Target:
    """One mode's part, over preconditioned coordinates."""

    def __init__(self, density: LogDensity, mode: Mode, modes: Sequence[Mode], effort: Effort) -> None:
        self.density, self.mode, self.effort = density, mode, effort
        self.part, self.preconditioner = Part.of(mode, modes, density), Preconditioner.around(mode, density)
        self.needs_evidence = len(modes) > 1 or effort.needs_evidence

    def values(self, z: ndarray) -> ndarray:
        points, log_jacobians = self.preconditioner.to_points(z)
        return self.density.values(points) + log_jacobians + self.part.log_shares(points)

    def adapt(self, rng: np.random.Generator) -> metropolis.Sampler | None:
        return metropolis.Sampler.adapted(self.values, len(self.mode.point), rng)

    def by_metropolis(self, sampler: metropolis.Sampler | None) -> ModeDraws | None:
        if not sampler or not (found := sampler.sample(self.density.hmm.spec.sampler.draws)):
            return None
        measures = {"proposal_efficiency": found.efficiency, "proposal_k": found.pareto_k}
        return self._draws(found.draws, found.stats, measures, found.log_integral, found.error)

    def by_nuts(self, seed: int, progress: Progress) -> ModeDraws:
        with PYTENSOR_LOCK:  # nutpie imports ArviZ, which takes seconds
            from regimecast.inference.sampling import nuts

        target = self.preconditioner.of(self.part.restrict(self.density.posterior))
        z, stats = nuts.sample(self.density.hmm, target, self._start, seed, self.effort.adaptation, progress)
        if not self.needs_evidence:
            return self._draws(z, stats, {}, math.nan, math.nan)
        return self._draws(
            z, stats, {}, *log_integral(self.values, z, stats["lp"], np.random.default_rng(seed))
        )

    def _start(self, chain_seed: int) -> ndarray:
        def log_share(z: ndarray) -> float:
            return self.part.log_shares(self.preconditioner.to_points(z[None])[0]).item()

        z = np.random.default_rng(chain_seed).normal(0, _SCATTER, len(self.mode.point))
        least = log_share(0 * z) - 2
        while log_share(z) < least:
            z *= 0.8  # another mode holds that point, and the chain could stay there
        return z

    def _draws(
        self, z: ndarray, stats: dict[str, ndarray], measures: dict[str, float], integral: float, error: float
    ) -> ModeDraws:
        points, log_stretch = self.preconditioner.to_points(z.reshape(-1, z.shape[-1]))
        stats["lp"] = stats["lp"] - (log_stretch + self.part.log_shares(points)).reshape(len(z), -1)
        if self.effort.is_thorough:
            log_prior, log_jacobian = (x.reshape(len(z), -1) for x in self.density.log_prior(points))
            stats |= {"log_prior": log_prior, "log_likelihood_total": stats["lp"] - log_prior - log_jacobian}
        if not self.needs_evidence:
            return ModeDraws(points, stats, measures, self.mode.log_mass, math.nan)
        return ModeDraws(points, stats, measures, integral + np.linalg.slogdet(self.mode.scales)[1], error)
