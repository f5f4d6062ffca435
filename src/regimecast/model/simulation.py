"""Paths drawn from a model: futures, and replicates of the past."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from regimecast import markov
from regimecast.model.emissions.base import choose
from regimecast.model.hmm import Hmm
from regimecast.model.params import Params, stack, take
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


class Start(NamedTuple):
    """A model just after its first `seen` steps, with a path for each draw."""

    seen: int
    draws: Params
    chances: ndarray  # (draw, state)
    exogenous: Mapping[str, ndarray]  # by step ahead


class _Stepper:
    """The paths of one start after another, which step together."""

    def __init__(self, hmm: Hmm, origins: Sequence[Start], starts: ndarray | None, steps: int) -> None:
        sizes = [len(each.chances) for each in origins]
        self.hmm, self.draws, self.starts = hmm, _joined([each.draws for each in origins]), starts
        self.origin_of_path = np.arange(len(sizes)).repeat(sizes)
        self.exogenous = stack([dict(each.exogenous) for each in origins])
        self.paths, self.design, self.step = np.arange(sum(sizes)), design_builder(hmm.spec), 0
        self.history = np.empty((len(hmm.past) + steps, 3, len(self.paths)))
        self.past = self.history[: len(hmm.past)]
        self.past[:] = hmm.past[..., [each.seen for each in origins]].repeat(sizes, axis=-1)
        self.data, self.has_terms = self._terms(), bool(hmm.spec.regressions)
        emitting = [hmm.dynamics.for_emission(np, hmm.emitting(each.draws, each.seen)) for each in origins]
        states = []
        for n, (origin, own) in enumerate(zip(origins, emitting, strict=True)):
            known = {name: x[..., : origin.seen or None] for name, x in hmm.data.items()}
            recent = hmm.observations[max(0, origin.seen - _RECENT) : max(origin.seen, 1)]
            states.append(
                hmm.emission.carried_state(own, known, take(self.data, self.origin_of_path == n), recent)
            )
        self.emitting, self.state = _joined(emitting), _joined(states)
        self.own = {name: self.emitting[name] for name in hmm.emission.parameters}
        self.rows = hmm.dynamics.row_of_state

    def _terms(self) -> Params:
        terms = self.design(
            self.past, {label: x[:, self.step][self.origin_of_path] for label, x in self.exogenous.items()}
        )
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
        if self.has_terms:
            first, width = values.reshape(1, len(values), -1)[..., 0], len(self.past)
            self.history[self.step + width - 1] = running_totals(
                self.past[-1], first, self.hmm.spec.is_level
            )[0]
            self.past = self.history[self.step : self.step + width]
            self.data = self._terms()


def _joined(parts: list[Params]) -> Params:
    return (
        {name: np.concatenate([each[name] for each in parts]) for name in parts[0]} if parts[1:] else parts[0]
    )


def continue_paths(
    hmm: Hmm, origins: Sequence[Start], steps: int, rng: np.random.Generator, starts: ndarray | None = None
) -> list[Paths]:
    """On from each of `origins`. Together they take half the time that they would take in turn.

    `starts` marks the steps that begin a new sequence.
    """
    chances = np.concatenate([each.chances for each in origins])
    size, stepper = len(chances), _Stepper(hmm, origins, starts, steps)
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
    edges = np.cumsum([0, *(len(each.chances) for each in origins)])
    return [
        Paths(
            hmm, by_series[own], regimes[own, 1:], regimes[own, 0], [take(each, own) for each in conditionals]
        )
        for own in (slice(*ends) for ends in pairwise(edges))
    ]


def next_step(hmm: Hmm, origin: Start, starts: ndarray | None = None) -> tuple[ndarray, Params]:
    """The matrices into the step after `origin`, and its distribution by (draw, state)."""
    stepper = _Stepper(hmm, [origin], starts, 1)
    each = [stepper.conditional(np.full_like(stepper.paths, state)) for state in range(hmm.dynamics.states)]
    parts = {name: np.stack([x[name] for x in each], axis=1) for name in each[0]}
    if "rounding" in hmm.data:
        parts["sigma"] = np.sqrt(parts["sigma"] ** 2 + hmm.data["rounding"][origin.seen - 1])
    return stepper.matrix(), parts


def is_stepwise(hmm: Hmm) -> bool:
    """Whether each step of a replicate has to wait for the one before."""
    return bool(hmm.spec.regressions) or hmm.spec.variance != "constant"


@np.errstate(all="ignore")  # a draw with an explosive root can overflow
def replicates(hmm: Hmm, draws: Params, rng: np.random.Generator) -> ndarray:
    """(draw, series, time), as long as the data. Symbols are given by position."""
    if is_stepwise(hmm):
        start = Start(0, draws, draws["initial"], hmm.exogenous)
        return continue_paths(hmm, [start], len(hmm), rng, hmm.data.get("is_start"))[0].by_series

    def one(params: Params) -> ndarray:
        A = hmm.dynamics.transitions(np, params, hmm.data)
        regimes = hmm.dynamics.regime_of_state[markov.simulate(params["initial"], A, len(hmm), rng)]
        own = {name: params[name] for name in hmm.emission.parameters}
        return hmm.emission.draw(take(own, regimes), rng).reshape(len(hmm), -1).T

    return np.array([one(take(draws, n)) for n in range(len(draws["A"]))])
