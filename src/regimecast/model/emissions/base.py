"""What an emission family must provide, and what it may."""

from abc import ABC, abstractmethod
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy import ndarray
from scipy import special

from regimecast import markov
from regimecast.model.component import Arrays, Component
from regimecast.model.observations import Observations
from regimecast.model.params import Params

if TYPE_CHECKING:
    from regimecast.model.hmm import Hmm

LEAST_COUNT = 1e-20  # keeps every move possible, so that no row is empty and passes stay quick


class EmIteration(NamedTuple):
    log_likelihood: float  # of the parameters that went in
    improved: Params
    collapsed_on: float = 0.0  # how many observations lie in regimes that have shrunk onto one value


class WeightedEmStep(ABC):
    """For a family whose M-step needs only each observation's weight in each regime."""

    def __init__(self, hmm: "Hmm") -> None:
        self.hmm = hmm

    @abstractmethod
    def maximised(self, weights: ndarray) -> Params:
        """Its own parameters, from (time, regime) `weights`."""

    def __call__(self, params: Params) -> EmIteration:
        log_likelihood, smoothed, moves = markov.expected_counts(*self.hmm.inputs(params))
        own = self.maximised(smoothed * self.hmm.observations.is_observed)
        return EmIteration(log_likelihood, {"initial": shares(smoothed[0]), "A": shares(moves)} | own)


class Emission(Component):
    order_keys: ClassVar[tuple[str, ...]]  # the parameters that can rank regimes: by level, then by spread
    scale: ClassVar[str | None] = None  # the parameter that is reported as volatility
    scale_is_sd: ClassVar[bool] = False
    is_location_scale: ClassVar[bool] = (
        False  # `mu` and `sigma` are in the series' units, and nothing else is
    )
    regressions: ClassVar[tuple[str, ...]] = ()  # those of "mean" and "scale" that may have terms
    takes_symbols: ClassVar[bool] = False  # `y` holds positions in the spec's symbols
    is_discrete: ClassVar[bool] = False
    is_positive: ClassVar[bool] = False  # it models values as they are, and none below zero
    is_cheap: ClassVar[bool] = False  # a gradient recomputes the density quicker than it could store it
    # If the M-step has a closed form: a class built on an `Hmm`, and called on `Params` for an `EmIteration`.
    em_step: ClassVar[type | None] = None
    em_data: ClassVar[set[str]] = {"y", "is_observed"}  # what that can allow for

    @abstractmethod
    def log_density(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        """Of each observation in each regime, as (regime, time)."""

    @abstractmethod
    def cdf(self, params: Params, data: Arrays) -> ndarray:
        """Give the probability of a value no greater than each observation, as (regime, time)."""

    @abstractmethod
    def quantile(self, params: Params, chance: float) -> ndarray:
        """In each regime, with no regressors."""

    @abstractmethod
    def draw(self, params: Params, rng: np.random.Generator) -> ndarray:
        """One value for each row of `params`, with no regressors."""

    def prepare(self, observations: Observations, first: int) -> dict[str, ndarray]:
        """Its data from that step on. Complete data get no mask, and so no slower a graph."""
        kept = observations[first:]
        data = {"y": np.array(observations.filled[first:, 0], dtype=np.int32 if self.spec.symbols else float)}
        data |= {} if kept.is_observed.all() else {"is_observed": kept.is_observed[:, 0].copy()}
        if self.spec.rounding:
            data["rounding"] = kept.rounding_variance[:, 0].copy()
        return data

    def of_paths(self, values: ndarray) -> dict[str, ndarray]:
        """Its data for simulated values, as (path, series, step), each path with a draw of its own."""
        return {"y": values}

    def suits_em(self, data: Arrays) -> bool:
        return bool(
            self.em_step and data.keys() <= self.em_data and not (self.spec.shared or self.spec.fixed)
        )

    def locations_and_scales(self, params: Params) -> tuple[ndarray, ndarray]:
        """Give a rough centre and spread for each row of `params`, to lay a grid over."""
        lower, median, upper = (self.quantile(params, level) for level in (0.16, 0.5, 0.84))
        return median, (upper - lower) / 2

    def marginal(self, params: Params, series: int) -> Params:
        """The parameters of one series alone."""
        return params

    def conditional(self, params: Params, data: Arrays) -> Params:
        """For each row of `params`, its distribution at one step, with that step's regressors folded in."""
        return params

    def memory(self, params: Params, earlier: Arrays, data: Arrays) -> Params:
        """What a density that remembers takes on from the `earlier` data, to go with `params` on `data`."""
        return {}

    def carried_state(self, draws: Params, seen: Arrays, data: Arrays, origin: Observations) -> Params:
        """What a simulated path takes on from the data `seen`, as (draw, regime). `conditional` gets it."""
        return {}

    def next_state(self, draws: Params, state: Params, values: ndarray, data: Arrays) -> Params:
        """The carried `state` once each path has taken a step to its `values`."""
        return state

    def ordering_key(self, params: Params) -> ndarray:
        return params[self.spec.order_by]

    def start_feature(self, hmm: "Hmm", number: int, rng: np.random.Generator) -> ndarray:
        """A value for each step, whose running mean is cut into the rough regimes of one start."""
        return hmm.values


def gammaln(xp: ModuleType, x: Any) -> Any:
    return (special if xp is np else xp).gammaln(x)


def shares(counts: ndarray) -> ndarray:
    counts = counts + LEAST_COUNT
    return counts / np.add.reduce(counts, axis=-1, keepdims=True)


def choose(chances: ndarray, rng: np.random.Generator) -> ndarray:
    """One position for each row of `chances`."""
    left, chosen = rng.random(len(chances)), np.zeros(len(chances), int)
    for column in chances.T[:-1]:
        left -= column
        chosen += left >= 0
    return chosen
