"""The PyMC model's log-density and gradient, compiled as a function of one free vector."""

import math
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy import ndarray
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile.mode import NUMBA, Mode
from pytensor.graph import graph_replace, vectorize_graph
from pytensor.link.numba import NumbaLinker
from pytensor.link.numba.dispatch.basic import numba_njit

from regimecast.models import bayes
from regimecast.models.hmm import Hmm
from regimecast.models.params import Params
from regimecast.models.spec import Priors, Sampler, Spec


class _GilFreeLinker(NumbaLinker):
    """Lets chains share the cores. nutpie's own way costs ten uncached seconds in every process."""

    def jit_compile(self, fn_and_cache: Any) -> Callable[..., Any]:
        function, cache_key = fn_and_cache
        return numba_njit(function.py_func, final_function=True, nogil=True, cache=cache_key is not None)


_FAST = Mode(_GilFreeLinker(), NUMBA.provided_optimizer).including("local_remove_check_parameter")
_INTERPRETED = Mode("py", "minimum_compile")  # for the conversions, which run too seldom to repay compiling


class _Compiled:
    """The functions of one model structure. Each takes the model's data after its own arguments."""

    def __init__(self, model: pm.Model) -> None:
        shared = {variable: variable.type(variable.name) for variable in model.data_vars}
        self.data_names = [variable.name for variable in shared]
        self.names = [rv.name for rv in model.free_RVs]

        def function(inputs: list[Any], outputs: list[Any], mode: Mode) -> Any:
            detached = graph_replace(outputs, shared, strict=False)
            return pytensor.function([*inputs, *shared.values()], detached, mode, on_unused_input="ignore")

        values = [pt.tensor(shape=rv.type.shape) for rv in model.free_RVs]
        freed = [
            model.rvs_to_transforms[rv].forward(value, *rv.owner.inputs)
            for rv, value in zip(model.free_RVs, values, strict=True)
        ]
        self.to_free = function(values, freed, _INTERPRETED)

        with np.errstate(all="ignore"):
            ones = [np.ones(value.type.shape) for value in values]
            self.shapes = [x.shape for x in self.to_free(*ones, *(data.get_value() for data in shared))]

        free = [pt.tensor(shape=shape) for shape in self.shapes]
        sized = dict(zip(model.value_vars, free, strict=True))
        many = [pt.tensor(shape=(None, *shape)) for shape in self.shapes]
        constrained = model.replace_rvs_by_values(model.free_RVs)
        batched = vectorize_graph(constrained, dict(zip(model.value_vars, many, strict=True)))
        self.to_params = function(many, batched, _INTERPRETED)

        logp = rewrite_pregrad(graph_replace(model.logp(), sized))
        self.logp_and_gradient = function(free, [logp, *pt.grad(logp, free)], _FAST).vm.jit_fn


_by_structure: dict[Spec, _Compiled] = {}


class Density:
    """The posterior of one model and series, over free coordinates. Safe to call from many threads."""

    def __init__(self, hmm: Hmm) -> None:
        self.hmm = hmm
        structure = hmm.spec.replace(names=None, transform="auto", priors=Priors(), sampler=Sampler())
        if structure not in _by_structure:
            _by_structure[structure] = _Compiled(bayes.build(hmm))
        self._compiled = _by_structure[structure]
        data = bayes.model_data(hmm)
        self._data = [data[name] for name in self._compiled.data_names]
        edges = pairwise(accumulate(map(math.prod, self._compiled.shapes), initial=0))
        self._parts = [
            (slice(*ends), shape) for ends, shape in zip(edges, self._compiled.shapes, strict=True)
        ]

    def __call__(self, free: ndarray) -> tuple[float, ndarray]:
        pieces = [free[part].reshape(shape) for part, shape in self._parts]
        logp, *gradients = self._compiled.logp_and_gradient(*pieces, *self._data)
        return float(logp), np.concatenate(gradients, axis=None)

    def to_free(self, params: Params) -> ndarray:
        pieces = self._compiled.to_free(*(params[name] for name in self._compiled.names), *self._data)
        return np.concatenate(pieces, axis=None)

    def to_draws(self, free: ndarray) -> Params:
        """Parameters for each row of `free`."""
        pieces = [free[:, part].reshape(-1, *shape) for part, shape in self._parts]
        draws = dict(zip(self._compiled.names, self._compiled.to_params(*pieces, *self._data), strict=True))
        return self.hmm.with_initial({"A": np.ones((len(free), 1, 1))} | draws)
