"""A log-density in the form that nutpie samples. The draws are one variable, named by `VARIABLE`.

nutpie's own compilation of a PyMC model is not cached, and would cost ten seconds in every process.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, Protocol

import numba
import numpy as np
from numba import types
from numpy import ndarray
from nutpie.compiled_pyfunc import from_pyfunc

from regimecast.backend.fallback import fast_or_slow
from regimecast.backend.intrinsics import call, pointer
from regimecast.backend.jit import cached_cfunc

VARIABLE = "z"

_CALLBACK_SIGNATURE = types.int64(types.int64, types.int64, types.int64, types.int64, types.int64)
_SUCCESS = 0
_DIVERGENCE = 1  # nutpie takes any positive status for one

# Numba's stubs describe this as seen from Python, not from compiled code.
_carray: Any = numba.carray

# This takes a chain's seed and returns its first point.
type Start = Callable[[int], ndarray]


class Density(Protocol):
    """A log-density that both Python and compiled code can call."""

    table: ndarray  # as `intrinsics.call` takes it

    def __call__(self, point: ndarray) -> tuple[float, ndarray]: ...


def nutpie_model(density: Density, start: Start) -> Any:
    """Wrap a log-density for `nutpie.sample`. The caller must keep `density` alive while it is sampled."""
    size = len(start(0))
    return fast_or_slow(
        lambda: _called_from_c(density, start, size),
        lambda: _called_from_python(density, start, size),
    )


def _called_from_c(density: Density, start: Start, size: int) -> Any:
    """Build a model that nutpie calls without the GIL, so that chains run side by side."""
    from nutpie.compile_pymc import CompiledPyMCModel

    return CompiledPyMCModel(
        compiled_logp_func=_callback(_evaluate),
        compiled_expand_func=_callback(_record_draw),
        initial_point_func=start,
        user_data=density.table,
        n_expanded=size,
        shape_info=([VARIABLE], [slice(size)], [(size,)]),
        _n_dim=size,
        _shapes={VARIABLE: (size,)},
        _coords={},
        dims={},
        shared_data={},
        shared_var_keys={},
        logp_func=None,
        expand_func=None,
        reparameterized_names=[],
    )


def _called_from_python(density: Density, start: Start, size: int) -> Any:
    """Build a model through nutpie's public interface for Python functions."""

    def record_draw(point: ndarray) -> dict[str, ndarray]:
        return {VARIABLE: point.copy()}

    return from_pyfunc(
        size,
        make_logp_fn=lambda: density,
        make_expand_fn=lambda *seeds: record_draw,
        expanded_dtypes=[np.dtype(np.float64)],
        expanded_shapes=[(size,)],
        expanded_names=[VARIABLE],
        make_initial_point_fn=start,
    )


@cache
def _callback(function: Callable[..., int]) -> Any:
    return cached_cfunc(function, _CALLBACK_SIGNATURE, error_model="numpy")


def _evaluate(size: int, point: int, gradient: int, result: int, table: int) -> int:
    """Write the log-density and its gradient to their addresses, and return a status."""
    logp = call(point, gradient, table)
    _carray(pointer(result), 1, np.float64)[0] = logp
    # The sum is finite only if every term is.
    total = logp
    for derivative in _carray(pointer(gradient), size, np.float64):
        total += derivative
    return _SUCCESS if math.isfinite(total) else _DIVERGENCE


def _record_draw(size: int, draw_size: int, point: int, draw: int, table: int) -> int:
    """Copy the point to the address of the draw, and return a status."""
    source = _carray(pointer(point), size, np.float64)
    target = _carray(pointer(draw), size, np.float64)
    for n in range(size):
        target[n] = source[n]
    return _SUCCESS
