"""A chain with one transition matrix, which the other kinds of dynamics extend."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray

from regimecast.model.component import Arrays, Component, Dataset, Parameter
from regimecast.model.params import Params
from regimecast.model.settings.fields import Settings
from regimecast.model.settings.priors import Prior, StickyPrior


class Dynamics(Component):
    """The recursions run over states. Users see regimes, each of which is one state or several."""

    is_time_varying: ClassVar[bool] = False

    @classmethod
    def suits(cls, spec: Settings) -> bool:
        return True

    @property
    def has_em_step(self) -> bool:
        """Tell whether expected transition counts give the M-step."""
        return not self.is_time_varying

    @property
    def regime_of_state(self) -> ndarray:
        return np.arange(self.spec.regimes)

    @property
    def states(self) -> int:
        return len(self.regime_of_state)

    @property
    def row_of_state(self) -> ndarray:
        """Return the row of the parameters, as `for_emission` gives them, that each state emits by."""
        return self.regime_of_state

    def for_emission(self, params: Arrays, parameters: dict[str, Parameter]) -> Arrays:
        """Lay out `params` for an emission that has these `parameters`."""
        return params

    def prepare(self, designs: Arrays, presample: Arrays) -> Arrays:
        """Return any data of its own, from the design matrices of the steps and of the lags before them."""
        return {}

    def by_state(self, values: Any) -> Any:
        """Convert from (..., row, time) to (..., state, time)."""
        if self.states == self.spec.regimes:
            return values
        return values[..., self.regime_of_state, :]

    def by_regime(self, probabilities: ndarray) -> ndarray:
        """Sum from (..., state) to (..., regime)."""
        if self.states == self.spec.regimes:
            return probabilities
        return probabilities @ np.eye(self.spec.regimes)[self.regime_of_state]

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {"A": Parameter(StickyPrior, ("regime", "next_regime"))}

    def default_priors(self, dataset: Dataset) -> dict[str, Prior]:
        # Changes say little about how long regimes last, so they need a stronger prior than levels do.
        odds_of_staying = 20.0 if self.spec.has_volatility_regimes else 4.0
        return {"A": StickyPrior(stay=odds_of_staying * max(self.spec.regimes - 1, 1), switch=1.0)}

    def first_guess(self, dataset: Dataset, labels: ndarray, number: int) -> Params:
        count = self.spec.regimes
        moves = np.bincount(labels[:-1] * count + labels[1:], minlength=count**2).reshape(count, count) + 1.0
        return {
            "initial": np.full(self.states, 1 / self.states),
            "A": moves / moves.sum(axis=1, keepdims=True),
        }

    def reference_entries(self, dataset: Dataset) -> dict[str, tuple[int, ...]]:
        return {"A": tuple(range(self.spec.regimes))}

    def matrix(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        """Return the matrix over states: (from, to), or (time, from, to) where it varies."""
        return params["A"]

    def initial(self, xp: ModuleType, params: Arrays, data: Arrays, stationary: Callable[[Any], Any]) -> Any:
        A = self.matrix(xp, params, data)
        first_matrix = A[..., 0, :, :] if A.ndim > params["A"].ndim else A
        return self.implied_start(xp, first_matrix, self.states, stationary)

    def implied_start(self, xp: ModuleType, A: Any, size: int, stationary: Callable[[Any], Any]) -> Any:
        """Return the initial distribution that the settings imply for a chain with this matrix."""
        if self.spec.initial == "stationary":
            return stationary(A)
        initial = np.full(size, 1 / size) if self.spec.initial == "uniform" else np.eye(size)[0]
        if xp is np:
            return np.broadcast_to(initial, A.shape[:-1]).copy()
        return xp.as_tensor(initial)

    def equivalent_inputs(
        self, xp: ModuleType, params: Arrays, data: Arrays, log_emission: Any
    ) -> tuple[Any, Any]:
        """Return the cheapest transitions and (state, time) log-emissions that weigh each path alike."""
        return self.transitions(xp, params, data), log_emission

    def transitions(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        """Return `matrix`, except that a step which starts a sequence forgets the one before."""
        A = self.matrix(xp, params, data)
        if "is_start" not in data:
            return A
        by_step = A if A.ndim > params["A"].ndim else A[..., None, :, :]
        return xp.where(data["is_start"][:, None, None], params["initial"][..., None, None, :], by_step)
