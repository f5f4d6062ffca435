"""From a model's parameters to the GARCH recursions, for one series or several.

`sigma` is the sd that the variance would sink to with no shocks. A row of `garch` shares out the rest: the
weight of the last shock, or of a rise and of a fall; the `memory` of the last variance; and the `decay`.
"""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
from numpy import ndarray

from regimecast.model.component import Arrays, Component, Dataset, Parameter
from regimecast.model.kernels import garch as recursions
from regimecast.model.panel import Panel
from regimecast.model.params import Params
from regimecast.model.settings.priors import DirichletPrior, Prior

SHARES = {"garch": ("shock", "memory", "decay"), "gjr": ("rise", "fall", "memory", "decay")}
CONCENTRATIONS = {"garch": (2.5, 20.0, 1.5), "gjr": (1.2, 2.0, 20.0, 1.5)}
# These take the shares to (omega / sigma**2, rise, fall, memory). A shock is a rise only half of the time.
_TO_WEIGHTS = {
    "garch": np.array([[1, 1, 1, 0], [0, 0, 0, 1], [1, 0, 0, 0.0]]),
    "gjr": np.array([[1, 2, 0, 0], [1, 0, 2, 0], [0, 0, 0, 1], [1, 0, 0, 0.0]]),
}
_IS_OMEGA = np.array([1.0, 0, 0, 0])
_PERSISTENCE = np.array([0, 0.5, 0.5, 1])
_BACKCAST_STEPS = 75
_BACKCAST_DECAY = 0.94


def backcast(residuals: ndarray) -> float:
    """Estimate the variance before the first step, as the `arch` package does."""
    early = residuals[:_BACKCAST_STEPS] - residuals.mean()
    return float(np.average(early**2, weights=_BACKCAST_DECAY ** np.arange(len(early))))


@dataclass(frozen=True)
class Garch(Component):
    """Each regime has its own recursion. Joint series each have their own too, with the same shares."""

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {"garch": Parameter(DirichletPrior, ("regime", "share"))}

    def default_priors(self, dataset: Dataset) -> dict[str, Prior]:
        return {"garch": DirichletPrior(concentration=CONCENTRATIONS[self.spec.variance])}

    def first_guess(self, dataset: Dataset, labels: ndarray, number: int) -> Params:
        concentrations = np.array(CONCENTRATIONS[self.spec.variance])
        return {"garch": np.tile(concentrations / concentrations.sum(), (self.spec.regimes, 1))}

    def reference_entries(self, dataset: Dataset) -> dict[str, tuple[int, ...]]:
        return {"garch": (SHARES[self.spec.variance].index("memory"),) * self.spec.rows_of("garch")}

    def prepare(self, observations: Panel) -> dict[str, ndarray]:
        """Return its data. The variance restarts with each pooled series, but not with each pooled day."""
        is_shock = np.ascontiguousarray(observations.is_observed.T)
        return self.data_for(is_shock, restarts=observations.is_start & self.spec.pools_series)

    def data_for(self, is_shock: ndarray, restarts: ndarray) -> dict[str, ndarray]:
        """Return its data, given the (series, time) cells that are observed and the steps that restart."""
        backcasts = np.reshape(self.spec.backcast or np.nan, (-1, 1))
        return {"is_shock": is_shock, "restarts": restarts, "backcast": np.full(is_shock.shape, backcasts)}

    def weights(self, params: Arrays) -> Any:
        """Return (omega, rise, fall, memory) along a last axis, for each entry of `sigma`."""
        weights = (params["garch"][..., None] * _TO_WEIGHTS[self.spec.variance]).sum(axis=-2)
        if self.spec.is_joint:
            weights = weights[..., None, :]
        return weights * (params["sigma"][..., None] ** 2 * _IS_OMEGA + (1 - _IS_OMEGA))

    def conditional_variances(self, xp: ModuleType, params: Arrays, data: Arrays, errors: Any) -> Any:
        """Return the variance at each step of `errors`, on from any `variance` that `params` carry."""
        weights = self.weights(params)
        if xp is not np:
            return self._in_a_graph(weights, data, errors)
        initial = _initial_variances(weights, data)
        first = params.get("variance", initial)
        arguments = (
            errors.reshape(first.size, -1),
            data["is_shock"],
            data["restarts"],
            weights.reshape(-1, 4),
            first.ravel(),
            initial.ravel(),
        )
        return recursions.conditional_variances(*map(_contiguous, arguments)).reshape(errors.shape)

    def _in_a_graph(self, weights: Any, data: Arrays, errors: Any) -> Any:
        from regimecast.model.kernels import ops

        # What is shared has a single row, and the kernel needs one for each regime.
        rows = np.ones((self.spec.regimes, *[1] * (weights.ndim - 1)))
        errors = errors * rows
        weights = weights * rows
        initial = _initial_variances(weights, data)
        if not self.spec.is_joint:
            return ops.conditional_variances(errors, data["is_shock"], data["restarts"], weights, initial)
        regimes = self.spec.regimes
        series = len(self.spec.series)
        steps = errors.shape[-1]
        variances = ops.conditional_variances(
            errors.reshape((regimes * series, steps)),
            data["is_shock"],
            data["restarts"],
            weights.reshape((regimes * series, 4)),
            initial.reshape((regimes * series,)),
        )
        return variances.reshape((regimes, series, steps))

    def terminal_variances(self, params: Params, earlier: Arrays, data: Arrays) -> ndarray:
        """Return the variances of one series that follow its `earlier` data, which may have no steps."""
        weights = self.weights(params)
        initial = _initial_variances(weights, data)
        slopes = [params[name] for name in ("beta", "gamma") if name in params]
        coefficients = np.concatenate([params["mu"][..., None], *slopes], axis=-1)
        no_terms = np.empty((0, len(earlier["y"])))
        arguments = (
            earlier["y"],
            earlier["is_shock"][0],
            earlier["restarts"],
            earlier.get("mean", no_terms),
            earlier.get("scale", no_terms),
            coefficients.reshape(initial.size, -1),
            weights.reshape(-1, 4),
            initial.ravel(),
        )
        return recursions.terminal_variances(*map(_contiguous, arguments)).reshape(initial.shape)

    def carried_state(self, draws: Params) -> Params:
        return {"weights": self.weights(draws), "variance": draws["variance"]}

    def next_state(self, state: Params, errors: ndarray) -> Params:
        arguments = errors.ravel(), state["weights"].reshape(-1, 4), state["variance"].ravel()
        variances = recursions.next_variances(*map(_contiguous, arguments))
        return state | {"variance": variances.reshape(errors.shape)}


def _initial_variances(weights: Any, data: Arrays) -> Any:
    """Take one step on from each series' backcast, with its expected shock."""
    return (weights * (_IS_OMEGA + _PERSISTENCE * data["backcast"][:, 0, None])).sum(axis=-1)


def _contiguous(array: ndarray) -> ndarray:
    return np.require(array, None, ["C", "W"])
