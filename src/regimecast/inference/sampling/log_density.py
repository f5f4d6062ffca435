"""The PyMC model's log-density and gradient, compiled as a function of one unconstrained vector."""

import math
from collections.abc import Container
from copy import copy
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
import pytensor
import pytensor.tensor as pt
from numpy import ndarray
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile.mode import Mode
from pytensor.graph import graph_replace, vectorize_graph

from regimecast.inference.sampling.linking import link
from regimecast.inference.sampling.native import Native
from regimecast.model import Hmm, Params, Spec, constraints
from regimecast.model.graph import pymc_model
from regimecast.runtime import parallel

_INTERPRETED = Mode("py", "minimum_compile")  # for the conversions, which run too seldom to repay compiling
# Unless it has a place for them, PyTensor leaves dozens of files in the temporary folder at every fit.
_SOURCES = pytensor.config.generated_src_dir or str(pytensor.config.base_compiledir / "generated")


class _Compiled:
    """The functions of one model structure. Each takes the model's data after its own arguments."""

    def __init__(self, hmm: Hmm, ordered_by: str | None) -> None:
        model = pymc_model.build(hmm, None, ordered_by)
        shared = {variable: variable.type(variable.name) for variable in model.data_vars}
        self.data_types = {variable.name: variable.dtype for variable in shared}
        self.names = [rv.name.removesuffix(pymc_model.FACTOR) for rv in model.free_RVs]
        maps = [(model.rvs_to_transforms[rv], rv.owner.inputs) for rv in model.free_RVs]

        def function(inputs: list[Any], outputs: list[Any]) -> Any:
            detached = graph_replace(outputs, shared, strict=False)
            return pytensor.function(
                [*inputs, *shared.values()], detached, _INTERPRETED, on_unused_input="ignore"
            )

        values = [pt.tensor(shape=hmm.spec.shape_of(name)) for name in self.names]
        unconstrained = [to.forward(value, *inputs) for (to, inputs), value in zip(maps, values, strict=True)]
        self.unconstrain = function(values, unconstrained)
        with np.errstate(all="ignore"):
            ones = [np.ones(value.type.shape) for value in values]
            self.shapes = [x.shape for x in self.unconstrain(*ones, *(data.get_value() for data in shared))]

        pieces = [pt.tensor(shape=shape) for shape in self.shapes]
        many: dict[Any, Any] = {piece: pt.tensor(shape=(None, *piece.type.shape)) for piece in pieces}
        mapped = list(zip(maps, pieces, strict=True))
        constrained = [to.backward(piece, *inputs) for (to, inputs), piece in mapped]
        log_jacobian: Any = sum(to.log_jac_det(piece, *inputs).sum() for (to, inputs), piece in mapped)
        batched = vectorize_graph([log_jacobian, *constrained], many)
        self.constrain = function(list(many.values()), batched)

        *priors, likelihood = (term.sum() for term in model.logp(sum=False))
        weight = pt.dscalar("prior_weight")
        logp = likelihood + weight * pt.add(*priors)
        logp = rewrite_pregrad(graph_replace(logp, dict(zip(model.value_vars, pieces, strict=True))))
        gradients: Any = pt.grad(logp, pieces)
        outputs = graph_replace([logp, *gradients], shared, strict=False)
        self.logp_and_gradient = link(pieces, [weight, *shared.values()], outputs)


_by_structure: dict[Any, _Compiled] = {}


class LogDensity:
    """One model's posterior, over unconstrained coordinates. Safe to call from many threads."""

    def __init__(self, hmm: Hmm) -> None:
        # A constraint on the order would add modes of its own, so where possible draws are sorted afterwards.
        self.hmm, self.ordered_by = hmm, None if hmm.spec.is_exchangeable else hmm.spec.ordered_by
        structure = self.ordered_by, pymc_model.structure(hmm)
        with parallel.PYTENSOR_LOCK, pytensor.config.change_flags(generated_src_dir=_SOURCES):
            if structure not in _by_structure:
                _by_structure[structure] = _Compiled(hmm, self.ordered_by)
        self._compiled = _by_structure[structure]
        data = pymc_model.model_data(hmm)
        self._bind(
            [data[name].astype(dtype, copy=False) for name, dtype in self._compiled.data_types.items()],
            len(hmm),
        )
        edges = pairwise(accumulate(map(math.prod, self._compiled.shapes), initial=0))
        self._parts = [
            (slice(*ends), shape) for ends, shape in zip(edges, self._compiled.shapes, strict=True)
        ]

    def _bind(self, data: list[ndarray], steps: int) -> None:
        self._data, function = data, self._compiled.logp_and_gradient
        self.posterior, self.likelihood = (Native(function, steps, np.array(w), *data) for w in (1.0, 0.0))

    def __call__(self, point: ndarray) -> tuple[float, ndarray]:
        return self.posterior(point)

    def unconstrain(self, params: Params) -> ndarray:
        spec = self.hmm.spec
        params = params | {name: np.linalg.cholesky(params[name]) for name in _correlations(spec)}
        rows = (params[name][: spec.shape_of(name)[0]] for name in self._compiled.names)
        with parallel.PYTENSOR_LOCK:
            return np.concatenate(self._compiled.unconstrain(*rows, *self._data), axis=None)

    def constrain(self, points: ndarray) -> Params:
        """Parameters for each row of `points`, with shared ones repeated for every regime."""
        count, draws = self.hmm.spec.regimes, {"A": np.ones((len(points), 1, 1))}
        pins = self.hmm.spec.pins
        for name, values in zip(self._compiled.names, self._convert(points)[1:], strict=True):
            draws[name] = values.repeat(count // values.shape[1], axis=1)
            if name in pins:
                draws[name] = constraints.pinned(np, name, draws[name], *constraints.as_data(pins[name]))
            if self.hmm.spec.parameters[name].zero_diagonal:
                draws[name][:, range(count), range(count)] = 0
        return self.hmm.with_initial(
            draws | {name: draws[name] @ draws[name].mT for name in _correlations(self.hmm.spec)}
        )

    def log_prior(self, points: ndarray) -> tuple[ndarray, ndarray]:
        """For each row of `points`: the prior's log-density, and the log-Jacobian of the bijectors."""
        brief, log_jacobian = self.on_steps(np.array([0])), self._convert(points)[0]
        with_jacobian = brief.posterior.values(points) - brief.likelihood.values(points)
        return with_jacobian - log_jacobian, log_jacobian

    def on_steps(self, steps: ndarray) -> Self:
        """The same density, had the series been these of its steps."""
        other, named = copy(self), zip(self._compiled.data_types, self._data, strict=True)
        other._bind([x.take(steps, axis=-1) if name in self.hmm.data else x for name, x in named], len(steps))
        return other

    def coordinates_of(self, names: Container[str]) -> ndarray:
        """Which entries of a point belong to these parameters."""
        return np.repeat(
            [name in names for name in self._compiled.names], list(map(math.prod, self._compiled.shapes))
        )

    def relabelling(self, order: ndarray) -> ndarray:
        """In an exchangeable model, `point[relabelling]` has regime `order[k]` renamed `k`."""
        positions, count = [], len(order)
        for name, (part, shape) in zip(self._compiled.names, self._parts, strict=True):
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

    def _convert(self, points: ndarray) -> list[ndarray]:
        pieces = [points[:, part].reshape(-1, *shape) for part, shape in self._parts]
        with parallel.PYTENSOR_LOCK:
            return self._compiled.constrain(*pieces, *self._data)


def _correlations(spec: Spec) -> list[str]:
    return [name for name, parameter in spec.parameters.items() if parameter.is_correlation]
