"""Filtering under many sets of parameters in one compiled call."""

import numpy as np
from numpy import ndarray

from regimecast.markov.compiling import Regimes, kernel, regimes_for
from regimecast.markov.passes import filter_pass


def filtered_each(initial: ndarray, A: ndarray, log_emission: ndarray) -> ndarray:
    """`filtered`, with a leading axis on every argument and on the result. The inputs are not checked."""
    time_last = A if A.ndim == 3 else np.moveaxis(A, 1, -1)
    start, moves, densities = (
        np.require(x, float, ["C", "W"]) for x in (initial, time_last, log_emission.swapaxes(1, 2))
    )
    return _filter_each(start, moves, densities, regimes_for(initial.shape[1])).swapaxes(1, 2)


@kernel
def _filter_each(initial: ndarray, transition: ndarray, log_emission: ndarray, regimes: Regimes) -> ndarray:
    probabilities = np.empty(log_emission.shape)
    for n in range(len(initial)):
        _, one = filter_pass(initial[n], transition[n], log_emission[n], regimes, True)
        for k in range(len(regimes)):
            for t in range(one.shape[1]):
                probabilities[n, k, t] = one[k, t]
    return probabilities
