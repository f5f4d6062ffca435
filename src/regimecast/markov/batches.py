"""Passes under many sets of parameters in one compiled call, which spares a short series Python's overhead.

`initial`, `A` and `log_emission` are as in `inference`, each with a leading axis. They are not checked.
"""

import numpy as np
from numpy import ndarray

from regimecast.markov.compiling import YES, Regimes, kernel, regimes_for
from regimecast.markov.passes import filter_pass, smooth_pass, viterbi_pass


def filtered_each(initial: ndarray, A: ndarray, log_emission: ndarray) -> ndarray:
    """As (set, time, regime)."""
    return filtered_from(initial[:, None], A, log_emission, log_emission.shape[1])[1][:, 0].swapaxes(1, 2)


def filtered_from(starts: ndarray, A: ndarray, log_emission: ndarray, kept: int) -> tuple[ndarray, ndarray]:
    """From each of several initial distributions, which are (set, start, regime).

    Gives log-likelihoods, and the last `kept` steps' filtered probabilities as (set, start, regime, time).
    """
    scores, probabilities = np.empty(starts.shape[:2]), np.empty((*starts.shape, kept))
    _filter(scores, probabilities, *_laid_out(starts, A, log_emission))
    return scores, probabilities


def add_probabilities(totals: ndarray, initial: ndarray, A: ndarray, log_emission: ndarray) -> None:
    """Add the filtered and the smoothed to `totals`: (set, 2, regime, time), or one row for all sets."""
    _add_probabilities(totals, *_laid_out(initial, A, log_emission))


def count_matches(
    counts: ndarray, path: ndarray, labels: ndarray, initial: ndarray, A: ndarray, log_emission: ndarray
) -> None:
    """Add to `counts`, at each step, how many Viterbi paths agree with `path`. `labels` names each state."""
    _count_matches(counts, path, labels, *_laid_out(initial, A, log_emission))


def _laid_out(
    initial: ndarray, A: ndarray, log_emission: ndarray
) -> tuple[ndarray, ndarray, ndarray, Regimes]:
    time_last = A if A.ndim == 3 else np.moveaxis(A, 1, -1)
    start, moves, densities = (
        np.require(x, float, ["C", "W"]) for x in (initial, time_last, log_emission.swapaxes(1, 2))
    )
    return start, moves, densities, regimes_for(initial.shape[-1])


@kernel
def _add(totals: ndarray, probabilities: ndarray) -> None:
    for k in range(probabilities.shape[0]):
        for t in range(probabilities.shape[1]):
            totals[k, t] += probabilities[k, t]


@kernel
def _filter(
    scores: ndarray,
    out: ndarray,
    starts: ndarray,
    transition: ndarray,
    log_emission: ndarray,
    regimes: Regimes,
) -> None:
    skipped = log_emission.shape[2] - out.shape[3]
    for n in range(starts.shape[0]):
        for start in range(starts.shape[1]):
            scores[n, start], filtered = filter_pass(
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
        _, own = viterbi_pass(initial[n], transition[n], log_emission[n], regimes)
        for t in range(len(path)):
            counts[t] += labels[own[t]] == path[t]
