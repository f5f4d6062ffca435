"""Log-densities as C functions, which call each other and which nutpie calls, with no Python in between.

On a short series, a call from Python costs three times as much as the density itself.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy import ndarray

from regimecast.runtime.caches import cached_jit

# From the addresses of a point, of room for its gradient, and of a table of arguments, to the log-density.
SIGNATURE = types.float64(types.int64, types.int64, types.int64)

# Numba's stubs describe these as seen from Python, not from compiled code.
_intrinsic: Any = intrinsic
carray: Any = numba.carray


class Native:
    """A C function with its arguments. Its table holds its own address, then each argument or its address."""

    def __init__(self, function: Any, *arguments: "int | ndarray | Native") -> None:
        tables = (each.table if isinstance(each, Native) else each for each in arguments)
        laid_out = [np.ascontiguousarray(each) if isinstance(each, ndarray) else each for each in tables]
        entries = (each.ctypes.data if isinstance(each, ndarray) else each for each in laid_out)
        self.table: ndarray = np.array([function.address, *entries], np.int64)
        self._owners = function, arguments, laid_out  # keeps every address alive

    def __call__(self, point: ndarray) -> tuple[float, ndarray]:
        return _evaluate(self.table, np.array(point, float))

    def values(self, points: ndarray) -> ndarray:
        """The log-density of each row."""
        return _evaluate_rows(self.table, np.array(points, float, order="C"))


@cache
def c_function(function: Callable[..., Any], signature: Any = SIGNATURE) -> Any:
    """Compiled when it is first asked for."""
    return cached_jit(function, partial(as_cfunc, signature), error_model="numpy")


def as_cfunc(signature: Any, function: Callable[..., Any], **options: Any) -> Any:
    return numba.cfunc(signature, **options)(function)


@_intrinsic
def pointer(typing_context: Any, address: Any) -> Any:
    def cast(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.int64), cast


@_intrinsic
def call(typing_context: Any, point: Any, gradient: Any, table: Any) -> Any:
    """Run the `Native` whose table is at that address."""

    def run(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = context.get_function_pointer_type(types.ExternalFunctionPointer(SIGNATURE, id))
        return builder.call(builder.load(builder.inttoptr(arguments[2], function.as_pointer())), arguments)

    return SIGNATURE, run


@partial(cached_jit, nogil=True)
def _evaluate(table: ndarray, point: ndarray) -> tuple[float, ndarray]:
    gradient = np.empty(len(point))
    return call(point.ctypes.data, gradient.ctypes.data, table.ctypes.data), gradient


@partial(cached_jit, nogil=True)
def _evaluate_rows(table: ndarray, points: ndarray) -> ndarray:
    values = np.empty(len(points))
    for n in range(len(points)):
        values[n] = _evaluate(table, points[n])[0]
    return values
