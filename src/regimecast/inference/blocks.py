"""A long series in blocks of time, each of which gets exactly what the rest of the series says of it.

A filter forgets where it started. So a block is first tried through a short window at the edge that matters,
and more of it is read only while filters from different starts still disagree.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy.special import logsumexp, softmax

from regimecast.markov.batches import filtered_from
from regimecast.model import Hmm, Params

_FIRST_WINDOW = 128
_WINDOW_GROWTH = 3
_RELATIVE_TOLERANCE = 1e-12
_LOG_OF_ZERO = -1e300  # Minus infinity would make NaN.


class _Transfer(NamedTuple):
    """The result of filtering across a window from each state at the step before it.

    Attributes:
        log_likelihoods: The window's log-likelihood, as (draw, state before).
        filtered: The probabilities at its last step, as (draw, state before, state).
    """

    log_likelihoods: ndarray
    filtered: ndarray

    @property
    def has_forgotten_start(self) -> bool:
        """Tell whether the filter ends the same from every start."""
        if not (self.log_likelihoods > _LOG_OF_ZERO).all():
            return False
        return np.allclose(self.filtered, self.filtered[:, :1], rtol=_RELATIVE_TOLERANCE, atol=1e-300)


def latest_filtered(hmm: Hmm, draws: Params) -> ndarray:
    """Return the filtered probabilities at the last step, as (draw, state)."""
    return _shortest_transfer(hmm, draws, 0, len(hmm), at_end=True).filtered[:, 0]


def priors(hmm: Hmm, draws: Params, starts: ndarray) -> ndarray:
    """Return the states' probabilities at each of `starts`, given the observations before it.

    The result is (block, draw, state). The first of `starts` must be zero.
    """
    found = [draws["initial"]]
    filtered = np.ones((len(draws["A"]), 1))
    for first, stop in pairwise(starts):
        transfer = _shortest_transfer(hmm, draws, first, stop, at_end=True)
        weights = softmax(transfer.log_likelihoods + _log(filtered), axis=1)
        filtered = (weights[..., None] * transfer.filtered).sum(axis=1)
        found.append(np.einsum("di,dij->dj", filtered, hmm.transition_into(draws, stop)))
    return np.array(found)


def log_backward_messages(hmm: Hmm, draws: Params, lasts: ndarray) -> ndarray:
    """Return the log-likelihood of the observations after each of `lasts`, given the state there.

    The result is (block, draw, state), and is right up to a constant for each block and draw.
    """
    found = [np.zeros_like(draws["initial"])]
    for last, previous_last in pairwise(lasts[::-1]):
        transfer = _shortest_transfer(hmm, draws, previous_last + 1, last + 1, at_end=False)
        beyond = logsumexp(_log(transfer.filtered) + found[-1][:, None], axis=2)
        message = transfer.log_likelihoods + beyond
        found.append(message - message.max(axis=1, keepdims=True))
    return np.array(found[::-1])


def _shortest_transfer(hmm: Hmm, draws: Params, first: int, stop: int, at_end: bool) -> _Transfer:
    """Filter from `first` until `stop`, or across a window at one end that gives the same result."""
    length = _FIRST_WINDOW
    while length * hmm.dynamics.states < stop - first:
        window_start = stop - length if at_end else first
        transfer = _transfer(hmm, draws, window_start, window_start + length)
        if transfer.has_forgotten_start:
            return transfer
        length *= _WINDOW_GROWTH
    return _transfer(hmm, draws, first, stop)


def _transfer(hmm: Hmm, draws: Params, first: int, stop: int) -> _Transfer:
    """Filter every step from `first` until `stop`."""
    starts = hmm.transition_into(draws, first) if first else draws["initial"][:, None]
    log_likelihood_batches = []
    filtered_batches = []
    done = 0
    for _, A, log_emission in hmm[first:stop].batches(draws):
        log_likelihoods, filtered = filtered_from(starts[done : done + len(A)], A, log_emission, kept=1)
        log_likelihood_batches.append(log_likelihoods)
        filtered_batches.append(filtered[..., 0])
        done += len(A)
    log_likelihoods = np.concatenate(log_likelihood_batches)
    filtered = np.concatenate(filtered_batches)
    is_possible = np.isfinite(log_likelihoods)
    return _Transfer(
        log_likelihoods=np.where(is_possible, log_likelihoods, _LOG_OF_ZERO),
        filtered=np.where(is_possible[..., None], filtered, 0),
    )


def _log(probabilities: ndarray) -> ndarray:
    return np.log(probabilities, out=np.full(probabilities.shape, _LOG_OF_ZERO), where=probabilities > 0)
