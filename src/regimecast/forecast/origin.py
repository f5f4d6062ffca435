"""Simulated futures from one moment, with parameter uncertainty: the stuff of forecasts and their scores."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy import ndarray

from regimecast.inference import Particles, Run
from regimecast.markov.batches import filtered_each
from regimecast.model import Hmm, Params, take
from regimecast.model.regressors import design_builder, running_totals
from regimecast.model.simulation import Paths, Start, continue_paths, next_step

_NEGLIGIBLE = 1e-12


@dataclass(frozen=True, eq=False)
class Origin:
    """A model as it stands after `step`, with the exogenous terms of the steps ahead."""

    hmm: Hmm
    particles: Particles
    step: int
    exogenous: dict[str, ndarray]
    starts: ndarray | None = None  # which of them begin a sequence

    @classmethod
    def latest(cls, run: Run, steps: int) -> Self:
        ahead = run.problem.ahead(steps)
        return cls(run.hmm, run.posterior.reported, len(run.hmm) - 1, ahead.terms, ahead.starts)

    def starting_in(self, regime: int) -> Self:
        """As if that regime were known to hold now."""
        chances = (self.particles.filtered + 1e-300) * (self.hmm.dynamics.regime_of_state == regime)
        return replace(
            self, particles=replace(self.particles, filtered=chances / chances.sum(axis=1, keepdims=True))
        )

    def thinned(self, size: int, rng: np.random.Generator) -> Self:
        return replace(self, particles=Particles(*self._draw(size, rng), np.zeros(size)))

    def mixture(self) -> tuple[ndarray, Params]:
        """The first series' next value: weights, and the distribution of each part."""
        particles = self.particles
        A, parts = next_step(
            self.hmm, Start(self.step + 1, particles.draws, particles.filtered, self.exogenous), self.starts
        )
        weights = np.einsum("d,di,dij->dj", particles.weights, particles.filtered, A)
        kept = weights > _NEGLIGIBLE
        return weights[kept], {name: x[kept] for name, x in self.hmm.emission.marginal(parts, 0).items()}

    def simulate(self, size: int, steps: int, rng: np.random.Generator) -> Paths:
        return continue_paths(self.hmm, [self.start(size, rng)], steps, rng, self.starts)[0]

    def start(self, size: int, rng: np.random.Generator) -> Start:
        return Start(self.step + 1, *self._draw(size, rng), self.exogenous)

    def label(self, paths: Paths, rng: np.random.Generator) -> ndarray:
        """The regime that this model's filter would name at each (path, step) of another model's `paths`."""
        hmm, values, (draws, chances) = self.hmm, paths.values, self._draw(len(paths.values), rng)
        data = hmm.emission.of_paths(paths.by_series)
        if hmm.spec.regressions:
            past, design = (
                hmm.past[..., [self.step + 1]].repeat(len(values), axis=-1),
                design_builder(hmm.spec),
            )
            history = np.concatenate([past, running_totals(past[-1], values.T, hmm.spec.is_level)])
            terms = [
                design(history[t : t + len(past)], {name: x[t] for name, x in self.exogenous.items()})
                for t in range(values.shape[1])
            ]
            data |= {target: np.transpose([each[target] for each in terms]) for target in terms[0]}
        data |= {} if self.starts is None else {"is_start": self.starts[: values.shape[1]]}
        A = hmm.dynamics.transitions(np, draws, data)
        initial = np.einsum("di,dij->dj", chances, A if A.ndim == 3 else A[:, 0])
        return hmm.dynamics.by_regime(filtered_each(initial, A, hmm.log_emission(np, draws, data).mT)).argmax(
            axis=2
        )

    def _draw(self, size: int, rng: np.random.Generator) -> tuple[Params, ndarray]:
        """For each of `size` paths: parameters, and the chance of each state now."""
        chosen = self.particles.resample(size, rng)
        return take(self.particles.draws, chosen), self.particles.filtered[chosen]
