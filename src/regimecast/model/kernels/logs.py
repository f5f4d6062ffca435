"""A logarithm that runs in vector lanes."""

from numpy import ndarray

from regimecast.markov.arithmetic import quick_log
from regimecast.markov.compiling import kernel


@kernel
def take_logs(values: ndarray) -> None:
    """Replace each value by its log."""
    for n in range(len(values)):
        values[n] = quick_log(values[n])
