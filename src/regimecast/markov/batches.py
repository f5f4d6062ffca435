"""Passes under many sets of parameters in one compiled call, which spares a short series Python's overhead.

`initial`, `A` and `log_emission` are as in `inference`, each with a leading axis. They are not checked.
"""

import numpy as np
from numpy import ndarray

from regimecast.markov.compiling import YES, Regimes, kernel, regimes_for
from regimecast.markov.passes import filter_pass, smooth_pass, viterbi_pass


def filtered_each(initial: ndarray, A: ndarray, log_emission: ndarray) -> ndarray:
    """Return the filtered probabilities under each set of parameters, as (set, time, regime)."""
    steps = log_emission.shape[1]
    _, probabilities = filtered_from(initial[:, None], A, log_emission, steps)
    return probabilities[:, 0].swapaxes(1, 2)


def filtered_from(starts: ndarray, A: ndarray, log_emission: ndarray, kept: int) -> tuple[ndarray, ndarray]:
    """Filter from each of several initial distributions, which are (set, start, regime).

    The results are the log-likelihoods, and the last `kept` steps' filtered probabilities as
    (set, start, regime, time).
    """
    log_likelihoods = np.empty(starts.shape[:2])
    probabilities = np.empty((*starts.shape, kept))
    _filter(log_likelihoods, probabilities, *_laid_out(starts, A, log_emission))
    return log_likelihoods, probabilities


def add_probabilities(totals: ndarray, initial: ndarray, A: ndarray, log_emission: ndarray) -> None:
    """Add the filtered and the smoothed probabilities to `totals`.

    It is (set, 2, regime, time), or has one row that sums over all sets.
    """
    _add_probabilities(totals, *_laid_out(initial, A, log_emission))


def count_matches(
    counts: ndarray, path: ndarray, labels: ndarray, initial: ndarray, A: ndarray, log_emission: ndarray
) -> None:
    """Add to `counts`, at each step, how many Viterbi paths agree with `path`. `labels` names each state."""
    _count_matches(counts, path, labels, *_laid_out(initial, A, log_emission))


def _laid_out(
    initial: ndarray, A: ndarray, log_emission: ndarray
) -> tuple[ndarray, ndarray, ndarray, Regimes]:
    """Return a kernel's arguments, with time as the last axis."""
    transition = A if A.ndim == 3 else np.moveaxis(A, 1, -1)
    by_regime = log_emission.swapaxes(1, 2)
    regimes = regimes_for(initial.shape[-1])
    return _for_kernel(initial), _for_kernel(transition), _for_kernel(by_regime), regimes


def _for_kernel(array: ndarray) -> ndarray:
    """Make an array contiguous and writable, since Numba would compile afresh for any other kind."""
    return np.require(array, float, ["C", "W"])


@kernel
def _add(totals: ndarray, probabilities: ndarray) -> None:
    for k in range(probabilities.shape[0]):
        for t in range(probabilities.shape[1]):
            totals[k, t] += probabilities[k, t]


@kernel
def _filter(
    log_likelihoods: ndarray,
    out: ndarray,
    starts: ndarray,
    transition: ndarray,
    log_emission: ndarray,
    regimes: Regimes,
) -> None:
    skipped = log_emission.shape[2] - out.shape[3]
    for n in range(starts.shape[0]):
        for start in range(starts.shape[1]):
            log_likelihoods[n, start], filtered = filter_pass(
                starts[n, start], transition[n], log_emission[n], regimes, YES
            )
            for k in range(len(regimes)):
                for t in range(out.shape[3]):
                    out[n, start, k, t] = filtered[k, skipped + t]


@kernel
def _add_probabilities(
    totals: ndarray, initial: ndarray, transition: ndarray, log_emission: ndarray, regimes: Regimes
) -> None:
    for n in range(len(initial)):
        _, _, _, smoothed, filtered = smooth_pass(
            initial[n], transition[n], log_emission[n], regimes, YES, YES
        )
        _add(totals[n % len(totals), 0], filtered)
        _add(totals[n % len(totals), 1], smoothed)


@kernel
def _count_matches(
    counts: ndarray,
    path: ndarray,
    labels: ndarray,
    initial: ndarray,
    transition: ndarray,
    log_emission: ndarray,
    regimes: Regimes,
) -> None:
    for n in range(len(initial)):
        _, viterbi_path = viterbi_pass(initial[n], transition[n], log_emission[n], regimes)
        for t in range(len(path)):
            counts[t] += labels[viterbi_path[t]] == path[t]
