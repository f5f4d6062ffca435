"""Emissions of values that cannot be negative.

`mu` is a regime's mean. With terms, it is the mean where each term is at its centre, and the log of the mean
has slopes `beta` on the standardised terms. The series' own lags enter as logs, as in a log-linear
autoregression.
"""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray
from scipy import special

from regimecast.model.component import Arrays, Dataset, Parameter
from regimecast.model.emissions.base import Univariate, gammaln
from regimecast.model.emissions.em_steps import LEAST_COUNT, EmStep, WeightedStep
from regimecast.model.params import Params
from regimecast.model.settings.priors import GammaPrior, InverseGammaPrior, NormalPrior, Prior


class _LogLinear(Univariate):
    prior_of_mu: ClassVar[type[Prior]]

    order_keys = ("mu",)
    is_positive = True
    regressions = ("mean",)

    @property
    def parameters(self) -> dict[str, Parameter]:
        parameters = {"mu": Parameter(self.prior_of_mu)}
        if self.spec.mean.labels:
            parameters["beta"] = Parameter(NormalPrior, ("regime", "mean_term"))
        return parameters

    def default_priors(self, dataset: Dataset) -> dict[str, Prior]:
        return {"beta": NormalPrior(mean=0.0, sd=0.5)}

    def first_guess(self, dataset: Dataset, labels: ndarray, number: int) -> Params:
        return {
            "mu": np.bincount(labels, dataset.values) / np.bincount(labels),
            "beta": np.zeros((self.spec.regimes, len(self.spec.mean.labels))),
        }

    def conditional(self, params: Params, data: Arrays) -> Params:
        rows = {name: values[:, None] for name, values in params.items()}
        others = {name: values for name, values in params.items() if name != "beta"}
        return others | {"mu": self._means(np, rows, data).ravel()}

    def _means(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        """Return the mean as (regime, time), where time may have length one."""
        if not self.spec.mean.labels:
            return params["mu"][..., None]
        return params["mu"][..., None] * xp.exp(params["beta"] @ data["mean"])


class Poisson(_LogLinear):
    prior_of_mu = GammaPrior
    is_discrete = True

    @property
    def log_of_values(self) -> Callable[[ndarray], ndarray]:
        return np.log1p

    def default_priors(self, dataset: Dataset) -> dict[str, Prior]:
        mean = dataset.values.mean()
        # This gives twice the data's sd, and no pole at zero.
        shape = max(1.0, mean**2 / (4 * dataset.values.var()))
        return super().default_priors(dataset) | {"mu": GammaPrior(shape=shape, rate=shape / mean)}

    def first_guess(self, dataset: Dataset, labels: ndarray, number: int) -> Params:
        guess = super().first_guess(dataset, labels, number)
        guess["mu"] += 0.01 * dataset.values.mean()
        return guess

    def suits_em(self, data: Arrays) -> bool:
        return data.keys() <= {"y", "is_observed"} and not self.spec.shared

    def em_step(self, dataset: Dataset) -> EmStep:
        def maximise(weights: ndarray) -> Params:
            weights = weights + LEAST_COUNT
            return {"mu": dataset.values @ weights / weights.sum(axis=0)}

        return WeightedStep(dataset, partial(self.log_density, np), maximise)

    def log_density(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        means = self._means(xp, params, data)
        return data["y"] * xp.log(means) - means - gammaln(xp, data["y"] + 1)

    def cdf(self, params: Params, data: Arrays) -> ndarray:
        return special.pdtr(data["y"], self._means(np, params, data))

    def quantile(self, params: Params, level: float) -> ndarray:
        return np.ceil(special.pdtrik(level, params["mu"]))

    def draw(self, params: Params, rng: np.random.Generator) -> ndarray:
        return rng.poisson(params["mu"]).astype(float)


class Gamma(_LogLinear):
    prior_of_mu = InverseGammaPrior

    @property
    def log_of_values(self) -> Callable[[ndarray], ndarray]:
        # The lags before the first value are zeros, which no step uses.
        return lambda values: np.log(np.maximum(values, 1e-300))

    @property
    def parameters(self) -> dict[str, Parameter]:
        return super().parameters | {"shape": Parameter(GammaPrior)}

    def default_priors(self, dataset: Dataset) -> dict[str, Prior]:
        variance_of_logs = np.log(dataset.values).var()
        shape = max(0.7, 0.25 / variance_of_logs)
        return super().default_priors(dataset) | {
            "mu": InverseGammaPrior(shape=shape, scale=shape * np.median(dataset.values)),
            "shape": GammaPrior(shape=1.5, rate=variance_of_logs / 10),
        }

    def first_guess(self, dataset: Dataset, labels: ndarray, number: int) -> Params:
        guess = super().first_guess(dataset, labels, number)
        shape = 1 / np.var(dataset.values / guess["mu"][labels])
        return guess | {"shape": np.full(self.spec.regimes, shape)}

    def start_feature(self, dataset: Dataset, number: int, rng: np.random.Generator) -> ndarray:
        return np.log(dataset.values)

    def log_density(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        shape = params["shape"][..., None]
        rate = shape / self._means(xp, params, data)
        y = data["y"]
        return (shape * xp.log(rate) - gammaln(xp, shape)) + (shape - 1) * xp.log(y) - rate * y

    def cdf(self, params: Params, data: Arrays) -> ndarray:
        shape = params["shape"][..., None]
        return special.gammainc(shape, shape / self._means(np, params, data) * data["y"])

    def quantile(self, params: Params, level: float) -> ndarray:
        return special.gammaincinv(params["shape"], level) * params["mu"] / params["shape"]

    def draw(self, params: Params, rng: np.random.Generator) -> ndarray:
        return rng.gamma(params["shape"], params["mu"] / params["shape"])
