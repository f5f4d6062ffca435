"""A chain with one transition matrix, which the other kinds of dynamics extend."""

from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from regimecast.model.component import Arrays, Component, Parameter
from regimecast.model.params import Params
from regimecast.model.priors import Prior, StickyPrior

if TYPE_CHECKING:
    from regimecast.model.hmm import Hmm
    from regimecast.model.spec import Spec


class Dynamics(Component):
    """The recursions run over states. Users see regimes, each of which is one state or several."""

    @property
    def has_em_step(self) -> bool:
        """Expected transition counts give the M-step."""
        return "A" not in self.spec.pins

    @classmethod
    def suits(cls, spec: "Spec") -> bool:
        return True

    @property
    def regime_of_state(self) -> ndarray:
        return np.arange(self.spec.regimes)

    @property
    def states(self) -> int:
        return len(self.regime_of_state)

    @property
    def row_of_state(self) -> ndarray:
        """Which row of the parameters, as `for_emission` gives them, each state emits by."""
        return self.regime_of_state

    def for_emission(self, xp: ModuleType, params: Arrays) -> Arrays:
        return params

    def prepare(self, designs: Arrays, presample: Arrays) -> Arrays:
        """Any data of its own, from the design matrices and those of the steps that serve only as lags."""
        return {}

    def by_state(self, values: Any) -> Any:
        """From (..., row, time) to (..., state, time)."""
        return values if self.states == self.spec.regimes else values[..., self.regime_of_state, :]

    def by_regime(self, probabilities: ndarray) -> ndarray:
        """From (..., state) to (..., regime)."""
        count = self.spec.regimes
        return probabilities if self.states == count else probabilities @ np.eye(count)[self.regime_of_state]

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {"A": Parameter(StickyPrior, ("regime", "next_regime"))}

    def default_priors(self, hmm: "Hmm") -> dict[str, Prior]:
        # Prior odds of staying, for any number of regimes. Changes say too little of them to do with less.
        odds = 20.0 if self.spec.has_volatility_regimes else 4.0
        return {"A": StickyPrior(stay=odds * max(self.spec.regimes - 1, 1), switch=1.0)}

    def first_guess(self, hmm: "Hmm", labels: ndarray, number: int) -> Params:
        count = self.spec.regimes
        moves = np.bincount(labels[:-1] * count + labels[1:], minlength=count**2).reshape(count, count) + 1.0
        return {
            "initial": np.full(self.states, 1 / self.states),
            "A": moves / moves.sum(axis=1, keepdims=True),
        }

    def reference_entries(self, hmm: "Hmm") -> dict[str, tuple[int, ...]]:
        return {"A": tuple(range(self.spec.regimes))}

    def matrix(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        """Over states: (from, to), or (time, from, to) where it varies."""
        return params["A"]

    def initial(self, xp: ModuleType, params: Arrays, data: Arrays, stationary: Callable[[Any], Any]) -> Any:
        A = self.matrix(xp, params, data)
        return self.start(xp, A[..., 0, :, :] if A.ndim > params["A"].ndim else A, self.states, stationary)

    def start(self, xp: ModuleType, A: Any, size: int, stationary: Callable[[Any], Any]) -> Any:
        """The distribution that the spec implies for a chain with this matrix."""
        if self.spec.initial == "stationary":
            return stationary(A)
        chances = np.full(size, 1 / size) if self.spec.initial == "uniform" else np.eye(size)[0]
        return np.broadcast_to(chances, A.shape[:-1]).copy() if xp is np else xp.as_tensor(chances)

    def quickest(self, xp: ModuleType, params: Arrays, data: Arrays, log_emission: Any) -> tuple[Any, Any]:
        """Transitions and (state, time) log-emissions that weigh every path as the model's own do."""
        return self.transitions(xp, params, data), log_emission

    def transitions(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        """`matrix`, except that a step which starts a sequence forgets the one before."""
        A = self.matrix(xp, params, data)
        if "is_start" not in data:
            return A
        by_step = A if A.ndim > params["A"].ndim else A[..., None, :, :]
        return xp.where(data["is_start"][:, None, None], params["initial"][..., None, None, :], by_step)
