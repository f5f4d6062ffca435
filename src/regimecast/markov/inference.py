"""What the data say about the hidden regimes, for given parameters.

Every function takes `initial` (regime), `A` (from, to) and `log_emission` (time, regime), the
log-density of each observation under each regime. `A` may also be (time, from, to), where `A[t]`
leads into step `t` and `A[0]` is not used.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from regimecast.errors import InputError
from regimecast.markov.chain import Seed
from regimecast.markov.checks import as_chain
from regimecast.markov.compiling import Regimes, regimes_for
from regimecast.markov.passes import (
    filter_pass,
    plain_likelihood_pass,
    sample_pass,
    smooth_pass,
    viterbi_pass,
)


class ExpectedCounts(NamedTuple):
    """The result of an E-step."""

    log_likelihood: float
    smoothed: ndarray  # (time, regime)
    transition_counts: ndarray  # (from, to): the expected number of such moves


class ForwardBackward(NamedTuple):
    """The result of the forward-backward algorithm."""

    log_likelihood: float
    filtered: ndarray  # (time, regime)
    smoothed: ndarray  # (time, regime)


def log_likelihood(initial: ArrayLike, A: ArrayLike, log_emission: ArrayLike) -> float:
    """Return log P(all observations), which is minus infinity if no path explains them.

    `initial` is (regime), `A` is (from, to) or (time, from, to), and `log_emission` is (time, regime).
    >>> result = rc.markov.log_likelihood([0.5, 0.5], A, log_emission)
    """
    start, transition, densities, regimes = _prepare(initial, A, log_emission)
    score = plain_likelihood_pass(start, transition, densities, regimes)
    if not math.isfinite(score):
        score = filter_pass(start, transition, densities, regimes, False)[0]
    if not math.isfinite(score):
        _require_numbers(densities)
    return score


def filtered(initial: ArrayLike, A: ArrayLike, log_emission: ArrayLike) -> ndarray:
    """Return P(regime at t | observations up to t), as (time, regime).

    `initial` is (regime), `A` is (from, to) or (time, from, to), and `log_emission` is (time, regime).
    >>> result = rc.markov.filtered([0.5, 0.5], A, log_emission)
    """
    start, transition, densities, regimes = _prepare(initial, A, log_emission)
    score, probabilities = filter_pass(start, transition, densities, regimes, False)
    _require_possible(score, densities)
    return probabilities.T


def smoothed(initial: ArrayLike, A: ArrayLike, log_emission: ArrayLike) -> ndarray:
    """Return P(regime at t | all observations), as (time, regime).

    `initial` is (regime), `A` is (from, to) or (time, from, to), and `log_emission` is (time, regime).
    >>> result = rc.markov.smoothed([0.5, 0.5], A, log_emission)
    """
    return expected_counts(initial, A, log_emission).smoothed


def forward_backward(initial: ArrayLike, A: ArrayLike, log_emission: ArrayLike) -> ForwardBackward:
    """Return the log-likelihood and the filtered and smoothed probabilities, from one pass.

    `initial` is (regime), `A` is (from, to) or (time, from, to), and `log_emission` is (time, regime).
    >>> result = rc.markov.forward_backward([0.5, 0.5], A, log_emission)
    """
    start, transition, densities, regimes = _prepare(initial, A, log_emission)
    score, _, _, smoothed_rows, filtered_rows = smooth_pass(
        start, transition, densities, regimes, True, False
    )
    _require_possible(score, densities)
    return ForwardBackward(score, filtered_rows.T, smoothed_rows.T)


def expected_counts(initial: ArrayLike, A: ArrayLike, log_emission: ArrayLike) -> ExpectedCounts:
    """Return the log-likelihood, smoothed probabilities and transition counts: Baum-Welch's E-step.

    `initial` is (regime), `A` is (from, to) or (time, from, to), and `log_emission` is (time, regime).
    >>> result = rc.markov.expected_counts([0.5, 0.5], A, log_emission)
    """
    start, transition, densities, regimes = _prepare(initial, A, log_emission)
    score, _, by_transition, smoothed_rows, _ = smooth_pass(
        start, transition, densities, regimes, False, False
    )
    _require_possible(score, densities)
    counts = transition * by_transition
    if counts.ndim == 3:
        counts = counts.sum(axis=-1)
    return ExpectedCounts(score, smoothed_rows.T, counts)


def viterbi(initial: ArrayLike, A: ArrayLike, log_emission: ArrayLike) -> ndarray:
    """Return the single likeliest path of regime numbers.

    `initial` is (regime), `A` is (from, to) or (time, from, to), and `log_emission` is (time, regime).
    >>> result = rc.markov.viterbi([0.5, 0.5], A, log_emission)
    """
    start, transition, densities, regimes = _prepare(initial, A, log_emission)
    score, path = viterbi_pass(start, transition, densities, regimes)
    _require_possible(score, densities)
    return path


def sample_paths(
    initial: ArrayLike, A: ArrayLike, log_emission: ArrayLike, size: int = 1, seed: Seed = None
) -> ndarray:
    """Draw `size` paths with `seed` from P(path | all observations), as (size, time).

    `initial` is (regime), `A` is (from, to) or (time, from, to), and `log_emission` is (time, regime).
    >>> paths = rc.markov.sample_paths([0.5, 0.5], A, log_emission, size=10, seed=1)
    """
    start, transition, densities, regimes = _prepare(initial, A, log_emission)
    steps = densities.shape[1]
    uniforms = np.random.default_rng(seed).random((size, steps))
    score, paths = sample_pass(start, transition, densities, regimes, uniforms)
    _require_possible(score, densities)
    return paths


def _prepare(
    initial: ArrayLike, A: ArrayLike, log_emission: ArrayLike
) -> tuple[ndarray, ndarray, ndarray, Regimes]:
    """Check the arguments and return those of a pass, with time as the last axis."""
    densities = np.asarray(log_emission, dtype=float)
    if densities.ndim != 2 or len(densities) == 0:
        raise InputError(f"log_emission must be (time, regime) with at least one step, not {densities.shape}")
    start, transition = as_chain(initial, A, len(densities))
    if densities.shape[1] != len(start):
        raise InputError(f"log_emission must be (time, {len(start)}), not {densities.shape}")
    by_regime = densities.T
    # Numba would compile afresh for an array that is strided or read-only.
    if not (by_regime.flags.c_contiguous and by_regime.flags.writeable):
        by_regime = by_regime.copy()
    return start, transition, by_regime, regimes_for(len(start))


def _require_numbers(log_emission: ndarray) -> None:
    if not log_emission.max() < np.inf:
        step = (log_emission < np.inf).all(axis=0).argmin()
        raise InputError(f"log_emission is NaN or plus infinity at step {step}")


def _require_possible(score: float, log_emission: ndarray) -> None:
    if not math.isfinite(score):
        _require_numbers(log_emission)
        raise InputError("the observations have probability zero: no path of regimes explains them")
