"""The PyMC model's log-density and gradient, compiled as a function of one unconstrained vector."""

import math
from collections.abc import Container
from copy import copy
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
from numpy import ndarray

from regimecast.inference.sampling import compiled
from regimecast.inference.sampling.native import Native
from regimecast.model import Hmm, Params, Spec
from regimecast.model.graph.layout import completed, free_variables, model_data, prior_arguments
from regimecast.runtime import parallel

_WORTH_A_COMPILATION = 10_000  # cells. On a shorter series, the gradient that is thrown away costs little
_CELLS_A_TASK = 5_000_000


class LogDensity:
    """One model's posterior, over unconstrained coordinates. Safe to call from many threads."""

    def __init__(self, hmm: Hmm) -> None:
        # A constraint on the order would add modes of its own, so where possible draws are sorted afterwards.
        self.hmm, self.ordered_by = hmm, None if hmm.spec.is_exchangeable else hmm.spec.ordered_by
        self._bijectors, data = free_variables(hmm, self.ordered_by), model_data(hmm)
        self._priors = {name: prior_arguments(hmm, name, data) for name in self._bijectors}
        ones = {name: np.ones(hmm.spec.shape_of(name)) for name in self._bijectors}
        self._shapes = [piece.shape for piece in self._pieces(ones)]
        edges = pairwise(accumulate(map(math.prod, self._shapes), initial=0))
        self._parts = [(slice(*ends), shape) for ends, shape in zip(edges, self._shapes, strict=True)]
        self._function = compiled.log_density(hmm, self.ordered_by, self._shapes, with_gradient=True)
        self._bind(data, len(hmm))

    def _bind(self, data: dict[str, ndarray], steps: int) -> None:
        self._data, self._steps = data, steps
        self.posterior, self.likelihood = (
            Native(self._function, steps, np.array(weight), *data.values()) for weight in (1.0, 0.0)
        )
        vars(self).pop("_without_gradient", None)

    @cached_property
    def _without_gradient(self) -> Native:
        if (
            self.hmm.cells < _WORTH_A_COMPILATION
            or "A" in self.hmm.spec.pins
            or self.hmm.spec.mean.form == "mean"
        ):
            return self.posterior  # forbidden moves need the other pass anyway
        function = compiled.log_density(self.hmm, self.ordered_by, self._shapes, with_gradient=False)
        return Native(function, self._steps, np.array(1.0), *self._data.values())

    def values(self, points: ndarray) -> ndarray:
        """The log-density of each row, on every core."""
        tasks = max(parallel.thread_count(), len(points) * self.hmm.cells // _CELLS_A_TASK)
        found = np.concatenate(
            list(parallel.each(self._without_gradient.values, np.array_split(points, tasks)))
        )
        is_inexact = ~np.isfinite(found)
        found[is_inexact] = self.posterior.values(points[is_inexact])
        return found

    def __call__(self, point: ndarray) -> tuple[float, ndarray]:
        return self.posterior(point)

    def unconstrain(self, params: Params) -> ndarray:
        spec = self.hmm.spec
        params = params | {name: np.linalg.cholesky(params[name]) for name in _correlations(spec)}
        return np.concatenate(self._pieces(params), axis=None)

    @np.errstate(all="ignore")
    def _pieces(self, params: Params) -> list[ndarray]:
        return [
            bijector.forward(np, params[name][: self.hmm.spec.shape_of(name)[0]], *self._priors[name])
            for name, bijector in self._bijectors.items()
        ]

    def constrain(self, points: ndarray) -> Params:
        """Parameters for each row of `points`, with shared ones repeated for every regime."""
        free = self._mapped("backward", points)
        return completed(
            self.hmm, free | {name: free[name] @ free[name].mT for name in _correlations(self.hmm.spec)}
        )

    def in_order(self, points: ndarray) -> Params:
        """Give the parameters for each row of `points`, sorted if the model itself does not order them."""
        draws = self.constrain(points)
        needs_sorting = self.hmm.spec.ordered_by and not self.ordered_by
        return self.hmm.in_order(draws) if needs_sorting else draws

    def log_prior(self, points: ndarray) -> tuple[ndarray, ndarray]:
        """For each row of `points`: the prior's log-density, and the log-Jacobian of the bijectors."""
        brief, terms = self.on_steps(np.array([0])), self._mapped("log_jac_det", points).values()
        log_jacobian = np.sum([term.reshape(len(points), -1).sum(axis=1) for term in terms], axis=0)
        with_jacobian = brief.posterior.values(points) - brief.likelihood.values(points)
        return with_jacobian - log_jacobian, log_jacobian

    def on_steps(self, steps: ndarray) -> Self:
        """The same density, had the series been these of its steps."""
        other, chosen = copy(self), {name: self._data[name].take(steps, axis=-1) for name in self.hmm.data}
        other._bind(self._data | chosen, len(steps))
        return other

    def coordinates_of(self, names: Container[str]) -> ndarray:
        """Which entries of a point belong to these parameters."""
        return np.repeat([name in names for name in self._bijectors], list(map(math.prod, self._shapes)))

    def relabelling(self, order: ndarray) -> ndarray:
        """In an exchangeable model, `point[relabelling]` has regime `order[k]` renamed `k`."""
        positions, count = [], len(order)
        for name, (part, shape) in zip(self._bijectors, self._parts, strict=True):
            own = np.arange(part.start, part.stop).reshape(shape)
            if self.hmm.spec.parameters[name].dims[1:2] == ("next_regime",):
                # Rows of probabilities have no coordinate for staying.
                present = ~np.eye(count, dtype=bool) | (shape[1] == count)
                square = np.zeros((count, count, *shape[2:]), int)
                square[present] = own.reshape(-1, *shape[2:])
                own = square[np.ix_(order, order)][present]
            elif name not in self.hmm.spec.shared:
                own = own[order]
            positions.append(own)
        return np.concatenate(positions, axis=None)

    @np.errstate(all="ignore")
    def _mapped(self, method: str, points: ndarray) -> dict[str, ndarray]:
        """What that method of each bijector makes of its part of each point."""
        return {
            name: getattr(bijector, method)(np, points[:, part].reshape(-1, *shape), *self._priors[name])
            for (name, bijector), (part, shape) in zip(self._bijectors.items(), self._parts, strict=True)
        }


def _correlations(spec: Spec) -> list[str]:
    return [name for name, parameter in spec.parameters.items() if parameter.is_correlation]
