"""Time-varying transitions: a multinomial logit of each switch against staying."""

from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from regimecast.model.component import Arrays, Parameter
from regimecast.model.dynamics.constant import Dynamics
from regimecast.model.params import Params
from regimecast.model.priors import NormalPrior, Prior

if TYPE_CHECKING:
    from regimecast.model.hmm import Hmm
    from regimecast.model.spec import Spec


class DrivenDynamics(Dynamics):
    @property
    def has_em_step(self) -> bool:
        return False

    @classmethod
    def suits(cls, spec: "Spec") -> bool:
        return "transitions" in spec.regressions

    @property
    def parameters(self) -> dict[str, Parameter]:
        delta = Parameter(NormalPrior, ("regime", "next_regime", "transition_term"), zero_diagonal=True)
        return super().parameters | {"delta": delta}

    def default_priors(self, hmm: "Hmm") -> dict[str, Prior]:
        return super().default_priors(hmm) | {"delta": NormalPrior(mean=0.0, sd=1.5)}

    def first_guess(self, hmm: "Hmm", labels: np.ndarray, number: int) -> Params:
        return super().first_guess(hmm, labels, number) | {"delta": np.zeros(self.spec.shape_of("delta"))}

    def matrix(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        slopes = params["delta"] * (1 - np.eye(self.spec.regimes))[:, :, None]
        log_odds = (slopes[..., None] * data["transitions"][..., None, None, :, :]).sum(axis=-2)
        odds = params["A"][..., None] * xp.exp(log_odds)
        return xp.moveaxis(odds / odds.sum(axis=-2, keepdims=True), -1, -3)
