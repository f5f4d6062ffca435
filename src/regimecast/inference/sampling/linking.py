"""Compiling a PyTensor graph of a log-density and its gradient to a cached C function."""

import math
from hashlib import sha256
from typing import Any

import numba
import numpy as np
import pytensor
from pytensor.compile.mode import NUMBA, Mode
from pytensor.link.numba import NumbaLinker
from pytensor.link.numba.cache import compile_numba_function_src

from regimecast.inference.sampling import native

_SOURCE = """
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


class _Unwrapped(NumbaLinker):
    """Hands over the graph's Numba function and its cache key, which PyTensor would wrap for Python."""

    def fgraph_convert(self, fgraph: Any, **options: Any) -> Any:  # type: ignore[override]
        from pytensor.link.numba.dispatch.basic import numba_funcify_and_cache_key

        return numba_funcify_and_cache_key(fgraph, **options)

    def jit_compile(self, fn_and_cache: Any) -> Any:
        return fn_and_cache


_MODE = Mode(_Unwrapped(), NUMBA.provided_optimizer).including("local_remove_check_parameter")


def link(pieces: list[Any], data: list[Any], outputs: list[Any]) -> Any:
    """The function of a `Native` whose arguments are the number of steps, then `data`.

    A point is `pieces` end to end. `outputs` are the log-density and its gradient by each piece.
    """
    function: Any = pytensor.function([*pieces, *data], outputs, _MODE, on_unused_input="ignore")
    graph, key = function.vm.jit_fn
    offsets = np.cumsum([0, *(math.prod(piece.type.shape) for piece in pieces)])
    addresses = [f"point + {8 * n}" for n in offsets[:-1]] + [f"table[{n + 2}]" for n in range(len(data))]
    source = _SOURCE.format(
        entries=len(data) + 2,
        size=offsets[-1],
        arguments=", ".join(map(_array_at, addresses, [*pieces, *data])),
        copies="".join(_COPY.format(n + 1) for n in range(len(pieces))),
    )
    key = key and sha256(f"{key} {pytensor.config.numba__fastmath} {source}".encode()).hexdigest()
    names = {
        "graph": graph,
        "np": np,
        "carray": native.carray,
        "pointer": native.pointer,
        "__name__": __name__,
    }
    wrapper = compile_numba_function_src(source, "log_density", names, cache_key=key)
    return numba.cfunc(native.SIGNATURE, cache=key is not None)(wrapper)


def _array_at(address: str, variable: Any) -> str:
    shape = "".join(f"{'table[1]' if size is None else size}, " for size in variable.type.shape)
    return (
        f"carray(pointer({address}), ({shape}), np.{np.dtype(variable.dtype).name.replace('bool', 'bool_')})"
    )
