"""The emission of symbols, with a row of probabilities `B` for each regime."""

from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy import ndarray

from regimecast.model.component import Arrays, Dataset, Parameter
from regimecast.model.emissions.base import Univariate, choose
from regimecast.model.emissions.em_steps import EmStep, WeightedStep, shares
from regimecast.model.params import Params
from regimecast.model.settings.priors import DirichletPrior, Prior


class Categorical(Univariate):
    order_keys = ()
    takes_symbols = True
    is_discrete = True

    @property
    def _symbol_count(self) -> int:
        return len(self.spec.symbols or ())

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {"B": Parameter(DirichletPrior, ("regime", "symbol"))}

    def default_priors(self, dataset: Dataset) -> dict[str, Prior]:
        return {"B": DirichletPrior(concentration=1.0)}

    def first_guess(self, dataset: Dataset, labels: ndarray, number: int) -> Params:
        counts = self._counts(dataset, np.eye(self.spec.regimes)[labels])
        return {"B": shares(counts + 0.1 * counts.mean())}

    def start_feature(self, dataset: Dataset, number: int, rng: np.random.Generator) -> ndarray:
        return rng.normal(size=self._symbol_count)[dataset.values]

    def reference_entries(self, dataset: Dataset) -> dict[str, tuple[int, ...]]:
        commonest = int(np.bincount(dataset.values).argmax())
        return {"B": (commonest,) * self.spec.regimes}

    def suits_em(self, data: Arrays) -> bool:
        return data.keys() <= {"y", "is_observed"}

    def em_step(self, dataset: Dataset) -> EmStep:
        def maximise(weights: ndarray) -> Params:
            return {"B": shares(self._counts(dataset, weights))}

        return WeightedStep(dataset, partial(self.log_density, np), maximise)

    def _counts(self, dataset: Dataset, weights: ndarray) -> ndarray:
        """Count each symbol in each regime, from (time, regime) `weights`."""
        return np.array([np.bincount(dataset.values, column, self._symbol_count) for column in weights.T])

    def ordering_key(self, params: Params) -> ndarray:
        return params["B"] @ np.arange(params["B"].shape[-1])

    def log_density(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        return xp.log(params["B"])[..., data["y"]]

    def cdf(self, params: Params, data: Arrays) -> ndarray:
        return params["B"].cumsum(axis=-1)[..., data["y"]]

    def quantile(self, params: Params, level: float) -> ndarray:
        return (params["B"].cumsum(axis=-1) < level).sum(axis=-1)

    def draw(self, params: Params, rng: np.random.Generator) -> ndarray:
        return choose(params["B"], rng)
