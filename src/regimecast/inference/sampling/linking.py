"""From the PyMC model to the source of a C function of its log-density, and the graph that this calls."""

import math
from collections.abc import Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile.mode import NUMBA, Mode
from pytensor.graph import graph_replace
from pytensor.link.numba import NumbaLinker

from regimecast.model import Hmm
from regimecast.model.graph import pymc_model
from regimecast.model.graph.caching import own_cache
from regimecast.model.graph.layout import model_data
from regimecast.model.graph.likelihood import without_gradient
from regimecast.model.graph.reductions import PLAIN_REDUCTIONS

_SOURCE = """# For the graph {key}
import numpy as np

from regimecast.inference.sampling.native import carray, pointer


def log_density(point, gradient, address):
    table = carray(pointer(address), {entries}, np.int64)
    slopes, n = carray(pointer(gradient), {size}, np.float64), 0
    try:
        outputs = graph({arguments})
    except Exception:
        return np.nan
{copies}
    return outputs[0].item()
"""
_COPY = """
    for slope in outputs[{}].flat:
        slopes[n] = slope
        n += 1"""


class Linked(NamedTuple):
    source: str
    graph: Any  # a Numba function, which the source calls by this name
    is_cacheable: bool


class _Unwrapped(NumbaLinker):
    """Hands over the graph's Numba function and its cache key, which PyTensor would wrap for Python."""

    def fgraph_convert(self, fgraph: Any, **options: Any) -> Any:  # type: ignore[override]
        from pytensor.link.numba.dispatch.basic import numba_funcify_and_cache_key

        return numba_funcify_and_cache_key(fgraph, **options, **PLAIN_REDUCTIONS)

    def jit_compile(self, fn_and_cache: Any) -> Any:
        return fn_and_cache


_MODE = Mode(_Unwrapped(), NUMBA.provided_optimizer).including("local_remove_check_parameter")


def link(hmm: Hmm, ordered_by: str | None, shapes: Sequence[tuple[int, ...]], with_gradient: bool) -> Linked:
    """For a `Native` whose arguments are the number of steps, the prior's weight, then the model's data.

    A point is the model's value variables, of these `shapes`, end to end.
    """
    with own_cache():
        model = pymc_model.build(hmm, None, ordered_by)
        shared = {variable: variable.type(variable.name) for variable in model.data_vars}
        pieces, weight = [pt.tensor(shape=shape) for shape in shapes], pt.dscalar("prior_weight")
        *priors, likelihood = (term.sum() for term in model.logp(sum=False))
        logp: Any = likelihood + weight * pt.add(*priors)
        logp = rewrite_pregrad(graph_replace(logp, dict(zip(model.value_vars, pieces, strict=True))))
        gradients: Any = pt.grad(logp, pieces) if with_gradient else []
        outputs = graph_replace(
            [logp if with_gradient else without_gradient(logp), *gradients], shared, strict=False
        )
        inputs = [*pieces, weight, *shared.values()]
        function: Any = pytensor.function(inputs, outputs, _MODE, on_unused_input="ignore")
    assert [x.dtype for x in shared] == [
        x.dtype.name for x in model_data(hmm).values()
    ]  # addresses carry no type
    graph, key = function.vm.jit_fn
    offsets = np.cumsum([0, *map(math.prod, shapes)])
    addresses = [f"point + {8 * n}" for n in offsets[:-1]] + [
        f"table[{n + 2}]" for n in range(len(shared) + 1)
    ]
    source = _SOURCE.format(
        key=sha256(f"{key} {pytensor.config.numba__fastmath}".encode()).hexdigest(),
        entries=len(shared) + 3,
        size=offsets[-1],
        arguments=", ".join(map(_array_at, addresses, inputs)),
        copies="".join(_COPY.format(n + 1) for n in range(len(gradients))),
    )
    return Linked(source, graph, key is not None)


def _array_at(address: str, variable: Any) -> str:
    shape = "".join(f"{'table[1]' if size is None else size}, " for size in variable.type.shape)
    return (
        f"carray(pointer({address}), ({shape}), np.{np.dtype(variable.dtype).name.replace('bool', 'bool_')})"
    )
