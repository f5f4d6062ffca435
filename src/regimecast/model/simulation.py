"""Random futures, and replicas of the past, drawn from a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from regimecast import markov
from regimecast.model.emissions import base as parts
from regimecast.model.emissions.location_scale import NOISES
from regimecast.model.hmm import Hmm, term_builder
from regimecast.model.params import Params
from regimecast.model.regressors import trail
from regimecast.model.spec import Spec

_OF_THE_CHAIN = ("initial", "A", "delta")


@dataclass(frozen=True, eq=False)
class Paths:
    """Arrays are (path, step)."""

    spec: Spec
    values: ndarray
    regimes: ndarray
    laws: list[Params]  # what each step was drawn from: location, log_scale and the noise's shape

    def last_step_density(self, steps: ndarray) -> Callable[[ndarray], ndarray]:
        """The log-density of other values at these steps, given each path up to there."""
        law = {name: np.column_stack([self.laws[t][name] for t in steps]) for name in self.laws[0]}
        location, log_scale = law.pop("location"), law.pop("log_scale")
        noise = NOISES[self.spec.noise]
        return lambda values: (
            sum(noise.log_density(np, (values - location) * np.exp(-log_scale), **law)) - log_scale
        )


def choose(chances: ndarray, rng: np.random.Generator) -> ndarray:
    """One position for each row of `chances`."""
    left, chosen = rng.random(len(chances)), np.zeros(len(chances), int)
    for column in chances.T[:-1]:
        left -= column
        chosen += left >= 0
    return chosen


def continue_paths(
    spec: Spec,
    draws: Params,
    regimes: ndarray,
    past: ndarray,
    outside: Mapping[str, ndarray],
    steps: int,
    rng: np.random.Generator,
    scale_terms: ndarray | None = None,
) -> Paths:
    """A path for each draw, on from its regime and the one `past` that they share.

    A regressed scale can feed on its own shocks without bound. Given the `scale_terms` seen so far, it is
    held to their 99th percentile, or to where it starts if that is higher.
    """
    size, width, build_terms = len(regimes), len(past), term_builder(spec)
    history, visited, laws = np.empty((width + steps, 3, size)), np.empty((size, steps), int), []
    history[:width] = past[..., None]
    rows = {name: x.reshape(-1, 1, *x.shape[2:]) for name, x in draws.items() if name not in _OF_THE_CHAIN}
    first_row, ceiling = np.arange(size) * spec.regimes, np.full((size, spec.regimes), np.inf)
    for t in range(steps):
        terms = build_terms(history[t : t + width], {label: x[t] for label, x in outside.items()})
        data = {part: matrix.T[:, :, None] for part, matrix in terms.items()}
        if t == 0 and scale_terms is not None:
            usual = np.quantile(draws["gamma"].mean(axis=0) @ scale_terms, 0.99, axis=1)
            ceiling = np.log(draws["sigma"]) + np.maximum(usual, (draws["gamma"] @ data["scale"])[..., 0])
        A = parts.transitions(np, draws, data).reshape(-1, spec.regimes)
        visited[:, t] = regimes = choose(A.take(first_row + regimes, axis=0), rng)
        chosen = {name: x.take(first_row + regimes, axis=0) for name, x in rows.items()}
        values, law = _emit(spec, chosen, data, rng, ceiling.take(first_row + regimes))
        history[width + t] = trail(history[width + t - 1], values[None], spec.is_level)[0]
        laws.append(law)
    return Paths(spec, history[width:, 0].T.copy(), visited, laws)


def replicate(hmm: Hmm, params: Params, rng: np.random.Generator) -> ndarray:
    """A series as long as the data, for a model with no terms, whose steps can all be drawn at once."""
    path = markov.simulate(params["initial"], params["A"], len(hmm), rng)
    return _emit(
        hmm.spec, {name: x[path, None] for name, x in params.items() if name not in _OF_THE_CHAIN}, {}, rng
    )[0]


def _emit(
    spec: Spec,
    chosen: Params,
    data: parts.Arrays,
    rng: np.random.Generator,
    ceiling: ndarray | float = np.inf,
) -> tuple[ndarray, Params]:
    """One value for each case. `chosen` holds its regime's parameters, with a regime axis of length one."""
    if spec.is_categorical:
        return choose(chosen["B"][:, 0], rng), {}
    location, log_scale = (x.ravel() for x in parts.location_and_log_scale(np, chosen, data))
    log_scale = np.minimum(log_scale, ceiling)
    shape = {name: x.ravel() for name, x in parts.noise_parameters(spec, chosen).items()}
    values = location + np.exp(log_scale) * NOISES[spec.noise].draw(rng, len(location), **shape)
    return values, {"location": location, "log_scale": log_scale, **shape}
