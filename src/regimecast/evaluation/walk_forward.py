"""The posterior as it would have stood after each step: reweighted daily, and refitted when need be."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from regimecast.inference import Optimum, Posterior
from regimecast.inference.posterior import Tolerance, sample
from regimecast.inference.reweighting import Step
from regimecast.model import Hmm
from regimecast.model.spec import Sampler
from regimecast.progress import silent

# A history takes dozens of fits, so each is lighter than a single one. A spec's own settings override these.
_LIGHT = Sampler(draws=250, tune=50, target_accept=0.7, starts=16, depth=5)
# A rival must lead by a margin, so that a near tie does not refit every day.
_TOLERANCE, _MAX_RHAT = Tolerance(fewest_draws=100, rival_share=0.73), 1.05


@dataclass(frozen=True, eq=False)
class Refit:
    step: int  # the last that it saw
    posterior: Posterior
    best: Optimum

    @property
    def converged(self) -> bool:
        return bool((self.posterior.chains.statistics["r_hat"] <= _MAX_RHAT).all())


@dataclass(frozen=True, eq=False)
class Day:
    step: int
    move: Step  # from the step before, by reweighting
    posterior: Posterior  # at this step's close, after any refit
    refit: Refit  # the latest


@dataclass(frozen=True, eq=False)
class WalkForward:
    """`hmm` holds all the data, but its spec was settled on the data before the walk."""

    hmm: Hmm
    seed: int
    window: int | None = None  # how many steps a refit looks back; None for all
    longest_gap: float = np.inf  # between refits

    def seed_at(self, step: int) -> int:
        date = zlib.crc32(str(self.hmm.observations.index[step]).encode())
        return int(np.random.default_rng([self.seed, date]).integers(2**62))

    def refit(self, step: int) -> Refit:
        seen = self.hmm[max(0, step + 1 - (self.window or step + 1)) : step + 1]
        settings = _LIGHT.model_dump() | seen.spec.sampler.model_dump(exclude_defaults=True)
        light = replace(seen, spec=seen.spec.replace(sampler=settings))
        return Refit(step, *sample(light, self.seed_at(step), (), silent, is_thorough=False))

    def days(self, refit: Refit) -> Iterator[Day]:
        """Every step after `refit`'s own."""
        moves = refit.posterior.advance(self.hmm[refit.step + 1 :])
        for step in range(refit.step + 1, len(self.hmm)):
            move, posterior = next(moves)
            if step - refit.step >= self.longest_gap or posterior.refit_reason(refit.posterior, _TOLERANCE):
                refit = self.refit(step)
                posterior, moves = refit.posterior, refit.posterior.advance(self.hmm[step + 1 :])
            yield Day(step, move, posterior, refit)
