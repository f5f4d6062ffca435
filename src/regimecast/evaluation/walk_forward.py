"""The posterior as it would have stood after each step: reweighted daily, and refitted when need be."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from regimecast.diagnostics.residuals import needs_bagging
from regimecast.forecast.forecaster import ignores_the_level
from regimecast.inference import Optimum, Posterior
from regimecast.inference.posterior import Effort, Tolerance, sample
from regimecast.inference.reweighting import Step
from regimecast.model import Hmm
from regimecast.model.spec import Sampler
from regimecast.progress import silent

# A history takes dozens of fits, so each is lighter than a single one. What a spec changes overrides these.
_RESAMPLES = 100
_GROWTH, _SHORTEST_GAP = 0.04, 21  # between the refits of a bagged walk
_LIGHT = Sampler(draws=250, tune=50, target_accept=0.7, starts=16, depth=5)
# A rival must lead by a margin, so that a near tie does not refit every day.
_TOLERANCE, _MAX_RHAT = Tolerance(fewest_draws=100, rival_share=0.73), 1.05


def lightened(hmm: Hmm) -> Hmm:
    settings = _LIGHT.model_dump() | hmm.spec.sampler.model_dump(exclude_defaults=True)
    return replace(hmm, spec=hmm.spec.replace(sampler=settings))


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
    before: Posterior  # at the close of the step before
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

    def refit(self, step: int, resamples: int = _RESAMPLES) -> Refit:
        seen = self.hmm[self._window_at(step)].afresh()
        return Refit(
            step, *sample(lightened(seen), self.seed_at(step), Effort(resamples), needs_bagging, (), silent)
        )

    def final(self, resamples: int = _RESAMPLES) -> Refit:
        """With all the data, whatever the window."""
        return replace(self, window=None).refit(len(self.hmm) - 1, resamples)

    def days(self, refit: Refit) -> Iterator[Day]:
        """Every step after `refit`'s own."""
        posterior, moves = refit.posterior, refit.posterior.advance(self.hmm[refit.step + 1 :])
        for step in range(refit.step + 1, len(self.hmm)):
            before, (move, posterior) = posterior, next(moves)
            if self._is_due(step, refit, posterior):
                refit = self.refit(step)
                posterior, moves = refit.posterior, refit.posterior.advance(self.hmm[step + 1 :])
            yield Day(step, move, before, posterior, refit)

    def _window_at(self, step: int) -> slice:
        return slice(max(0, step + 1 - (self.window or step + 1)), step + 1)

    def _is_due(self, step: int, latest: Refit, posterior: Posterior) -> bool:
        gap, fitted = step - latest.step, latest.posterior
        if posterior.bagged:
            # Bagged draws are not reweighted, so only a refit teaches them anything.
            if gap >= max(_GROWTH * fitted.chains.steps, _SHORTEST_GAP):
                return True
            if posterior.record_reason(self.hmm, self._window_at(step)):
                return True
            if ignores_the_level(self.hmm.spec):  # then nothing is taken from the weighted draws
                return gap >= self.longest_gap
        return gap >= self.longest_gap or bool(posterior.refit_reason(fitted, _TOLERANCE))
