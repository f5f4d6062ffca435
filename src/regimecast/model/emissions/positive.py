"""Families for values that cannot be negative. In both, `mu` is the regime's mean."""

from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray
from scipy import special

from regimecast.model.component import Arrays, Parameter
from regimecast.model.emissions.base import LEAST_COUNT, Emission, WeightedEmStep, gammaln
from regimecast.model.params import Params
from regimecast.model.priors import GammaPrior, InverseGammaPrior, Prior

if TYPE_CHECKING:
    from regimecast.model.hmm import Hmm


class _PoissonStep(WeightedEmStep):
    def maximised(self, weights: ndarray) -> Params:
        weights = weights + LEAST_COUNT
        return {"mu": self.hmm.values @ weights / weights.sum(axis=0)}


class Poisson(Emission):
    order_keys, is_discrete, is_positive, em_step = ("mu",), True, True, _PoissonStep

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {"mu": Parameter(GammaPrior)}

    def default_priors(self, hmm: "Hmm") -> dict[str, Prior]:
        mean = hmm.values.mean()
        shape = max(1.0, mean**2 / (4 * hmm.values.var()))  # twice the data's sd, and no pole at zero
        return {"mu": GammaPrior(shape=shape, rate=shape / mean)}

    def first_guess(self, hmm: "Hmm", labels: ndarray, number: int) -> Params:
        return {"mu": _means(hmm.values, labels) + 0.01 * hmm.values.mean()}

    def log_density(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        mu, y = params["mu"][..., None], data["y"]
        return y * xp.log(mu) - mu - gammaln(xp, y + 1)

    def cdf(self, params: Params, data: Arrays) -> ndarray:
        return special.pdtr(data["y"], params["mu"][..., None])

    def quantile(self, params: Params, chance: float) -> ndarray:
        return np.ceil(special.pdtrik(chance, params["mu"]))

    def draw(self, params: Params, rng: np.random.Generator) -> ndarray:
        return rng.poisson(params["mu"]).astype(float)


class Gamma(Emission):
    order_keys, is_positive = ("mu",), True

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {"mu": Parameter(InverseGammaPrior), "shape": Parameter(GammaPrior)}

    def default_priors(self, hmm: "Hmm") -> dict[str, Prior]:
        spread = np.log(hmm.values).var()
        shape = max(0.7, 0.25 / spread)
        return {
            "mu": InverseGammaPrior(shape=shape, scale=shape * np.median(hmm.values)),
            "shape": GammaPrior(shape=1.5, rate=spread / 10),
        }

    def first_guess(self, hmm: "Hmm", labels: ndarray, number: int) -> Params:
        means = _means(hmm.values, labels)
        return {"mu": means, "shape": np.full(len(means), 1 / np.var(hmm.values / means[labels]))}

    def start_feature(self, hmm: "Hmm", number: int, rng: np.random.Generator) -> ndarray:
        return np.log(hmm.values)

    def log_density(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        shape, y = params["shape"][..., None], data["y"]
        rate = shape / params["mu"][..., None]
        return (shape * xp.log(rate) - gammaln(xp, shape)) + (shape - 1) * xp.log(y) - rate * y

    def cdf(self, params: Params, data: Arrays) -> ndarray:
        return special.gammainc(
            params["shape"][..., None], (params["shape"] / params["mu"])[..., None] * data["y"]
        )

    def quantile(self, params: Params, chance: float) -> ndarray:
        return special.gammaincinv(params["shape"], chance) * params["mu"] / params["shape"]

    def draw(self, params: Params, rng: np.random.Generator) -> ndarray:
        return rng.gamma(params["shape"], params["mu"] / params["shape"])


def _means(values: ndarray, labels: ndarray) -> ndarray:
    return np.bincount(labels, values) / np.bincount(labels)
