"""Simulated futures from one moment, with parameter uncertainty: the stuff of forecasts and their scores."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from regimecast.inference.reweighting import Particles
from regimecast.markov.batches import filtered_each
from regimecast.model import simulation as paths
from regimecast.model.emissions import base as parts
from regimecast.model.hmm import term_builder
from regimecast.model.params import Params, take
from regimecast.model.problem import Problem
from regimecast.model.regressors import trail
from regimecast.model.spec import Spec

_HAR, _SCALE_HAR, _MOVES = (5, 10, 22, 66), (5, 22, 66), (5, 44, 250)
_OBSERVATIONS_A_WINDOW = 4


def needs_forecaster(spec: Spec) -> bool:
    """A model of levels with no lags ignores where the level is, so it forecasts badly."""
    return spec.is_level and not (spec.is_autoregressive or spec.is_categorical)


def forecaster_spec(problem: Problem) -> Spec:
    """The dynamic model behind forecasts of a level. Nothing in it is particular to one index."""

    def affordable(windows: tuple[int, ...]) -> list[int]:
        return [n for n in windows if n * _OBSERVATIONS_A_WINDOW <= len(problem.transformed)]

    weekdays = []
    if problem.cadence.unit in ("day", "trading day"):
        seen = np.bincount(problem.transformed.index.day_of_week, minlength=7)  # type: ignore[attr-defined]
        weekdays = [day for day, count in (("mon", seen[0]), ("fri", seen[4])) if count >= 30]
    return Spec(
        regimes=2,
        transform=problem.spec.transform,
        noise="skewed-t",
        mean={"lags": 1, "har": affordable(_HAR), "weekdays": weekdays},
        scale={"lags": 1, "har": affordable(_SCALE_HAR), "moves": affordable(_MOVES), "weekdays": weekdays},
        shared=["mu", "beta", "gamma", "nu", "skew"],
        # Spells of about 50 steps. Left free, the regimes would copy the terms' quicker work in many ways.
        priors={"A": {"stay": 980, "switch": 20}},
        sampler={"starts": 6},
    )


@dataclass(frozen=True, eq=False)
class Standpoint:
    """A model as it stands after `step`, with the terms from outside for the steps ahead."""

    problem: Problem
    particles: Particles
    step: int
    outside: dict[str, ndarray]

    @property
    def past(self) -> ndarray:
        return self.problem.hmm.past[..., self.step + 1]

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Params, ndarray]:
        """For each of `size` paths: parameters, and the regime probabilities now."""
        chosen = rng.permutation(self.particles.resample(size, rng))
        return take(self.particles.draws, chosen), self.particles.filtered[chosen]


def simulate(origin: Standpoint, size: int, steps: int, rng: np.random.Generator) -> paths.Paths:
    (draws, chances), hmm = origin.draw(size, rng), origin.problem.hmm
    scale_terms = hmm.data["scale"][:, : origin.step + 1] if "scale" in hmm.data else None
    regimes = paths.choose(chances, rng)
    return paths.continue_paths(
        hmm.spec, draws, regimes, origin.past, origin.outside, steps, rng, scale_terms
    )


def label(origin: Standpoint, values: ndarray, rng: np.random.Generator) -> ndarray:
    """The regime that `origin`'s filter would name at each (path, step) of another model's `values`."""
    spec, (draws, chances), data = origin.problem.spec, origin.draw(len(values), rng), {"y": values[:, None]}
    if spec.parts:
        past, build_terms = origin.past[..., None].repeat(len(values), axis=-1), term_builder(spec)
        history = np.concatenate([past, trail(past[-1], values.T, spec.is_level)])
        terms = [
            build_terms(history[t : t + len(past)], {name: x[t] for name, x in origin.outside.items()})
            for t in range(values.shape[1])
        ]
        data |= {part: np.transpose([each[part] for each in terms]) for part in spec.parts}
    A = parts.transitions(np, draws, data)
    initial = np.einsum("di,dij->dj", chances, A if A.ndim == 3 else A[:, 0])
    return filtered_each(initial, A, parts.log_density(np, spec, draws, data).swapaxes(1, 2)).argmax(axis=2)
