"""Operations that Numba's Python subset lacks, written with its low-level extension interface.

They can be called only from compiled code. Each returns its signature and a function that emits LLVM code.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# A log-density takes the addresses of a point, of room for its gradient, and of a table of arguments.
DENSITY_SIGNATURE = types.float64(types.int64, types.int64, types.int64)

# Numba's stubs describe this as seen from Python, not from compiled code.
_intrinsic: Any = intrinsic


@_intrinsic
def pointer(typing_context: Any, address: Any) -> Any:
    """Turn an integer address into a pointer."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.int64), emit


@_intrinsic
def call(typing_context: Any, point: Any, gradient: Any, table: Any) -> Any:
    """Call the log-density whose address is the first entry of the table at the address `table`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        numba_type = types.ExternalFunctionPointer(DENSITY_SIGNATURE, id)
        function_type = context.get_function_pointer_type(numba_type)
        first_entry = builder.inttoptr(arguments[2], function_type.as_pointer())
        return builder.call(builder.load(first_entry), arguments)

    return DENSITY_SIGNATURE, emit


@_intrinsic
def scratch(typing_context: Any, regimes: Any) -> Any:
    """Allocate one float for each regime on the stack. For a fixed count, they stay in registers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = context.get_value_type(types.float64)
        if isinstance(regimes, types.BaseTuple):
            return cgutils.alloca_once(builder, double, size=len(regimes))
        length = context.get_function(len, types.intp(regimes))
        return builder.alloca(double, size=length(builder, arguments))

    return types.CPointer(types.float64)(regimes), emit


@_intrinsic
def running_maximum(typing_context: Any, maxima: Any, base: Any, matrix: Any, row: Any, regimes: Any) -> Any:
    """Set `maxima` to the larger of itself and `base + matrix[row]`, or to the latter if `row` is zero.

    It runs in vector lanes, which Numba would not use for so short a loop.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        maxima_start, base_value, matrix_value, row_number, _ = arguments
        width = len(regimes) if isinstance(regimes, types.BaseTuple) else 1
        vector_type = cgutils.ir.VectorType(base_value.type, width)
        array = context.make_array(matrix)(context, builder, matrix_value)
        columns = builder.extract_value(array.shape, 1)
        row_start = builder.gep(array.data, [builder.mul(row_number, columns)])

        bases = vector_type(None)
        for lane in range(width):
            bases = builder.insert_element(bases, base_value, cgutils.int32_t(lane))

        # A fixed count of regimes takes one wide vector. Any other takes the columns one at a time.
        iterations = columns.type(1) if width > 1 else columns
        with cgutils.for_range(builder, iterations) as loop:
            target = builder.bitcast(builder.gep(maxima_start, [loop.index]), vector_type.as_pointer())
            source = builder.bitcast(builder.gep(row_start, [loop.index]), vector_type.as_pointer())
            old = builder.load(target, align=8)
            new = builder.fadd(bases, builder.load(source, align=8))
            larger = builder.select(builder.fcmp_ordered(">", new, old), new, old)
            is_first_row = cgutils.is_null(builder, row_number)
            builder.store(builder.select(is_first_row, new, larger), target, align=8)
        return context.get_dummy_value()

    return types.none(maxima, types.float64, matrix, types.intp, regimes), emit
