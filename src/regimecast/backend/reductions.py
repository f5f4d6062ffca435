"""Plain loops for sums and maxima. PyTensor's own suit any strides, and take seconds to compile."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from pytensor import scalar
from pytensor.tensor.elemwise import CAReduce


class _Operation(NamedTuple):
    """The source of a reduction's first value, and of the step that takes in one more entry."""

    identity: str
    step: str


_OPERATIONS = {
    scalar.add: _Operation("0.0", "result + entry"),
    scalar.maximum: _Operation("-np.inf", "result if result >= entry else entry"),
}


class PlainReduction:
    """A stand-in for one of PyTensor's reductions, so that PyTensor's own conversion stays registered."""


def is_plain_reduction(op: Any, node: Any) -> bool:
    """Tell whether this node is a reduction that plain loops compute quickly."""
    if not isinstance(op, CAReduce) or op.scalar_op not in _OPERATIONS:
        return False
    shape = node.inputs[0].type.shape
    if len(shape) < 2 or node.outputs[0].dtype != "float64":
        return False
    # An array of known shape holds parameters, and is small.
    if None not in shape:
        return True
    # Otherwise time must be the last axis, which is contiguous, and the innermost loop must run over it.
    last_axis = len(shape) - 1
    return None not in shape[:-1] and last_axis in _reduced_axes(node)


def reduction_source(node: Any) -> str:
    """Write the source of a function `reduce(x)` that computes this node."""
    operation = _OPERATIONS[node.op.scalar_op]
    all_axes = range(node.inputs[0].ndim)
    reduced = _reduced_axes(node)
    kept = [axis for axis in all_axes if axis not in reduced]

    for_each_entry = [f"entry = x[{_tuple_source('i{}', all_axes)}]", f"result = {operation.step}"]
    for_each_result = [
        f"result = {operation.identity}",
        *_in_loops(reduced, for_each_entry),
        f"out[{_tuple_source('i{}', kept)}] = result",
    ]
    body = [
        f"out = np.empty({_tuple_source('x.shape[{}]', kept)})",
        *_in_loops(kept, for_each_result),
        "return out",
    ]
    return "\n".join(["def reduce(x):", *_indented(body)])


def _reduced_axes(node: Any) -> list[int]:
    all_axes = range(node.inputs[0].ndim)
    return [axis for axis in all_axes if node.op.axis is None or axis in node.op.axis]


def _in_loops(axes: list[int], lines: list[str]) -> list[str]:
    """Nest the lines in a loop over each axis, with the last axis innermost."""
    for axis in reversed(axes):
        lines = [f"for i{axis} in range(x.shape[{axis}]):", *_indented(lines)]
    return lines


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _tuple_source(template: str, axes: Iterable[int]) -> str:
    entries = "".join(f"{template.format(axis)}, " for axis in axes)
    return f"({entries})"
