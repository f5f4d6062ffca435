"""Time-varying transitions: a multinomial logit of each switch against staying."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from regimecast.model.component import Arrays, Dataset, Parameter
from regimecast.model.dynamics.constant import Dynamics
from regimecast.model.params import Params
from regimecast.model.settings.fields import Settings
from regimecast.model.settings.priors import NormalPrior, Prior


class DrivenDynamics(Dynamics):
    is_time_varying = True

    @classmethod
    def suits(cls, spec: Settings) -> bool:
        return "transitions" in spec.regressions

    @property
    def parameters(self) -> dict[str, Parameter]:
        delta = Parameter(NormalPrior, ("regime", "next_regime", "transition_term"), zero_diagonal=True)
        return super().parameters | {"delta": delta}

    def default_priors(self, dataset: Dataset) -> dict[str, Prior]:
        return super().default_priors(dataset) | {"delta": NormalPrior(mean=0.0, sd=1.5)}

    def first_guess(self, dataset: Dataset, labels: np.ndarray, number: int) -> Params:
        shape = (self.spec.regimes, self.spec.regimes, len(self.spec.transitions.labels))
        return super().first_guess(dataset, labels, number) | {"delta": np.zeros(shape)}

    def initial(self, xp: ModuleType, params: Arrays, data: Arrays, stationary: Callable[[Any], Any]) -> Any:
        """Pooled series start on different dates, so they start with the terms at their averages."""
        if self.spec.pools_series:
            return self.implied_start(xp, params["A"], self.states, stationary)
        return super().initial(xp, params, data, stationary)

    def matrix(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        slopes = params["delta"] * (1 - np.eye(self.spec.regimes))[:, :, None]
        log_odds = (slopes[..., None] * data["transitions"][..., None, None, :, :]).sum(axis=-2)
        odds = params["A"][..., None] * xp.exp(log_odds)
        return xp.moveaxis(odds / odds.sum(axis=-2, keepdims=True), -1, -3)
