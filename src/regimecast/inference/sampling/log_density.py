"""The PyMC model's log-density and gradient, compiled as a function of one unconstrained vector."""

import math
from collections.abc import Callable, Container
from copy import copy
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
import pytensor
import pytensor.tensor as pt
from numpy import ndarray
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile.mode import NUMBA, Mode
from pytensor.graph import graph_replace, vectorize_graph
from pytensor.link.numba import NumbaLinker
from pytensor.link.numba.dispatch.basic import numba_njit

from regimecast.model import Hmm, Params
from regimecast.model.graph import pymc_model
from regimecast.runtime import parallel


class _GilFreeLinker(NumbaLinker):
    """Lets chains share the cores. nutpie's own way costs ten uncached seconds in every process."""

    def jit_compile(self, fn_and_cache: Any) -> Callable[..., Any]:
        function, cache_key = fn_and_cache
        return numba_njit(function.py_func, final_function=True, nogil=True, cache=cache_key is not None)


_FAST = Mode(_GilFreeLinker(), NUMBA.provided_optimizer).including("local_remove_check_parameter")
_INTERPRETED = Mode("py", "minimum_compile")  # for the conversions, which run too seldom to repay compiling
# Unless it has a place for them, PyTensor leaves dozens of files in the temporary folder at every fit.
_SOURCES = pytensor.config.generated_src_dir or str(pytensor.config.base_compiledir / "generated")
_WITH_PRIOR, _WITHOUT_PRIOR = np.array(1.0), np.array(0.0)


class _Compiled:
    """The functions of one model structure. Each takes the model's data after its own arguments."""

    def __init__(self, hmm: Hmm, ordered_by: str | None) -> None:
        model = pymc_model.build(hmm, None, ordered_by)
        shared = {variable: variable.type(variable.name) for variable in model.data_vars}
        self.data_names = [variable.name for variable in shared]
        self.names = [rv.name for rv in model.free_RVs]
        maps = [(model.rvs_to_transforms[rv], rv.owner.inputs) for rv in model.free_RVs]

        def function(inputs: list[Any], outputs: list[Any], mode: Mode) -> Any:
            detached = graph_replace(outputs, shared, strict=False)
            return pytensor.function([*inputs, *shared.values()], detached, mode, on_unused_input="ignore")

        values = [pt.tensor(shape=hmm.spec.shape_of(name)) for name in self.names]
        unconstrained = [to.forward(value, *inputs) for (to, inputs), value in zip(maps, values, strict=True)]
        self.unconstrain = function(values, unconstrained, _INTERPRETED)
        with np.errstate(all="ignore"):
            ones = [np.ones(value.type.shape) for value in values]
            self.shapes = [x.shape for x in self.unconstrain(*ones, *(data.get_value() for data in shared))]

        pieces = [pt.tensor(shape=shape) for shape in self.shapes]
        many: dict[Any, Any] = {piece: pt.tensor(shape=(None, *piece.type.shape)) for piece in pieces}
        mapped = list(zip(maps, pieces, strict=True))
        constrained = [to.backward(piece, *inputs) for (to, inputs), piece in mapped]
        log_jacobian: Any = sum(to.log_jac_det(piece, *inputs).sum() for (to, inputs), piece in mapped)
        batched = vectorize_graph([log_jacobian, *constrained], many)
        self.constrain = function(list(many.values()), batched, _INTERPRETED)

        *priors, likelihood = (term.sum() for term in model.logp(sum=False))
        weight = pt.dscalar("prior_weight")
        logp = likelihood + weight * pt.add(*priors)
        logp = rewrite_pregrad(graph_replace(logp, dict(zip(model.value_vars, pieces, strict=True))))
        gradients: Any = pt.grad(logp, pieces)
        self.logp_and_gradient = function([*pieces, weight], [logp, *gradients], _FAST).vm.jit_fn
        origin = map(np.zeros, self.shapes)  # Numba compiles at the first call, which must hold the lock too
        self.logp_and_gradient(*origin, _WITH_PRIOR, *(data.get_value() for data in shared))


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
        self._data = list(map(pymc_model.model_data(hmm).__getitem__, self._compiled.data_names))
        edges = pairwise(accumulate(map(math.prod, self._compiled.shapes), initial=0))
        self._parts = [
            (slice(*ends), shape) for ends, shape in zip(edges, self._compiled.shapes, strict=True)
        ]

    def __call__(self, point: ndarray, prior_weight: ndarray = _WITH_PRIOR) -> tuple[float, ndarray]:
        pieces = [point[part].reshape(shape) for part, shape in self._parts]
        logp, *gradients = self._compiled.logp_and_gradient(*pieces, prior_weight, *self._data)
        return float(logp), np.concatenate(gradients, axis=None)

    def likelihood(self, point: ndarray) -> tuple[float, ndarray]:
        return self(point, _WITHOUT_PRIOR)

    def unconstrain(self, params: Params) -> ndarray:
        rows = (params[name][: self.hmm.spec.shape_of(name)[0]] for name in self._compiled.names)
        with parallel.PYTENSOR_LOCK:
            return np.concatenate(self._compiled.unconstrain(*rows, *self._data), axis=None)

    def constrain(self, points: ndarray) -> Params:
        """Parameters for each row of `points`, with shared ones repeated for every regime."""
        count, draws = self.hmm.spec.regimes, {"A": np.ones((len(points), 1, 1))}
        for name, values in zip(self._compiled.names, self._convert(points)[1:], strict=True):
            draws[name] = values.repeat(count // values.shape[1], axis=1)
            if self.hmm.spec.parameters[name].zero_diagonal:
                draws[name][:, range(count), range(count)] = 0
        return self.hmm.with_initial(draws)

    def log_prior(self, points: ndarray) -> tuple[ndarray, ndarray]:
        """For each row of `points`: the prior's log-density, and the log-Jacobian of the bijectors."""
        brief, log_jacobian = self.on_steps(np.array([0])), self._convert(points)[0]
        with_jacobian = np.array([brief(row)[0] - brief.likelihood(row)[0] for row in points])
        return with_jacobian - log_jacobian, log_jacobian

    def on_steps(self, steps: ndarray) -> Self:
        """The same density, had the series been these of its steps."""
        other, named = copy(self), zip(self._compiled.data_names, self._data, strict=True)
        other._data = [x.take(steps, axis=-1) if name in self.hmm.data else x for name, x in named]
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
