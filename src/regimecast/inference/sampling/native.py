"""Log-densities as C functions, which call each other and which nutpie calls, with no Python in between.

On a short series, a call from Python costs three times as much as the density itself.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
import numpy as np
from numpy import ndarray

from regimecast.backend.intrinsics import DENSITY_SIGNATURE as SIGNATURE
from regimecast.backend.intrinsics import call, pointer
from regimecast.backend.jit import cached_cfunc, cached_jit

__all__ = ["SIGNATURE", "Native", "c_function", "call", "carray", "pointer"]

# Numba's stubs describe this as seen from Python, not from compiled code.
carray: Any = numba.carray


class Native:
    """A log-density's C function, bound to its arguments.

    Its `table` holds the function's address and then one entry for each argument: an integer itself, the
    address of an array, or the address of another density's table.
    """

    def __init__(self, function: Any, *arguments: "int | ndarray | Native") -> None:
        entries = [function.address]
        # Whatever the table points to must live as long as the table.
        self._referents = [function, *arguments]
        for argument in arguments:
            if isinstance(argument, Native):
                entries.append(argument.table.ctypes.data)
            elif isinstance(argument, ndarray):
                contiguous = np.ascontiguousarray(argument)
                self._referents.append(contiguous)
                entries.append(contiguous.ctypes.data)
            else:
                entries.append(argument)
        self.table: ndarray = np.array(entries, np.int64)

    def __call__(self, point: ndarray) -> tuple[float, ndarray]:
        """Return the log-density at a point, and its gradient."""
        return _evaluate(self.table, np.array(point, float))

    def values(self, points: ndarray) -> ndarray:
        """Return the log-density at each row of `points`."""
        return _evaluate_rows(self.table, np.array(points, float, order="C"))


@cache
def c_function(function: Callable[..., Any]) -> Any:
    """Compile a log-density as a C function, when it is first asked for."""
    return cached_cfunc(function, SIGNATURE, error_model="numpy")


@partial(cached_jit, nogil=True)
def _evaluate(table: ndarray, point: ndarray) -> tuple[float, ndarray]:
    gradient = np.empty(len(point))
    logp = call(point.ctypes.data, gradient.ctypes.data, table.ctypes.data)
    return logp, gradient


@partial(cached_jit, nogil=True)
def _evaluate_rows(table: ndarray, points: ndarray) -> ndarray:
    values = np.empty(len(points))
    for n in range(len(points)):
        values[n] = _evaluate(table, points[n])[0]
    return values
