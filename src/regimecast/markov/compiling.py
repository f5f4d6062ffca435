"""How the kernels are compiled: cached, free of the GIL, and specialised on the number of regimes."""

import sys
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types

from regimecast.backend.jit import cached_jit
from regimecast.limits import MAX_REGIMES

# The length of this is the number of regimes. A tuple's length is part of its type, so Numba
# unrolls the loops over it; an array's is not, so one compilation serves every count.
# The tuple holds floats, since constant integers would be yet another type.
type Regimes = tuple[float, ...] | np.ndarray

# Numba's stubs describe these as seen from Python, not from compiled code.
_njit: Any = numba.njit
unsigned: Any = np.uint64  # as an index, it spares the test for counting from the end
YES: Any = np.True_  # Python's own constants would each compile the callee afresh
NO: Any = np.False_


def regimes_for(count: int) -> Regimes:
    """Return the argument by which a kernel knows the number of regimes."""
    if count <= MAX_REGIMES:
        return (0.0,) * count
    return np.zeros(count)


def kernel[F: Callable[..., Any]](function: F, reorder_sums: bool = False) -> F:
    """Compile a function that Python or other kernels may call."""
    # The flags "nnan" and "ninf" are left out, because minus infinity is a legitimate log-probability.
    fastmath = {"contract", "reassoc"} if reorder_sums else {"contract"}
    return cached_jit(function, nogil=True, no_cfunc_wrapper=True, error_model="numpy", fastmath=fastmath)


def summing_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a kernel whose sums over time may be reordered, which lets them run in vector lanes."""
    return kernel(function, reorder_sums=True)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a small function into each of its callers."""
    return _njit(
        function, forceinline=True, no_cfunc_wrapper=True, error_model="numpy", fastmath={"contract"}
    )


_madvise: Any = types.ExternalFunction("madvise", types.intc(types.uintp, types.uintp, types.intc))
_ON_LINUX = sys.platform == "linux"
_MADV_HUGEPAGE = 14
_PAGE_BYTES = 1 << 16  # a multiple of every usual page size
_LARGE_BYTES = 1 << 22


@kernel
def workspace(shape: tuple[int, int]) -> np.ndarray:
    """Allocate as `np.empty` does, but ask for huge pages, which Numba does not.

    Without them, first touching the memory takes ten times as long as a pass over a million steps.
    """
    array = np.empty(shape)
    if _ON_LINUX:  # noqa: SIM102 (alone, the test is settled at compile time)
        if array.nbytes > _LARGE_BYTES:
            skipped = _PAGE_BYTES - np.int64(array.ctypes.data) % _PAGE_BYTES
            _madvise(np.int64(array.ctypes.data) + skipped, array.nbytes - skipped, _MADV_HUGEPAGE)
    return array
