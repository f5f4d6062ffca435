"""How the hidden chain moves, one kind a file. A spec gets the first kind in the table that suits it."""

from regimecast.model.dynamics.constant import Dynamics
from regimecast.model.dynamics.driven import DrivenDynamics

DYNAMICS: list[type[Dynamics]] = [DrivenDynamics, Dynamics]
