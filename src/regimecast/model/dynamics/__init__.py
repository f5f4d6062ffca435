"""How the hidden chain moves. A model gets the first kind in the table that suits its settings."""

from regimecast.model.dynamics.constant import Dynamics
from regimecast.model.dynamics.driven import DrivenDynamics
from regimecast.model.dynamics.lagged import LaggedDynamics
from regimecast.model.settings.fields import Settings

DYNAMICS: list[type[Dynamics]] = [DrivenDynamics, Dynamics]


def dynamics_for(spec: Settings) -> Dynamics:
    kind = next(kind for kind in DYNAMICS if kind.suits(spec))
    between_regimes = kind(spec)
    return LaggedDynamics(spec, between_regimes) if spec.has_mean_form else between_regimes
