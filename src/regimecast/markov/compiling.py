"""How the kernels are compiled: cached, free of the GIL, and specialised on the number of regimes."""

import sys
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic

from regimecast.limits import MAX_REGIMES
from regimecast.runtime.caches import cached_jit

# Something whose length is the number of regimes. A tuple's length is part of its type, so Numba
# unrolls the loops over it; an array's is not, so one compilation serves every count.
# The tuple holds floats, since constant integers would be yet another type.
type Regimes = tuple[float, ...] | np.ndarray

# Numba's stubs describe these as seen from Python, not from compiled code.
_intrinsic: Any = intrinsic
_njit: Any = numba.njit
unsigned: Any = np.uint64  # as an index, it spares the test for counting from the end
YES: Any = np.True_  # Python's own constants would each compile the callee afresh
NO: Any = np.False_


def regimes_for(count: int) -> Regimes:
    return (0.0,) * count if count <= MAX_REGIMES else np.zeros(count)


def kernel[F: Callable[..., Any]](function: F, reorder_sums: bool = False) -> F:
    # Never "nnan" or "ninf": minus infinity is a legitimate log-probability.
    fastmath = {"contract", "reassoc"} if reorder_sums else {"contract"}
    return cached_jit(function, nogil=True, no_cfunc_wrapper=True, error_model="numpy", fastmath=fastmath)


def summing_kernel[F: Callable[..., Any]](function: F) -> F:
    """A kernel whose sums over time may be reordered, which lets them run in vector lanes."""
    return kernel(function, reorder_sums=True)


def inlined[F: Callable[..., Any]](function: F) -> F:
    return _njit(
        function, forceinline=True, no_cfunc_wrapper=True, error_model="numpy", fastmath={"contract"}
    )


@_intrinsic
def scratch(typing_context: Any, regimes: Any) -> Any:
    """One float a regime, on the stack. For a fixed count the compiler keeps them in registers."""

    def allocate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = context.get_value_type(types.float64)
        if isinstance(regimes, types.BaseTuple):
            return cgutils.alloca_once(builder, double, size=len(regimes))
        return builder.alloca(double, size=context.get_function(len, types.intp(regimes))(builder, arguments))

    return types.CPointer(types.float64)(regimes), allocate


@_intrinsic
def running_maximum(typing_context: Any, bests: Any, base: Any, matrix: Any, row: Any, regimes: Any) -> Any:
    """Take `base + matrix[row]` into `bests`, which row zero overwrites.

    It runs in vector lanes, which Numba denies so short a loop.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out, number, array, n, _ = arguments
        width = len(regimes) if isinstance(regimes, types.BaseTuple) else 1
        lanes, table = (
            cgutils.ir.VectorType(number.type, width),
            context.make_array(matrix)(context, builder, array),
        )
        count, bases = builder.extract_value(table.shape, 1), lanes(None)
        first = builder.gep(table.data, [builder.mul(n, count)])
        for lane in range(width):
            bases = builder.insert_element(bases, number, cgutils.int32_t(lane))
        with cgutils.for_range(builder, count.type(1) if width > 1 else count) as loop:
            to, of = (builder.bitcast(builder.gep(x, [loop.index]), lanes.as_pointer()) for x in (out, first))
            old, new = builder.load(to, align=8), builder.fadd(bases, builder.load(of, align=8))
            larger = builder.select(builder.fcmp_ordered(">", new, old), new, old)
            builder.store(builder.select(cgutils.is_null(builder, n), new, larger), to, align=8)
        return context.get_dummy_value()

    return types.none(bests, types.float64, matrix, types.intp, regimes), emit


_madvise: Any = types.ExternalFunction("madvise", types.intc(types.uintp, types.uintp, types.intc))
_ON_LINUX, _HUGE_PAGES, _PAGE, _LARGE = sys.platform == "linux", 14, 1 << 16, 1 << 22


@kernel
def workspace(shape: tuple[int, int]) -> np.ndarray:
    """`np.empty`, asking for huge pages as NumPy does and Numba does not.

    Without them, first touching the memory takes ten times as long as a pass over a million steps.
    """
    array = np.empty(shape)
    if _ON_LINUX:  # noqa: SIM102 (alone, the test is settled at compile time)
        if array.nbytes > _LARGE:
            skipped = _PAGE - np.int64(array.ctypes.data) % _PAGE
            _madvise(np.int64(array.ctypes.data) + skipped, array.nbytes - skipped, _HUGE_PAGES)
    return array
