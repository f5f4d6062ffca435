"""Hamilton's mean form. Its lags are departures from earlier regimes' means, so a state holds those too."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product
from types import ModuleType
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.lib.stride_tricks import sliding_window_view

from regimecast.model.component import Arrays, Dataset, Parameter
from regimecast.model.dynamics.constant import Dynamics
from regimecast.model.params import Params
from regimecast.model.settings.priors import Prior


@cache
def _layout(regimes: int, lags: int) -> tuple[ndarray, ndarray]:
    """Return indicators of each state's regimes, as (lag, state, regime), and which can follow which."""
    histories = np.array(list(product(range(regimes), repeat=lags + 1)))
    indicators = np.eye(regimes)[histories.T]
    can_follow = (histories[:, None, :-1] == histories[:, 1:]).all(axis=-1)
    return indicators, can_follow


@dataclass(frozen=True)
class LaggedDynamics(Dynamics):
    """It wraps a chain over regimes as one over states, each of which is the last few regimes."""

    base: Dynamics

    @property
    def _indicators(self) -> ndarray:
        return _layout(self.spec.regimes, self.spec.mean.lags)[0]

    @property
    def _can_follow(self) -> ndarray:
        return _layout(self.spec.regimes, self.spec.mean.lags)[1]

    @property
    def has_em_step(self) -> bool:
        return False

    @property
    def parameters(self) -> dict[str, Parameter]:
        return self.base.parameters

    def default_priors(self, dataset: Dataset) -> dict[str, Prior]:
        return self.base.default_priors(dataset)

    def first_guess(self, dataset: Dataset, labels: ndarray, number: int) -> Params:
        return self.base.first_guess(dataset, labels, number) | {
            "initial": np.full(self.states, 1 / self.states)
        }

    @property
    def regime_of_state(self) -> ndarray:
        return self._indicators[0].argmax(axis=1)

    @property
    def row_of_state(self) -> ndarray:
        return np.arange(self.states)

    def by_state(self, values: Any) -> Any:
        return values

    def for_emission(self, params: Arrays, parameters: dict[str, Parameter]) -> Arrays:
        """Give each state the intercept form of its own regression."""
        is_present = self._indicators[0][..., None]
        by_state = {}
        for name, parameter in parameters.items():
            is_vector = len(parameter.dims) == 1
            rows = params[name][..., None] if is_vector else params[name]
            rows = (rows[..., None, :, :] * is_present).sum(axis=-2)
            by_state[name] = rows[..., 0] if is_vector else rows
        earlier_means = (params["mu"][..., None, None, :] * self._indicators[1:].swapaxes(0, 1)).sum(axis=-1)
        by_state["mu"] = by_state["mu"] - (by_state["beta"] * earlier_means).sum(axis=-1)
        return params | by_state

    def prepare(self, designs: Arrays, presample: Arrays) -> Arrays:
        if not self.base.is_time_varying:
            return {}
        terms = designs["transitions"]
        earlier = np.where(np.isnan(presample["transitions"]), terms[:, :1], presample["transitions"])
        lagged = sliding_window_view(np.hstack([earlier, terms]), self.spec.mean.lags + 1, axis=1)
        return {"lagged_transitions": np.ascontiguousarray(lagged.swapaxes(1, 2))}

    def matrix(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        is_present = self._indicators[0]
        return is_present @ self.base.matrix(xp, params, data) @ is_present.T * self._can_follow

    def initial(self, xp: ModuleType, params: Arrays, data: Arrays, stationary: Callable[[Any], Any]) -> Any:
        """Start the chain at the oldest lag, and move it on to the first step."""
        matrices = self._first_matrices(xp, params, data)
        oldest = self.implied_start(xp, matrices[..., 0, :, :], self.spec.regimes, stationary)
        probabilities = (oldest[..., None, :] * self._indicators[-1]).sum(axis=-1)
        for lag in range(self.spec.mean.lags):
            A = matrices[..., -1 - lag, :, :]
            probabilities *= (A[..., None, :, :] * self._moves(lag)).sum(axis=(-2, -1))
        return probabilities

    def equivalent_inputs(
        self, xp: ModuleType, params: Arrays, data: Arrays, log_emission: Any
    ) -> tuple[Any, Any]:
        """Move varying transitions into the emissions, since a state knows the move that led to it."""
        if not self.base.is_time_varying:
            return super().equivalent_inputs(xp, params, data, log_emission)
        count = self.spec.regimes
        matrices = self.base.matrix(xp, params, data)
        log_weights = xp.log(count * matrices + 1e-300).reshape((*matrices.shape[:-2], count**2)).mT
        move_of_state = self._moves(0).reshape(self.states, -1)
        is_after_first = xp.arange(data["y"].shape[-1]) > 0
        A = self._can_follow / count
        A = np.broadcast_to(A, (*matrices.shape[:-3], *A.shape)) if xp is np else xp.as_tensor(A)
        return A, log_emission + move_of_state @ log_weights * is_after_first

    def _first_matrices(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        """Return the matrices between regimes into each lag of the first step, oldest first, and into it."""
        if self.base.is_time_varying:
            return self.base.matrix(xp, params, {"transitions": data["lagged_transitions"][..., 0]})
        return params["A"][..., None, :, :] * np.ones((self.spec.mean.lags + 1, 1, 1))

    def _moves(self, lag: int) -> ndarray:
        """Return indicators, as (state, from, to), of each state's move into its regime at that lag."""
        return self._indicators[lag + 1, :, :, None] * self._indicators[lag, :, None]
