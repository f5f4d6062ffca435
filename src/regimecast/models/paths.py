"""Random futures, and replicas of the past, drawn from a model."""

from collections.abc import Mapping

import numpy as np
from numpy import ndarray

from regimecast import markov
from regimecast.models import parts
from regimecast.models.hmm import Hmm, term_matrices
from regimecast.models.noise import NOISES
from regimecast.models.params import Params
from regimecast.models.spec import Spec


def choose(chances: ndarray, rng: np.random.Generator) -> ndarray:
    """One position for each row of `chances`."""
    return (rng.random((len(chances), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)


def continue_paths(
    spec: Spec,
    draws: Params,
    regimes: ndarray,
    past: ndarray,
    outside: Mapping[str, ndarray],
    steps: int,
    rng: np.random.Generator,
) -> tuple[ndarray, ndarray]:
    """A path for each draw, on from its regime and its `past` values. Gives (path, step) values and regimes."""
    size, memory = past.shape
    history, visited = np.empty((size, memory + steps), order="F"), np.empty((size, steps), int)
    history[:, :memory], each = past, np.arange(size)
    for t in range(steps):
        known = {label: column[..., t] for label, column in outside.items()}
        terms = term_matrices(spec, history[:, t : t + memory], known)
        data = {part: matrix.T[:, :, None] for part, matrix in terms.items()}
        A = parts.transitions(np, draws, data).reshape(draws["A"].shape)
        visited[:, t] = regimes = choose(A[each, regimes], rng)
        history[:, memory + t] = _emit(
            spec, {name: x[each, regimes, None] for name, x in draws.items()}, data, rng
        )
    return history[:, memory:], visited


def replicate(hmm: Hmm, params: Params, rng: np.random.Generator) -> ndarray:
    """A series as long as the data, for a model with no terms, whose steps can all be drawn at once."""
    path = markov.simulate(params["initial"], params["A"], len(hmm), rng)
    return _emit(hmm.spec, {name: x[path, None] for name, x in params.items() if name != "A"}, {}, rng)


def _emit(spec: Spec, chosen: Params, data: parts.Arrays, rng: np.random.Generator) -> ndarray:
    """One value for each case. `chosen` holds its regime's parameters, with a regime axis of length one."""
    if spec.is_categorical:
        return choose(chosen["B"][:, 0], rng)
    location, log_scale = parts.location_and_log_scale(np, chosen, data)
    shape = {name: x.ravel() for name, x in parts.noise_parameters(spec, chosen).items()}
    return location.ravel() + np.exp(log_scale.ravel()) * NOISES[spec.noise].draw(rng, len(location), **shape)
