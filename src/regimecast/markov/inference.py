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
    log_likelihood: float
    smoothed: ndarray  # (time, regime)
    transition_counts: ndarray  # (from, to): the expected number of such moves


class ForwardBackward(NamedTuple):
    log_likelihood: float
    filtered: ndarray  # (time, regime)
    smoothed: ndarray  # (time, regime)


def log_likelihood(initial: ArrayLike, A: ArrayLike, log_emission: ArrayLike) -> float:
    """log P(all observations): minus infinity if no path explains them.

    `initial` is (regime), `A` is (from, to) or (time, from, to), and `log_emission` is (time, regime).
    >>> result = rc.markov.log_likelihood([0.5, 0.5], A, log_emission)
    """
    inputs = _prepare(initial, A, log_emission)
    if not math.isfinite(score := plain_likelihood_pass(*inputs)):
        score = filter_pass(*inputs, False)[0]
    if not math.isfinite(score):
        _require_numbers(inputs[2])
    return score


def filtered(initial: ArrayLike, A: ArrayLike, log_emission: ArrayLike) -> ndarray:
    """P(regime at t | observations up to t), as (time, regime).

    `initial` is (regime), `A` is (from, to) or (time, from, to), and `log_emission` is (time, regime).
    >>> result = rc.markov.filtered([0.5, 0.5], A, log_emission)
    """
    inputs = _prepare(initial, A, log_emission)
    score, probabilities = filter_pass(*inputs, False)
    _require_possible(score, inputs[2])
    return probabilities.T


def smoothed(initial: ArrayLike, A: ArrayLike, log_emission: ArrayLike) -> ndarray:
    """P(regime at t | all observations), as (time, regime).

    `initial` is (regime), `A` is (from, to) or (time, from, to), and `log_emission` is (time, regime).
    >>> result = rc.markov.smoothed([0.5, 0.5], A, log_emission)
    """
    return expected_counts(initial, A, log_emission).smoothed


def forward_backward(initial: ArrayLike, A: ArrayLike, log_emission: ArrayLike) -> ForwardBackward:
    """The log-likelihood and the filtered and smoothed probabilities, from one pass.

    `initial` is (regime), `A` is (from, to) or (time, from, to), and `log_emission` is (time, regime).
    >>> result = rc.markov.forward_backward([0.5, 0.5], A, log_emission)
    """
    inputs = _prepare(initial, A, log_emission)
    score, _, _, smooth, filter_ = smooth_pass(*inputs, True, False)
    _require_possible(score, inputs[2])
    return ForwardBackward(score, filter_.T, smooth.T)


def expected_counts(initial: ArrayLike, A: ArrayLike, log_emission: ArrayLike) -> ExpectedCounts:
    """The E-step of Baum-Welch: the log-likelihood, smoothed probabilities and transition counts.

    `initial` is (regime), `A` is (from, to) or (time, from, to), and `log_emission` is (time, regime).
    >>> result = rc.markov.expected_counts([0.5, 0.5], A, log_emission)
    """
    inputs = _prepare(initial, A, log_emission)
    score, _, by_transition, smooth, _ = smooth_pass(*inputs, False, False)
    _require_possible(score, inputs[2])
    counts = inputs[1] * by_transition
    return ExpectedCounts(score, smooth.T, counts if counts.ndim == 2 else counts.sum(axis=-1))


def viterbi(initial: ArrayLike, A: ArrayLike, log_emission: ArrayLike) -> ndarray:
    """The single likeliest path of regime numbers.

    `initial` is (regime), `A` is (from, to) or (time, from, to), and `log_emission` is (time, regime).
    >>> result = rc.markov.viterbi([0.5, 0.5], A, log_emission)
    """
    inputs = _prepare(initial, A, log_emission)
    score, path = viterbi_pass(*inputs)
    _require_possible(score, inputs[2])
    return path


def sample_paths(
    initial: ArrayLike, A: ArrayLike, log_emission: ArrayLike, size: int = 1, seed: Seed = None
) -> ndarray:
    """`size` paths drawn with `seed` from P(path | all observations), as (size, time).

    `initial` is (regime), `A` is (from, to) or (time, from, to), and `log_emission` is (time, regime).
    >>> paths = rc.markov.sample_paths([0.5, 0.5], A, log_emission, size=10, seed=1)
    """
    inputs = _prepare(initial, A, log_emission)
    score, paths = sample_pass(*inputs, np.random.default_rng(seed).random((size, inputs[2].shape[1])))
    _require_possible(score, inputs[2])
    return paths


def _prepare(
    initial: ArrayLike, A: ArrayLike, log_emission: ArrayLike
) -> tuple[ndarray, ndarray, ndarray, Regimes]:
    densities = np.asarray(log_emission, dtype=float)
    if densities.ndim != 2 or len(densities) == 0:
        raise InputError(f"log_emission must be (time, regime) with at least one step, not {densities.shape}")
    start, moves = as_chain(initial, A, len(densities))
    if densities.shape[1] != len(start):
        raise InputError(f"log_emission must be (time, {len(start)}), not {densities.shape}")
    # Numba would compile afresh for a read-only array.
    by_regime = (
        densities.T if densities.flags.f_contiguous and densities.flags.writeable else densities.T.copy()
    )
    return start, moves, by_regime, regimes_for(len(start))


def _require_numbers(log_emission: ndarray) -> None:
    if not log_emission.max() < np.inf:
        step = (log_emission < np.inf).all(axis=0).argmin()
        raise InputError(f"log_emission is NaN or plus infinity at step {step}")


def _require_possible(score: float, log_emission: ndarray) -> None:
    if not math.isfinite(score):
        _require_numbers(log_emission)
        raise InputError("the observations have probability zero: no path of regimes explains them")
