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

_FIRST_WINDOW, _GROWTH, _AGREEMENT = 128, 3, 1e-12
_NEVER = -1e300  # for the log of zero, which would make NaN


class _Transfer(NamedTuple):
    """Across a window, from each state at the step before it."""

    log_likelihoods: ndarray  # (draw, state before)
    filtered: ndarray  # (draw, state before, state at its last step)


def latest_filtered(hmm: Hmm, draws: Params) -> ndarray:
    """(draw, state), at the last step."""
    return _transfer(hmm, draws, 0, len(hmm), at_end=True).filtered[:, 0]


def priors(hmm: Hmm, draws: Params, starts: ndarray) -> ndarray:
    """(block, draw, state): P(state at each of `starts` | the observations before it). The first is zero."""
    found, filtered = [draws["initial"]], np.ones((len(draws["A"]), 1))
    for first, stop in pairwise(starts):
        across = _transfer(hmm, draws, first, stop, at_end=True)
        weights = softmax(across.log_likelihoods + _log(filtered), axis=1)
        filtered = (weights[..., None] * across.filtered).sum(axis=1)
        found.append(np.einsum("di,dij->dj", filtered, hmm.transition_into(draws, stop)))
    return np.array(found)


def log_futures(hmm: Hmm, draws: Params, lasts: ndarray) -> ndarray:
    """(block, draw, state): log P(the observations after each of `lasts` | state there), up to a constant."""
    found = [np.zeros_like(draws["initial"])]
    for before, last in zip(lasts[-2::-1], lasts[::-1], strict=False):
        across = _transfer(hmm, draws, before + 1, last + 1, at_end=False)
        future = across.log_likelihoods + logsumexp(_log(across.filtered) + found[-1][:, None], axis=2)
        found.append(future - future.max(axis=1, keepdims=True))
    return np.array(found[::-1])


def _transfer(hmm: Hmm, draws: Params, first: int, stop: int, at_end: bool) -> _Transfer:
    """Across those steps, or a window at one end of them that comes to the same."""
    length = _FIRST_WINDOW
    while length * hmm.dynamics.states < stop - first:
        across = _across(hmm, draws, *((stop - length, stop) if at_end else (first, first + length)))
        is_possible = (across.log_likelihoods > _NEVER).all()
        if is_possible and np.allclose(across.filtered, across.filtered[:, :1], rtol=_AGREEMENT, atol=1e-300):
            return across
        length *= _GROWTH
    return _across(hmm, draws, first, stop)


def _across(hmm: Hmm, draws: Params, first: int, stop: int) -> _Transfer:
    starts, found, done = hmm.transition_into(draws, first) if first else draws["initial"][:, None], [], 0
    for _, A, log_emission in hmm[first:stop].batches(draws):
        found.append(filtered_from(starts[done : done + len(A)], A, log_emission, kept=1))
        done += len(A)
    scores, filtered = map(np.concatenate, zip(*found, strict=True))
    is_possible = np.isfinite(scores)
    return _Transfer(
        np.where(is_possible, scores, _NEVER), np.where(is_possible[..., None], filtered[..., 0], 0)
    )


def _log(probabilities: ndarray) -> ndarray:
    return np.log(probabilities, out=np.full(probabilities.shape, _NEVER), where=probabilities > 0)
