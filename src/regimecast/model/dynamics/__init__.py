"""How the hidden chain moves, one kind a file. A spec gets the first kind in the table that suits it."""

from regimecast.model.dynamics.constant import Dynamics
from regimecast.model.dynamics.driven import DrivenDynamics
from regimecast.model.dynamics.lagged import DrivenLaggedDynamics, LaggedDynamics

DYNAMICS: list[type[Dynamics]] = [DrivenLaggedDynamics, LaggedDynamics, DrivenDynamics, Dynamics]
