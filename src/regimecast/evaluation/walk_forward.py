"""The posterior as it would have stood after each step: reweighted daily, and refitted when need be."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from regimecast import fitting, markov
from regimecast.inference import reweighting
from regimecast.inference.chains import varying_draws
from regimecast.inference.em import Optimum
from regimecast.inference.reweighting import Particles, Step
from regimecast.inference.run import Modes
from regimecast.model.hmm import Hmm
from regimecast.model.params import take
from regimecast.model.problem import Problem
from regimecast.model.spec import Sampler
from regimecast.progress import silent

# A history takes dozens of fits, so each is lighter than a single one. A spec's own settings override these.
_LIGHT = Sampler(draws=250, tune=50, target_accept=0.7, starts=16, depth=5)
_FEWEST_EFFECTIVE_DRAWS, _MAX_RHAT = 100, 1.05


@dataclass(frozen=True, eq=False)
class Refit:
    step: int  # the last that it saw
    particles: Particles
    modes: Modes
    best: Optimum
    converged: bool


@dataclass(frozen=True, eq=False)
class Day:
    step: int
    move: Step  # from the step before, by reweighting
    particles: Particles  # at this step's close, after any refit
    refit: Refit  # the latest

    @property
    def log_score(self) -> float:
        """The log-density that the forecast made one step earlier gave to this observation."""
        peak = self.move.log_density.max()
        return float(peak + np.log(self.move.before.weights @ np.exp(self.move.log_density - peak)))


@dataclass(frozen=True, eq=False)
class Walker:
    """`problem` holds all the data, and a spec that was settled on those before the walk."""

    problem: Problem
    seed: int
    window: int | None = None  # how many steps a refit looks back; None for all
    longest_gap: float = np.inf  # between refits

    def seed_at(self, step: int) -> int:
        date = zlib.crc32(str(self.problem.modelled.index[step]).encode())
        return int(np.random.default_rng([self.seed, date]).integers(2**62))

    def refit(self, step: int) -> Refit:
        seen = self._seen(step)
        settings = _LIGHT.model_dump() | seen.spec.sampler.model_dump(exclude_defaults=True)
        light = replace(seen, spec=seen.spec.replace(sampler=settings))
        chains, modes, best = fitting.sample(light, self.seed_at(step), (), silent, splits_logp=False)

        from arviz_stats.base import array_stats  # slow to import

        converged = bool((array_stats.rhat(varying_draws(chains, seen.spec)[1]) <= _MAX_RHAT).all())
        return Refit(step, reweighting.begin(seen, chains.draws), modes, best, converged)

    def days(self, refit: Refit) -> Iterator[Day]:
        """Every step after `refit`'s own."""
        while True:
            ahead = self.problem.hmm[refit.step + 1 :]
            moves = zip(
                reweighting.walk(refit.particles, ahead), self._rival_leads(refit, ahead), strict=True
            )
            for step, (move, is_overtaken) in enumerate(moves, start=refit.step + 1):
                is_due = is_overtaken or step - refit.step >= self.longest_gap
                if is_due or move.after.degeneracy(_FEWEST_EFFECTIVE_DRAWS):
                    refit = self.refit(step)
                    yield Day(step, move, refit.particles, refit)
                    break
                yield Day(step, move, move.after, refit)
            else:
                return

    def _seen(self, step: int) -> Hmm:
        return self.problem.hmm[max(0, step + 1 - (self.window or step + 1)) : step + 1]

    def _rival_leads(self, refit: Refit, ahead: Hmm) -> Iterator[bool]:
        """Weights cannot see another mode gaining on the sampled one, so the modes are followed too."""
        seen, modes = self._seen(refit.step), refit.modes
        scores = [
            markov.log_likelihood(*seen.inputs(take(modes.params, n))) for n in range(len(modes.log_volume))
        ]
        log_mass: ndarray = scores + modes.log_volume
        for move in reweighting.walk(reweighting.begin(seen, modes.params), ahead):
            now = log_mass + move.after.log_weights
            yield bool(now.max() - now[0] > 1)  # a margin, so that a near tie does not refit every day
