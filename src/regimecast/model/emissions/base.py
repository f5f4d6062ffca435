"""What an emission must provide, and what it may."""

from abc import abstractmethod
from collections.abc import Callable
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray
from scipy import special

from regimecast.model.component import Arrays, Component, Dataset
from regimecast.model.emissions.em_steps import EmStep
from regimecast.model.panel import Panel
from regimecast.model.params import Params
from regimecast.model.settings.fields import Settings


class Emission(Component):
    """An emission is the distribution of a step's values in each regime, for one series or several."""

    order_keys: ClassVar[tuple[str, ...]]  # the parameters that can rank regimes: by level, then by spread
    scale: ClassVar[str | None] = None  # the parameter that is reported as volatility
    scale_is_sd: ClassVar[bool] = False
    is_location_scale: ClassVar[bool] = False  # only `mu`, `beta` and `sigma` depend on the series' units
    takes_symbols: ClassVar[bool] = False  # `y` holds positions in the spec's symbols
    is_discrete: ClassVar[bool] = False
    is_positive: ClassVar[bool] = False  # it models values as they are, and none below zero
    is_cheap: ClassVar[bool] = False  # a gradient recomputes the density quicker than it could store it

    # A spec that asks for more than these allow is refused.
    regressions: ClassVar[tuple[str, ...]] = ()  # those of "mean" and "scale" that may have terms
    takes_garch: ClassVar[bool] = False
    takes_mean_form: ClassVar[bool] = False
    takes_rounding: ClassVar[bool] = False

    @abstractmethod
    def log_density(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        """Return the log-density of each observation in each regime, as (regime, time)."""

    @abstractmethod
    def draw(self, params: Params, rng: np.random.Generator) -> ndarray:
        """Draw one value for each row of `params`, with no regressors."""

    @property
    def log_of_values(self) -> Callable[[ndarray], ndarray] | None:
        """If the mean has a log link, return the function that puts the series' lags on that scale."""
        return None

    def prepare(self, observations: Panel) -> dict[str, ndarray]:
        """Return its data. Complete data get no mask, so that their graph is no slower."""
        data = {"y": np.array(observations.filled[:, 0], dtype=np.int32 if self.spec.symbols else float)}
        if self.spec.rounding:
            data["rounding"] = observations.rounding_variance[:, 0].copy()
        return data

    def masks(self, is_observed: ndarray) -> dict[str, ndarray]:
        """Return the data that say which cells count, from a (time, series) array."""
        return {} if is_observed.all() else {"is_observed": is_observed[:, 0].copy()}

    def ordering_key(self, params: Params) -> ndarray:
        return params[self.spec.order_by]

    def start_feature(self, dataset: Dataset, number: int, rng: np.random.Generator) -> ndarray:
        """Return a value for each step, whose running mean is cut into the rough regimes of one start."""
        return dataset.values

    def suits_em(self, data: Arrays) -> bool:
        """Tell whether the M-step has a closed form for these data, which `em_step` then gives."""
        return False

    def em_step(self, dataset: Dataset) -> EmStep:
        raise TypeError(f"{self.spec.noise} noise has no M-step in closed form")

    def marginal(self, params: Params, series: int) -> Params:
        """Return the parameters of one series alone."""
        return params

    def marginal_data(self, data: Arrays, series: int) -> Arrays:
        """Return the data of one series alone."""
        return data

    def marginal_settings(self, data: Arrays, series: int) -> Settings:
        """Return the settings under which one series alone has its `marginal` parameters."""
        return self.spec

    def terminal_state(self, params: Params, earlier: Arrays, data: Arrays) -> Params:
        """Return what the density carries over from the `earlier` data, to go with `params` on `data`."""
        return {}

    def of_paths(self, values: ndarray) -> dict[str, ndarray]:
        """Return its data for simulated values, as (path, series, step), each path with its own draw."""
        return {"y": values}

    def carried_state(self, draws: Params, earlier: Arrays, data: Arrays, recent: Panel) -> Params:
        """Return what a simulated path takes on from the `earlier` data, as (draw, regime)."""
        return {}

    def conditional(self, params: Params, data: Arrays) -> Params:
        """Fold one step's regressors and carried state into each row of `params`.

        The result describes that step's distribution as if the model had no regressors and no memory.
        """
        return params

    def next_state(self, draws: Params, state: Params, values: ndarray, data: Arrays) -> Params:
        """Return the carried `state` once each path has taken a step to its `values`."""
        return state


class Univariate(Emission):
    """An emission of one series also has a cdf and quantiles."""

    @abstractmethod
    def cdf(self, params: Params, data: Arrays) -> ndarray:
        """Return the probability of a value no greater than each observation, as (regime, time)."""

    @abstractmethod
    def quantile(self, params: Params, level: float) -> ndarray:
        """Return the quantile at that level in each regime, with no regressors."""

    def locations_and_scales(self, params: Params) -> tuple[ndarray, ndarray]:
        """Return a rough centre and spread for each row of `params`, to lay a grid over."""
        lower = self.quantile(params, 0.16)
        upper = self.quantile(params, 0.84)
        return self.quantile(params, 0.5), (upper - lower) / 2


def gammaln(xp: ModuleType, x: Any) -> Any:
    return special.gammaln(x) if xp is np else xp.gammaln(x)


def choose(probabilities: ndarray, rng: np.random.Generator) -> ndarray:
    """Draw one position for each row of `probabilities`."""
    remaining = rng.random(len(probabilities))
    chosen = np.zeros(len(probabilities), int)
    for column in probabilities.T[:-1]:
        remaining -= column
        chosen += remaining >= 0
    return chosen
