"""Turning what callers pass into arrays that the kernels can trust."""

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from regimecast.errors import InputError
from regimecast.markov.compiling import kernel

_SUM_TOLERANCE = 1e-6


def as_distributions(values: ArrayLike, name: str) -> ndarray:
    """Return the values as a fresh array, after checking that its last axis holds distributions."""
    array = np.array(values, dtype=float, order="C", ndmin=1)
    if array.size and _rows_are_distributions(array.reshape(-1, array.shape[-1])):
        return array
    if array.size == 0 or not array.min() >= 0:
        raise InputError(f"{name} must hold probabilities, none negative or missing")
    totals = array.sum(axis=-1)
    subject = name if array.ndim == 1 else f"each row of {name}"
    worst_total = totals.flat[np.abs(totals - 1).argmax()]
    raise InputError(f"{subject} must sum to one, not {worst_total:.7g}")


@kernel
def _rows_are_distributions(rows: ndarray) -> bool:
    """Check every row. On a short series, NumPy's calls for this would cost as much as the recursion."""
    for i in range(rows.shape[0]):
        total = 0.0
        for j in range(rows.shape[1]):
            total += rows[i, j] if rows[i, j] >= 0 else np.nan
        if not abs(total - 1) <= _SUM_TOLERANCE:
            return False
    return True


def as_transition(values: ArrayLike) -> ndarray:
    """Return the values as a fresh array, after checking that they are transition matrices."""
    shape = np.shape(values)
    if len(shape) < 2 or shape[-1] != shape[-2]:
        raise InputError(f"the transition matrix must be square, not of shape {shape}")
    return as_distributions(values, "the transition matrix")


def as_chain(initial: ArrayLike, transition: ArrayLike, steps: int) -> tuple[ndarray, ndarray]:
    """Check and return a chain's initial distribution and transitions, with time as the last axis."""
    start = as_distributions(initial, "the initial distribution")
    matrices = as_transition(transition)
    count = matrices.shape[-1]
    if start.shape != (count,):
        raise InputError(f"the initial distribution has shape {start.shape}, but there are {count} regimes")
    if matrices.shape[:-2] not in {(), (steps,)}:
        raise InputError(
            f"transitions of shape {matrices.shape} are not one matrix, nor one for each of {steps} steps"
        )
    if matrices.ndim == 3:
        matrices = np.ascontiguousarray(np.moveaxis(matrices, 0, -1))
    return start, matrices
