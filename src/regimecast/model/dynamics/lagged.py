"""Hamilton's mean form. Its lags are departures from earlier regimes' means, so a state holds those too."""

from collections.abc import Callable
from functools import cache
from itertools import product
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray
from numpy.lib.stride_tricks import sliding_window_view

from regimecast.model.component import Arrays
from regimecast.model.dynamics.constant import Dynamics
from regimecast.model.dynamics.driven import DrivenDynamics

if TYPE_CHECKING:
    from regimecast.model.spec import Spec


@cache
def _layout(regimes: int, lags: int) -> tuple[ndarray, ndarray]:
    """Each state's regime at each lag from zero, as (lag, state, regime), and which can follow which."""
    histories = np.array(list(product(range(regimes), repeat=lags + 1)))
    return np.eye(regimes)[histories.T], (histories[:, None, :-1] == histories[:, 1:]).all(axis=-1)


class LaggedDynamics(Dynamics):
    @classmethod
    def suits(cls, spec: "Spec") -> bool:
        return spec.mean.form == "mean"

    @property
    def _held(self) -> ndarray:
        return _layout(self.spec.regimes, self.spec.mean.lags)[0]

    @property
    def _follows(self) -> ndarray:
        return _layout(self.spec.regimes, self.spec.mean.lags)[1]

    @property
    def regime_of_state(self) -> ndarray:
        return self._held[0].argmax(axis=1)

    @property
    def row_of_state(self) -> ndarray:
        return np.arange(self.states)

    def by_state(self, values: Any) -> Any:
        return values

    def for_emission(self, xp: ModuleType, params: Arrays) -> Arrays:
        """The intercept form of each state."""
        held, own = self._held, {}
        for name, parameter in self.spec.emission.parameters.items():
            values = params[name] if len(parameter.dims) > 1 else params[name][..., None]
            values = (values[..., None, :, :] * held[0][..., None]).sum(axis=-2)
            own[name] = values if len(parameter.dims) > 1 else values[..., 0]
        earlier = (params["mu"][..., None, None, :] * held[1:].swapaxes(0, 1)).sum(axis=-1)
        return params | own | {"mu": own["mu"] - (own["beta"] * earlier).sum(axis=-1)}

    def matrix(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        return self._held[0] @ super().matrix(xp, params, data) @ self._held[0].T * self._follows

    def initial(self, xp: ModuleType, params: Arrays, data: Arrays, stationary: Callable[[Any], Any]) -> Any:
        """The chain starts with the oldest lag."""
        matrices = self._first_matrices(xp, params, data)
        oldest = self.start(xp, matrices[..., 0, :, :], self.spec.regimes, stationary)
        chances = (oldest[..., None, :] * self._held[-1]).sum(axis=-1)
        for lag in range(self.spec.mean.lags):
            chances *= self._into(matrices[..., -1 - lag, :, :], lag)
        return chances

    def _first_matrices(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        """Between regimes, into each lag of the first step from the oldest, and into that step."""
        return params["A"][..., None, :, :] * np.ones((self.spec.mean.lags + 1, 1, 1))

    def _into(self, A: Any, lag: int) -> Any:
        """For each state, the chance of the move into its regime at that lag."""
        return (A[..., None, :, :] * (self._held[lag + 1, :, :, None] * self._held[lag, :, None])).sum(
            axis=(-2, -1)
        )


class DrivenLaggedDynamics(LaggedDynamics, DrivenDynamics):
    @classmethod
    def suits(cls, spec: "Spec") -> bool:
        return LaggedDynamics.suits(spec) and DrivenDynamics.suits(spec)

    def prepare(self, designs: Arrays, presample: Arrays) -> Arrays:
        terms = designs["transitions"]
        earlier = np.where(np.isnan(presample["transitions"]), terms[:, :1], presample["transitions"])
        lagged = sliding_window_view(np.hstack([earlier, terms]), self.spec.mean.lags + 1, axis=1)
        return {"lagged_transitions": np.ascontiguousarray(lagged.swapaxes(1, 2))}

    def _first_matrices(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        return DrivenDynamics.matrix(self, xp, params, {"transitions": data["lagged_transitions"][..., 0]})

    def quickest(self, xp: ModuleType, params: Arrays, data: Arrays, log_emission: Any) -> tuple[Any, Any]:
        """A state knows the move that led to it, so its emission can carry that, and one matrix serves."""
        count, moves = self.spec.regimes, DrivenDynamics.matrix(self, xp, params, data)
        chosen = (self._held[1, :, :, None] * self._held[0, :, None]).reshape(self.states, -1)
        by_move = xp.log(count * moves + 1e-300).reshape((*moves.shape[:-2], count**2)).mT
        is_later = xp.arange(data["y"].shape[-1]) > 0
        A = self._follows / count
        A = np.broadcast_to(A, (*moves.shape[:-3], *A.shape)) if xp is np else xp.as_tensor(A)
        return A, log_emission + chosen @ by_move * is_later
