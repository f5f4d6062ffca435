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
    before: ndarray  # each path's regime before its first step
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


class _Stepper:
    """A model just after its first `seen` steps, with a path for each draw."""

    def __init__(
        self,
        hmm: Hmm,
        seen: int,
        draws: Params,
        exogenous: Mapping[str, ndarray],
        starts: ndarray | None,
        steps: int,
    ) -> None:
        self.hmm, self.draws, self.exogenous, self.starts = hmm, draws, exogenous, starts
        self.paths, self.design, self.step = np.arange(len(draws["A"])), design_builder(hmm.spec), 0
        self.history = np.empty((len(hmm.past) + steps, 3, len(self.paths)))
        self.past = self.history[: len(hmm.past)]
        self.past[:] = hmm.past[..., seen, None]
        self.emitting, self.data = hmm.dynamics.for_emission(np, hmm.emitting(draws, seen)), self._terms()
        known = hmm[:seen] if seen else hmm
        recent = known.observations[: max(seen, 1)][-_RECENT:]
        self.state = hmm.emission.carried_state(self.emitting, known.data, self.data, recent)
        self.own = {name: self.emitting[name] for name in hmm.emission.parameters}
        self.rows = hmm.dynamics.row_of_state

    def _terms(self) -> Params:
        terms = self.design(self.past, {label: x[self.step] for label, x in self.exogenous.items()})
        return {target: matrix.T[:, :, None] for target, matrix in terms.items()}

    def matrix(self) -> ndarray:
        """(path, from, to), into the next step."""
        A = self.hmm.dynamics.matrix(np, self.draws, self.data)
        A = A.reshape(-1, *A.shape[-2:])
        is_start = self.starts is not None and self.starts[self.step]
        return np.broadcast_to(self.draws["initial"][:, None], A.shape) if is_start else A

    def conditional(self, states: ndarray) -> Params:
        """Each path's distribution at the next step, were it then in that state."""
        chosen = self.paths * (self.rows.max() + 1) + self.rows[states]
        rows = {
            name: x.reshape(-1, *x.shape[2:]).take(chosen, 0) for name, x in (self.own | self.state).items()
        }
        return self.hmm.emission.conditional(rows, self.data)

    def advance(self, values: ndarray) -> None:
        self.state = self.hmm.emission.next_state(self.emitting, self.state, values, self.data)
        self.step += 1
        if self.hmm.spec.regressions:
            first, width = values.reshape(1, len(values), -1)[..., 0], len(self.past)
            self.history[self.step + width - 1] = running_totals(
                self.past[-1], first, self.hmm.spec.is_level
            )[0]
            self.past = self.history[self.step : self.step + width]
            self.data = self._terms()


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
    size, stepper = len(chances), _Stepper(hmm, seen, draws, exogenous, starts, steps)
    by_series, states = (
        np.empty((size, hmm.observations.values.shape[1], steps)),
        np.empty((size, steps + 1), int),
    )
    states[:, 0], conditionals = choose(chances, rng), []
    for t in range(steps):
        states[:, t + 1] = choose(stepper.matrix()[stepper.paths, states[:, t]], rng)
        conditional = stepper.conditional(states[:, t + 1])
        values = hmm.emission.draw(conditional, rng)
        conditionals.append({name: x for name, x in conditional.items() if name != "corr"})
        by_series[..., t] = values.reshape(size, -1)
        if t + 1 < steps:
            stepper.advance(values)
    regimes = hmm.dynamics.regime_of_state[states]
    return Paths(hmm, by_series, regimes[:, 1:], regimes[:, 0], conditionals)


def next_step(
    hmm: Hmm, seen: int, draws: Params, exogenous: Mapping[str, ndarray], starts: ndarray | None = None
) -> tuple[ndarray, Params]:
    """The matrices into the step after the first `seen`, and its distribution by (draw, state)."""
    stepper = _Stepper(hmm, seen, draws, exogenous, starts, 1)
    each = [stepper.conditional(np.full_like(stepper.paths, state)) for state in range(hmm.dynamics.states)]
    parts = {name: np.stack([x[name] for x in each], axis=1) for name in each[0]}
    if "rounding" in hmm.data:
        parts["sigma"] = np.sqrt(parts["sigma"] ** 2 + hmm.data["rounding"][seen - 1])
    return stepper.matrix(), parts


def replicate(hmm: Hmm, params: Params, rng: np.random.Generator) -> ndarray:
    """(series, time), as long as the data. With no regressors, all steps can be drawn at once."""
    states = markov.simulate(params["initial"], hmm.dynamics.transitions(np, params, hmm.data), len(hmm), rng)
    own = {name: params[name] for name in hmm.emission.parameters}
    return hmm.emission.draw(take(own, hmm.dynamics.regime_of_state[states]), rng).reshape(len(hmm), -1).T
