"""A settled spec joined to its data: from parameter values to the inputs of the recursions."""

import math
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, Self

import numpy as np
from numpy import ndarray
from scipy.special import ndtr

from regimecast import markov
from regimecast.models.params import Params
from regimecast.models.spec import Spec


def log_density(xp: ModuleType, params: dict[str, Any], values: Any) -> Any:
    """Each observation's log-density in each regime, as (regime, time). `xp` is NumPy or PyTensor."""
    mu, sigma = params["mu"][:, None], params["sigma"][:, None]
    standardised = (values - mu) * (1 / sigma)
    return -0.5 * standardised**2 - (xp.log(sigma) + 0.5 * math.log(2 * math.pi))


@dataclass(frozen=True, eq=False)
class Hmm:
    spec: Spec
    values: ndarray

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, steps: slice) -> Self:
        return replace(self, values=self.values[steps])

    def with_initial(self, params: Params) -> Params:
        """Add the start distribution that the spec implies, to one point or to many draws."""
        A = params["A"]
        uniform = np.full(A.shape[:-1], 1 / A.shape[-1])
        return params | {"initial": markov.stationary(A) if self.spec.initial == "stationary" else uniform}

    def interior(self, params: Params) -> Params:
        """Maximum likelihood may end on a boundary, where no chain can start. This steps back from it."""
        count, order_by = self.spec.regimes, self.spec.order_by
        A = params["A"] + count / len(self)
        ranked = params[order_by] + 1e-3 * params["sigma"].min() * np.arange(count)
        return params | {"A": A / A.sum(axis=1, keepdims=True), order_by: ranked}

    def inputs(self, params: Params) -> tuple[ndarray, ndarray, ndarray]:
        """`initial`, `A` and `log_emission`, as the functions of `markov` take them."""
        return params["initial"], params["A"], log_density(np, params, self.values).T

    def predicted(self, params: Params, filtered: ndarray) -> ndarray:
        """P(regime at t | observations before t), as (time, regime)."""
        return np.vstack([params["initial"], filtered[:-1] @ params["A"]])

    def cdf(self, params: Params) -> ndarray:
        """The chance of a value below each observation, as (time, regime)."""
        return ndtr((self.values - params["mu"][:, None]) / params["sigma"][:, None]).T

    def replicate(self, params: Params, rng: np.random.Generator) -> ndarray:
        """A series as long as the data, drawn from the model."""
        path = markov.simulate(params["initial"], params["A"], len(self), rng)
        return params["mu"][path] + params["sigma"][path] * rng.standard_normal(len(self))
