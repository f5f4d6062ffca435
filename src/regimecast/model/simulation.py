"""Paths drawn from a model: futures, and replicates of the past."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from regimecast import markov
from regimecast.model.component import Arrays
from regimecast.model.emissions.base import Emission, choose
from regimecast.model.hmm import Hmm
from regimecast.model.params import Params, take
from regimecast.model.regressors import design_builder, running_totals


@dataclass(frozen=True, eq=False)
class Paths:
    emission: Emission
    values: ndarray  # (path, step)
    regimes: ndarray  # (path, step)
    conditionals: list[Params]  # the distribution that each step was drawn from, by path

    def log_density(self, steps: ndarray, values: ndarray) -> ndarray:
        """Of other `values` at these steps, given each path up to there."""
        chosen = [self.conditionals[t] for t in steps]
        params = {name: np.stack([each[name] for each in chosen], axis=1) for name in chosen[0]}
        return self.emission.log_density(np, params, {"y": values[..., None]})[..., 0]


def continue_paths(
    hmm: Hmm,
    seen: Arrays,
    draws: Params,
    chances: ndarray,
    past: ndarray,
    exogenous: Mapping[str, ndarray],
    steps: int,
    rng: np.random.Generator,
) -> Paths:
    """A path for each draw, on from its `chances` of each state and the one `past` that they share."""
    spec, emission, dynamics = hmm.spec, hmm.emission, hmm.dynamics
    states, size, width, design = choose(chances, rng), len(chances), len(past), design_builder(spec)
    history, regimes, conditionals = np.empty((width + steps, 3, size)), np.empty((size, steps), int), []
    history[:width] = past[..., None]
    paths, regime_of_state = np.arange(size), dynamics.regime_of_state
    for t in range(steps):
        terms = design(history[t : t + width], {label: x[t] for label, x in exogenous.items()})
        data = {target: matrix.T[:, :, None] for target, matrix in terms.items()}
        if t == 0:
            own = {name: draws[name] for name in emission.parameters}
            own |= emission.carried_state(draws, seen, data)
            rows = {name: x.reshape(-1, *x.shape[2:]) for name, x in own.items()}
        A = dynamics.matrix(np, draws, data)
        states = choose(A.reshape(-1, A.shape[-1]).take(paths * A.shape[-1] + states, axis=0), rng)
        regimes[:, t] = regime_of_state[states]
        chosen = paths * spec.regimes + regimes[:, t]
        conditionals.append(emission.conditional({name: x.take(chosen, 0) for name, x in rows.items()}, data))
        values = emission.draw(conditionals[-1], rng)
        history[width + t] = running_totals(history[width + t - 1], values[None], spec.is_level)[0]
    return Paths(emission, history[width:, 0].T.copy(), regimes, conditionals)


def replicate(hmm: Hmm, params: Params, rng: np.random.Generator) -> ndarray:
    """A series as long as the data, for a model with no regressors, whose steps can all be drawn at once."""
    states = markov.simulate(params["initial"], hmm.dynamics.transitions(np, params, hmm.data), len(hmm), rng)
    own = {name: params[name] for name in hmm.emission.parameters}
    return hmm.emission.draw(take(own, hmm.dynamics.regime_of_state[states]), rng)
