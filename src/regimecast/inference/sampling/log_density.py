"""The PyMC model's log-density and gradient, as a function of one unconstrained vector."""

import math
from collections.abc import Container
from copy import copy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy import ndarray

from regimecast.inference.sampling import compiled
from regimecast.inference.sampling.native import Native
from regimecast.model import Hmm, Model, Params
from regimecast.model.graph.bijectors import Bijector
from regimecast.model.graph.layout import complete_draws, free_variables, model_data, prior_arguments
from regimecast.runtime import parallel

# With fewer cells than this, an unused gradient costs less than compiling a function without one.
_WORTH_A_COMPILATION = 10_000
_CELLS_PER_TASK = 5_000_000


class _Variable(NamedTuple):
    """A free variable, and its place in a point."""

    name: str
    bijector: Bijector
    prior_arguments: list[ndarray]
    shape: tuple[int, ...]  # of its unconstrained value
    span: slice

    def select(self, points: ndarray) -> ndarray:
        """Return its unconstrained value in each row of `points`."""
        return points[:, self.span].reshape(-1, *self.shape)


class LogDensity:
    """One model's posterior, over unconstrained coordinates. It is safe to call from many threads."""

    def __init__(self, hmm: Hmm) -> None:
        self.hmm = hmm
        # A constraint on the order would add modes of its own, so where possible draws are sorted afterwards.
        self.ordered_by = None if hmm.model.is_exchangeable else hmm.model.ordered_by
        data = model_data(hmm)
        self._variables = _lay_out_variables(hmm, self.ordered_by, data)
        self._shapes = [variable.shape for variable in self._variables]
        self._function = compiled.model_function(hmm, self.ordered_by, self._shapes, with_gradient=True)
        self._bind(data, len(hmm))

    def _bind(self, data: dict[str, ndarray], steps: int) -> None:
        self._data = data
        self._steps = steps
        self.posterior = self._function.bind(steps, 1.0, list(data.values()))
        self.likelihood = self._function.bind(steps, 0.0, list(data.values()))
        # A copy must not keep the density that was cached for the original's data.
        vars(self).pop("_without_gradient", None)

    @cached_property
    def _without_gradient(self) -> Native:
        """Return the quickest function for the value alone. It gives NaN where it would be inexact."""
        spec = self.hmm.spec
        # Forbidden transitions need the pass that gives the gradient anyway.
        may_forbid_transitions = "A" in self.hmm.model.fixed_values or spec.has_mean_form
        if may_forbid_transitions or self.hmm.cells < _WORTH_A_COMPILATION:
            return self.posterior
        function = compiled.model_function(self.hmm, self.ordered_by, self._shapes, with_gradient=False)
        return function.bind(self._steps, 1.0, list(self._data.values()))

    def values(self, points: ndarray) -> ndarray:
        """Return the log-density at each row of `points`, using every core."""
        task_count = max(parallel.thread_count(), len(points) * self.hmm.cells // _CELLS_PER_TASK)
        batches = np.array_split(points, task_count)
        logps = np.concatenate(list(parallel.each(self._without_gradient.values, batches)))
        is_inexact = ~np.isfinite(logps)
        logps[is_inexact] = self.posterior.values(points[is_inexact])
        return logps

    def __call__(self, point: ndarray) -> tuple[float, ndarray]:
        """Return the log-density at a point, and its gradient."""
        return self.posterior(point)

    @np.errstate(all="ignore")
    def unconstrain(self, params: Params) -> ndarray:
        """Return the point that stands for one set of parameters."""
        params = params | {
            name: np.linalg.cholesky(params[name]) for name in _correlation_names(self.hmm.model)
        }
        pieces = []
        for variable in self._variables:
            rows = self.hmm.model.shape_of(variable.name)[0]  # a shared parameter has one
            value = params[variable.name][:rows]
            pieces.append(variable.bijector.forward(np, value, *variable.prior_arguments))
        return np.concatenate(pieces, axis=None)

    def constrain(self, points: ndarray) -> Params:
        """Return the parameters for each row of `points`, with shared ones repeated for every regime."""
        free = {}
        with np.errstate(all="ignore"):
            for variable in self._variables:
                values = variable.select(points)
                free[variable.name] = variable.bijector.backward(np, values, *variable.prior_arguments)
        for name in _correlation_names(self.hmm.model):
            free[name] = free[name] @ free[name].mT
        return complete_draws(self.hmm, free)

    def in_order(self, points: ndarray) -> Params:
        """Return the parameters for each row of `points`, sorted if the model itself does not order them."""
        draws = self.constrain(points)
        needs_sorting = self.hmm.model.ordered_by and not self.ordered_by
        return self.hmm.in_order(draws) if needs_sorting else draws

    def log_prior(self, points: ndarray) -> tuple[ndarray, ndarray]:
        """Return the prior's log-density and the bijectors' log-Jacobian, for each row of `points`."""
        # The likelihood cancels, so a series of one step will do.
        one_step = self.on_steps(np.array([0]))
        with_jacobian = one_step.posterior.values(points) - one_step.likelihood.values(points)
        log_jacobian = self._log_jacobian(points)
        return with_jacobian - log_jacobian, log_jacobian

    def _log_jacobian(self, points: ndarray) -> ndarray:
        totals = []
        for variable in self._variables:
            with np.errstate(all="ignore"):
                terms = variable.bijector.log_jac_det(np, variable.select(points), *variable.prior_arguments)
            totals.append(terms.reshape(len(points), -1).sum(axis=1))
        return np.sum(totals, axis=0)

    def on_steps(self, steps: ndarray) -> Self:
        """Return the density of the same model for the series that consists of these steps."""
        chosen = {name: self._data[name].take(steps, axis=-1) for name in self.hmm.data}
        other = copy(self)
        other._bind(self._data | chosen, len(steps))
        return other

    def coordinates_of(self, names: Container[str]) -> ndarray:
        """Return a mask of the entries of a point that belong to these parameters."""
        is_named = [variable.name in names for variable in self._variables]
        sizes = [math.prod(shape) for shape in self._shapes]
        return np.repeat(is_named, sizes)

    def relabelling(self, order: ndarray) -> ndarray:
        """Return the indices that rearrange a point so that regime `order[k]` becomes regime `k`.

        This is meaningful only in an exchangeable model.
        """
        spec = self.hmm.spec
        pieces = []
        for variable in self._variables:
            indices = np.arange(variable.span.start, variable.span.stop).reshape(variable.shape)
            if self.hmm.model.parameters[variable.name].dims[1:2] == ("next_regime",):
                indices = _relabel_transitions(indices, order)
            elif variable.name not in spec.shared:
                indices = indices[order]
            pieces.append(indices)
        return np.concatenate(pieces, axis=None)


@np.errstate(all="ignore")
def _lay_out_variables(hmm: Hmm, ordered_by: str | None, data: dict[str, ndarray]) -> list[_Variable]:
    """Place the model's free variables end to end."""
    variables = []
    start = 0
    for name, bijector in free_variables(hmm, ordered_by).items():
        arguments = prior_arguments(hmm, name, data)
        # Any value shows the unconstrained shape, even one outside the support.
        shape = bijector.forward(np, np.ones(hmm.model.shape_of(name)), *arguments).shape
        stop = start + math.prod(shape)
        variables.append(_Variable(name, bijector, arguments, shape, slice(start, stop)))
        start = stop
    return variables


def _relabel_transitions(indices: ndarray, order: ndarray) -> ndarray:
    """Reorder both regime axes of an array that is (from, to, ...), and that may lack its diagonal."""
    count = len(order)
    trailing_shape = indices.shape[2:]
    # A row of probabilities has no coordinate for staying.
    has_diagonal = indices.shape[1] == count
    is_present = ~np.eye(count, dtype=bool) | has_diagonal
    square = np.zeros((count, count, *trailing_shape), int)
    square[is_present] = indices.reshape(-1, *trailing_shape)
    return square[np.ix_(order, order)][is_present]


def _correlation_names(model: Model) -> list[str]:
    return [name for name, parameter in model.parameters.items() if parameter.is_correlation]
