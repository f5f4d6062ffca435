"""Whole passes over a series, in the cheapest arithmetic that is exact. Other Numba code can call them.

Arrays are laid out as in `recursions`. Data that no path explains give a log-likelihood of minus
infinity, and meaningless probabilities. The rare passes in logarithms take their regime count at run
time, so that they are compiled only once. With `may_floor`, a forbidden move gets a floor under it, which
allows plain arithmetic, wherever that is found to change no probability by more than rounding.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from regimecast.markov.arithmetic import SMALL, quick_exp
from regimecast.markov.compiling import NO, Regimes, kernel, summing_kernel, unsigned, workspace
from regimecast.markov.paths import best_path, sample_backwards
from regimecast.markov.recursions import (
    combine,
    normalise,
    sweep,
    transition_at,
    two_filter_merge,
    two_filter_step,
)

_START: Any = np.int64(0)  # Python's own constant would compile the callee afresh
_BLOCK_STEPS = 512  # this many stay in the processor's nearest cache


@summing_kernel
def _peaks(log_emission: ndarray, first: int, steps: int, regimes: Regimes) -> tuple[ndarray, float]:
    """Return the largest log-density at each of `steps` steps from `first`, and their sum."""
    peaks = workspace((1, steps))[0]
    total = 0.0
    for t in range(steps):
        at = unsigned(first + t)
        peak = log_emission[0, at]
        for k in range(1, len(regimes)):
            peak = log_emission[k, at] if log_emission[k, at] > peak else peak
        peaks[t] = peak
        total += peak
    return peaks, total


@kernel
def _scale_emissions(log_emission: ndarray, first: int, out: ndarray, regimes: Regimes) -> float:
    """Fill `out` with emissions divided by each step's largest, and return the log of those divisors."""
    peaks, total = _peaks(log_emission, first, out.shape[1], regimes)
    for k in range(len(regimes)):
        for t in range(len(peaks)):
            out[k, t] = quick_exp(log_emission[k, unsigned(first + t)] - peaks[t])
    return total


@kernel
def _plain_is_exact(initial: ndarray, transition: ndarray, emission: ndarray, log_scale: float) -> bool:
    """Tell whether plain arithmetic loses nothing to underflow, given the scaled emissions."""
    first_step = 0.0
    for k in range(len(initial)):
        # Far out in the tails, rounding can hand a sampler a negative share.
        first_step += initial[k] * emission[k, 0] if initial[k] >= 0 else np.nan
    return first_step >= SMALL and np.isfinite(log_scale) and _transitions_are_safe(transition)


@kernel
def _transitions_are_safe(transition: ndarray) -> bool:
    """Tell whether the transitions are safe from underflow in a path, and from overflow in a message."""
    for t in range(1 if transition.ndim == 2 else transition.shape[2]):
        for i in range(len(transition)):
            total = 0.0
            for j in range(len(transition)):
                total += transition_at(transition, i, j, t)
                if not (transition_at(transition, i, j, t) >= SMALL and total < 1.00001):
                    return False
    return True


@kernel
def _floored(transition: ndarray, floor: float) -> tuple[ndarray, bool]:
    """Return the transitions with `floor` in place of each zero, and whether there was any zero."""
    floored = np.empty(transition.shape)
    has_zeros = False
    for index, probability in enumerate(transition.flat):
        floored.flat[index] = probability if probability != 0 else floor
        has_zeros = has_zeros or probability == 0
    return floored, has_zeros


@kernel
def _filter_ignores_floor(initial: ndarray, transition: ndarray, emission: ndarray, regimes: Regimes) -> bool:
    """Tell whether the filtered probabilities stay the same when the floor is raised a millionfold."""
    low = workspace(emission.shape)
    high = workspace(emission.shape)
    gap = sweep(initial, _floored(transition, SMALL)[0], emission, low, None, regimes, None)
    gap -= sweep(initial, _floored(transition, 1e6 * SMALL)[0], emission, high, None, regimes, None)
    normalise(low, regimes, None)
    normalise(high, regimes, None)
    for k in range(len(regimes)):
        for t in range(emission.shape[1]):
            if not abs(low[k, t] - high[k, t]) < 1e-9:
                return False
    return abs(gap) < 1e-9


@kernel
def _expected_forbidden_moves(transition: ndarray, by_transition: ndarray) -> float:
    """Return the expected number of forbidden moves that the floor lets through."""
    total = 0.0
    for index, probability in enumerate(transition.flat):
        total += SMALL * by_transition.flat[index] if probability == 0 else 0.0
    return total


@kernel
def _as_logs(probabilities: ndarray) -> ndarray:
    """Return the logarithm of each entry."""
    logs = np.empty(probabilities.shape)
    for index, probability in enumerate(probabilities.flat):
        logs.flat[index] = np.log(probability)
    return logs


@kernel
def _forward(
    initial: ndarray, transition: ndarray, log_emission: ndarray, regimes: Regimes, may_floor: bool
) -> tuple[float, ndarray, bool]:
    """Return the log-likelihood, the forward messages, and whether those are plain numbers."""
    work = workspace(log_emission.shape)
    log_scale = _scale_emissions(log_emission, _START, work, regimes)
    if _plain_is_exact(initial, transition, work, log_scale):
        log_likelihood = log_scale + sweep(initial, transition, work, work, None, regimes, None)
        return log_likelihood, work, True
    if may_floor:
        floored, has_zeros = _floored(transition, SMALL)
        if (
            has_zeros
            and _plain_is_exact(initial, floored, work, log_scale)
            and _filter_ignores_floor(initial, transition, work, regimes)
        ):
            log_likelihood = log_scale + sweep(initial, floored, work, work, None, regimes, None)
            return log_likelihood, work, True
    log_initial = _as_logs(initial)
    log_transition = _as_logs(transition)
    any_regimes = np.zeros(len(regimes))
    log_likelihood = sweep(log_initial, log_transition, log_emission, work, None, any_regimes, True)
    return log_likelihood, work, False


@kernel
def plain_likelihood_pass(
    initial: ndarray, transition: ndarray, log_emission: ndarray, regimes: Regimes
) -> float:
    """Return the log-likelihood from both ends at once, keeping no messages, or NaN if that is inexact."""
    count = len(regimes)
    steps = log_emission.shape[1]
    half = (steps - 1) // 2
    middle = np.empty((count, steps - 2 * half))
    opening = np.empty((count, 1))
    total = _scale_emissions(log_emission, half, middle, regimes)
    opening_log_scale = _scale_emissions(log_emission, _START, opening, regimes)
    if not _plain_is_exact(initial, transition, opening, opening_log_scale):
        return np.nan
    priors = np.empty((2, count))
    for k in range(count):
        priors[0, k] = initial[k]
        priors[1, k] = 1.0
    for first in range(0, half, _BLOCK_STEPS):
        size = min(_BLOCK_STEPS, half - first)
        early = np.empty((count, size))
        late = np.empty((count, size))
        total += _scale_emissions(log_emission, first, early, regimes)
        total += _scale_emissions(log_emission, steps - first - size, late, regimes)
        total += two_filter_step(priors, transition, early, late, first, steps - 1 - first, regimes)
    return total + two_filter_merge(priors, transition, middle, half, regimes)


@kernel
def filter_pass(
    initial: ndarray, transition: ndarray, log_emission: ndarray, regimes: Regimes, may_floor: bool
) -> tuple[float, ndarray]:
    """Return the log-likelihood and the filtered probabilities."""
    log_likelihood, messages, is_plain = _forward(initial, transition, log_emission, regimes, may_floor)
    if is_plain:
        normalise(messages, regimes, None)
    else:
        normalise(messages, np.zeros(len(regimes)), True)
    return log_likelihood, messages


@kernel
def smooth_pass(
    initial: ndarray,
    transition: ndarray,
    log_emission: ndarray,
    regimes: Regimes,
    want_filtered: bool,
    may_floor: bool,
) -> tuple[float, ndarray, ndarray, ndarray, ndarray]:
    """Return the log-likelihood, its derivatives by the three inputs, and the filtered probabilities.

    The derivative by `log_emission` is the smoothed probability, and that by `transition`, times
    `transition`, is the expected number of such moves. The last result is meaningful only with
    `want_filtered`.
    """
    shape = log_emission.shape
    work = workspace(shape)
    forward = workspace(shape)
    backward = workspace(shape)
    log_scale = _scale_emissions(log_emission, _START, work, regimes)
    moves = transition
    has_zeros = False
    if may_floor and not _transitions_are_safe(transition):
        moves, has_zeros = _floored(transition, SMALL)
    is_plain = _plain_is_exact(initial, moves, work, log_scale)
    if is_plain and has_zeros and want_filtered:
        is_plain = _filter_ignores_floor(initial, transition, work, regimes)
    if is_plain:
        log_likelihood = log_scale + sweep(initial, moves, work, forward, backward, regimes, None)
        by_initial, by_transition = combine(initial, moves, forward, backward, work, regimes, None)
        is_plain = not has_zeros or _expected_forbidden_moves(transition, by_transition) < 1e-15
        if want_filtered:
            normalise(forward, regimes, None)
    if not is_plain:
        log_initial = _as_logs(initial)
        log_transition = _as_logs(transition)
        any_regimes = np.zeros(len(regimes))
        log_likelihood = sweep(
            log_initial, log_transition, log_emission, forward, backward, any_regimes, True
        )
        by_initial, by_transition = combine(
            log_initial, log_transition, forward, backward, work, any_regimes, True
        )
        normalise(forward, any_regimes, True)
    return log_likelihood, by_initial, by_transition, work, forward


@kernel
def viterbi_pass(
    initial: ndarray, transition: ndarray, log_emission: ndarray, regimes: Regimes
) -> tuple[float, ndarray]:
    """Return the likeliest path's joint log-probability with the data, and the path."""
    return best_path(_as_logs(initial), _as_logs(transition), log_emission, regimes)


@kernel
def sample_pass(
    initial: ndarray, transition: ndarray, log_emission: ndarray, regimes: Regimes, uniforms: ndarray
) -> tuple[float, ndarray]:
    """Return the log-likelihood, and a path drawn from the posterior for each row of `uniforms`."""
    log_likelihood, messages, is_plain = _forward(initial, transition, log_emission, regimes, NO)
    if is_plain:
        return log_likelihood, sample_backwards(transition, messages, uniforms, regimes, None)
    any_regimes = np.zeros(len(regimes))
    return log_likelihood, sample_backwards(_as_logs(transition), messages, uniforms, any_regimes, True)


@kernel
def require_shapes(initial: ndarray, transition: ndarray, log_emission: ndarray, count: int) -> None:
    """Check the shapes of arrays that no Python code has checked."""
    steps = log_emission.shape[1]
    if not len(initial) == len(log_emission) == transition.shape[0] == transition.shape[1] == count:
        raise ValueError("initial, transition and log_emission disagree about the number of regimes")
    if steps == 0 or (transition.ndim == 3 and transition.shape[-1] != steps):
        raise ValueError("log_emission needs a step, and a time-varying transition a matrix for each")
