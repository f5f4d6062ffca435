"""Plain loops for sums and maxima. PyTensor's own suit any strides, and take seconds to compile."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from pytensor import scalar
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key
from pytensor.link.numba.dispatch.elemwise import numba_funcify_CAReduce
from pytensor.tensor.elemwise import CAReduce

from regimecast.model.graph.caching import cache_key
from regimecast.runtime.sources import short_digest

PLAIN_REDUCTIONS = {
    "plain_reductions": True
}  # options of a conversion to Numba. Others' are left as they are
_KINDS = {scalar.add: ("0.0", "a + b"), scalar.maximum: ("-np.inf", "a if a >= b else b")}


@register_funcify_and_cache_key(CAReduce)
def _under_numba(op: Any, node: Any, **options: Any) -> tuple[Callable[..., Any], str]:
    shape, out = node.inputs[0].type.shape, node.outputs[0]
    reduced = [n for n in range(len(shape)) if op.axis is None or n in op.axis]
    # Parameters are small, and time is contiguous.
    is_quick = len(shape) > 1 and (
        None not in shape or (None not in shape[:-1] and len(shape) - 1 in reduced)
    )
    if not (
        options.get("plain_reductions") and op.scalar_op in _KINDS and is_quick and out.dtype == "float64"
    ):
        return numba_funcify_CAReduce(op, node, **options)
    source = _source(reduced, len(shape), *_KINDS[op.scalar_op])
    function = compile_numba_function_src(source, "reduce", {"np": np, "__name__": __name__})
    return numba_njit(function), cache_key(short_digest(source))


def _source(reduced: list[int], ndim: int, identity: str, step: str) -> str:
    def loops(axes: list[int], indent: int) -> list[str]:
        return [f"{' ' * (indent + at)}for i{n} in range(x.shape[{n}]):" for at, n in enumerate(axes)]

    def listed(form: str, axes: Iterable[int]) -> str:
        return "(" + "".join(form.format(n) + ", " for n in axes) + ")"

    kept = [n for n in range(ndim) if n not in reduced]
    outer, inner = " " * (1 + len(kept)), " " * (1 + ndim)
    lines = ["def reduce(x):", f" out = np.empty({listed('x.shape[{}]', kept)})", *loops(kept, 1)]
    lines += [f"{outer}a = {identity}", *loops(reduced, len(outer))]
    lines += [f"{inner}b = x[{listed('i{}', range(ndim))}]", f"{inner}a = {step}"]
    return "\n".join([*lines, f"{outer}out[{listed('i{}', kept)}] = a", " return out"])
