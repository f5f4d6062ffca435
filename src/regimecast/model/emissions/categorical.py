"""Symbols, with a row of probabilities `B` for each regime."""

from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from regimecast.model.component import Arrays, Parameter
from regimecast.model.emissions.base import Emission, WeightedEmStep, choose, shares
from regimecast.model.params import Params
from regimecast.model.priors import DirichletPrior, Prior

if TYPE_CHECKING:
    from regimecast.model.hmm import Hmm


class _EmStep(WeightedEmStep):
    def maximised(self, weights: ndarray) -> Params:
        size = self.hmm.spec.shape_of("B")[1]
        return {"B": shares(np.array([np.bincount(self.hmm.values, p, size) for p in weights.T]))}


class Categorical(Emission):
    order_keys, takes_symbols, is_discrete, em_step = (), True, True, _EmStep

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {"B": Parameter(DirichletPrior, ("regime", "symbol"))}

    def default_priors(self, hmm: "Hmm") -> dict[str, Prior]:
        return {"B": DirichletPrior(concentration=1.0)}

    def first_guess(self, hmm: "Hmm", labels: ndarray, number: int) -> Params:
        count, size = self.spec.shape_of("B")
        seen = np.array([np.bincount(hmm.values[labels == k], minlength=size) for k in range(count)])
        return {"B": shares(seen + 0.1 * seen.mean())}

    def start_feature(self, hmm: "Hmm", number: int, rng: np.random.Generator) -> ndarray:
        return rng.normal(size=self.spec.shape_of("B")[1])[hmm.values]

    def reference_entries(self, hmm: "Hmm") -> dict[str, tuple[int, ...]]:
        return {"B": (int(np.bincount(hmm.values).argmax()),) * self.spec.regimes}

    def ordering_key(self, params: Params) -> ndarray:
        return params["B"] @ np.arange(params["B"].shape[-1])

    def log_density(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        return xp.log(params["B"])[..., data["y"]]

    def cdf(self, params: Params, data: Arrays) -> ndarray:
        return params["B"].cumsum(axis=-1)[..., data["y"]]

    def quantile(self, params: Params, chance: float) -> ndarray:
        return (params["B"].cumsum(axis=-1) < chance).sum(axis=-1)

    def draw(self, params: Params, rng: np.random.Generator) -> ndarray:
        return choose(params["B"], rng)
