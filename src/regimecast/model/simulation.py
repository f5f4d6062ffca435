"""Paths drawn from a model: futures, and replicates of the past."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from regimecast import markov
from regimecast.model.emissions.base import choose
from regimecast.model.hmm import Hmm
from regimecast.model.params import Params, take
from regimecast.model.regressors import design_builder, running_totals

_RECENT = 5000  # steps, which hold the latest value of every series


@dataclass(frozen=True, eq=False)
class Paths:
    hmm: Hmm
    by_series: ndarray  # (path, series, step)
    regimes: ndarray  # (path, step)
    conditionals: list[Params]  # the distribution that each step was drawn from, by path

    @property
    def values(self) -> ndarray:
        """Of the first series, as (path, step)."""
        return self.by_series[:, 0]

    def log_density(self, steps: ndarray, values: ndarray) -> ndarray:
        """Of the first series' other `values` at these steps, given each path up to there."""
        chosen = [self.conditionals[t] for t in steps]
        params = {name: np.stack([each[name] for each in chosen], axis=1) for name in chosen[0]}
        own = self.hmm.emission.marginal(params, 0)
        return self.hmm.spec.margin.log_density(np, own, {"y": values[..., None]})[..., 0]


def continue_paths(
    hmm: Hmm,
    seen: int,
    draws: Params,
    chances: ndarray,
    exogenous: Mapping[str, ndarray],
    steps: int,
    rng: np.random.Generator,
    starts: ndarray | None = None,
) -> Paths:
    """A path for each draw, on from the first `seen` steps and its `chances` of each state after them.

    `starts` marks the steps that begin a new sequence.
    """
    past, by_series = hmm.past[..., seen], np.empty((len(chances), hmm.observations.values.shape[1], steps))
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
            known = hmm[:seen] if seen else hmm
            state = emission.carried_state(
                draws, known.data, data, known.observations[: max(seen, 1)][-_RECENT:]
            )
        A = dynamics.matrix(np, draws, data)
        odds = A.reshape(-1, A.shape[-1]).take(paths * A.shape[-1] + states, axis=0)
        states = choose(draws["initial"] if starts is not None and starts[t] else odds, rng)
        regimes[:, t] = regime_of_state[states]
        chosen = paths * spec.regimes + regimes[:, t]
        rows = {name: x.reshape(-1, *x.shape[2:]).take(chosen, 0) for name, x in (own | state).items()}
        conditional = emission.conditional(rows, data)
        values = emission.draw(conditional, rng)
        conditionals.append({name: x for name, x in conditional.items() if name != "corr"})
        by_series[..., t], state = values.reshape(size, -1), emission.next_state(draws, state, values)
        history[width + t] = running_totals(history[width + t - 1], by_series[None, :, 0, t], spec.is_level)[
            0
        ]
    return Paths(hmm, by_series, regimes, conditionals)


def replicate(hmm: Hmm, params: Params, rng: np.random.Generator) -> ndarray:
    """(series, time), as long as the data. With no regressors, all steps can be drawn at once."""
    states = markov.simulate(params["initial"], hmm.dynamics.transitions(np, params, hmm.data), len(hmm), rng)
    own = {name: params[name] for name in hmm.emission.parameters}
    return hmm.emission.draw(take(own, hmm.dynamics.regime_of_state[states]), rng).reshape(len(hmm), -1).T
