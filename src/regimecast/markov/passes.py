"""Whole passes over a series, in the cheapest arithmetic that is exact. Callable from other Numba code.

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
from regimecast.markov.recursions import close_in, combine, meet, move, normalise, sweep

_START: Any = np.int64(0)  # Python's own constant would compile the callee afresh
_BLOCK = 512  # steps, which stay in the processor's nearest cache


@summing_kernel
def _peaks(log_emission: ndarray, first: int, steps: int, regimes: Regimes) -> tuple[ndarray, float]:
    peaks, total = workspace((1, steps))[0], 0.0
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
    """Fill `out` with emissions over each step's largest. Returns the log of all that was divided out."""
    peaks, total = _peaks(log_emission, first, out.shape[1], regimes)
    for k in range(len(regimes)):
        for t in range(len(peaks)):
            out[k, t] = quick_exp(log_emission[k, unsigned(first + t)] - peaks[t])
    return total


@kernel
def _plain_is_exact(initial: ndarray, transition: ndarray, emission: ndarray, log_scale: float) -> bool:
    first_step = 0.0
    for k in range(len(initial)):
        # Far out in the tails, rounding can hand a sampler a negative share.
        first_step += initial[k] * emission[k, 0] if initial[k] >= 0 else np.nan
    return first_step >= SMALL and np.isfinite(log_scale) and _rows_are_tame(transition)


@kernel
def _rows_are_tame(transition: ndarray) -> bool:
    """No entry is so small that a path could underflow, and no row so large that messages could overflow."""
    for t in range(1 if transition.ndim == 2 else transition.shape[2]):
        for i in range(len(transition)):
            total = 0.0
            for j in range(len(transition)):
                total += move(transition, i, j, t)
                if not (move(transition, i, j, t) >= SMALL and total < 1.00001):
                    return False
    return True


@kernel
def _floored(transition: ndarray, floor: float) -> tuple[ndarray, bool]:
    """With that in place of each zero, and whether there was any."""
    floored, has_zeros = np.empty(transition.shape), False
    for index, probability in enumerate(transition.flat):
        floored.flat[index], has_zeros = (
            probability if probability != 0 else floor,
            has_zeros or probability == 0,
        )
    return floored, has_zeros


@kernel
def _floor_spares_the_filter(
    initial: ndarray, transition: ndarray, emission: ndarray, regimes: Regimes
) -> bool:
    """Whether no filtered probability owes anything to a forbidden move, even under a far higher floor."""
    low, high = workspace(emission.shape), workspace(emission.shape)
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
def _forbidden_moves(transition: ndarray, by_transition: ndarray) -> float:
    """How many are expected under the floor."""
    total = 0.0
    for index, probability in enumerate(transition.flat):
        total += SMALL * by_transition.flat[index] if probability == 0 else 0.0
    return total


@kernel
def _as_logs(probabilities: ndarray) -> ndarray:
    logs = np.empty(probabilities.shape)
    for index, probability in enumerate(probabilities.flat):
        logs.flat[index] = np.log(probability)
    return logs


@kernel
def _forward(
    initial: ndarray, transition: ndarray, log_emission: ndarray, regimes: Regimes, may_floor: bool
) -> tuple[float, ndarray, bool]:
    """The log-likelihood, the forward messages, and whether those are plain numbers."""
    work = workspace(log_emission.shape)
    log_scale = _scale_emissions(log_emission, _START, work, regimes)
    if _plain_is_exact(initial, transition, work, log_scale):
        return log_scale + sweep(initial, transition, work, work, None, regimes, None), work, True
    floored, has_zeros = _floored(transition, SMALL) if may_floor else (transition, False)
    if (
        has_zeros
        and _plain_is_exact(initial, floored, work, log_scale)
        and _floor_spares_the_filter(initial, transition, work, regimes)
    ):
        return log_scale + sweep(initial, floored, work, work, None, regimes, None), work, True
    log_initial, log_transition, counted = _as_logs(initial), _as_logs(transition), np.zeros(len(regimes))
    return sweep(log_initial, log_transition, log_emission, work, None, counted, True), work, False


@kernel
def plain_likelihood_pass(
    initial: ndarray, transition: ndarray, log_emission: ndarray, regimes: Regimes
) -> float:
    """The log-likelihood from both ends at once, keeping no messages. NaN if that would not be exact."""
    count, steps = len(regimes), log_emission.shape[1]
    half = (steps - 1) // 2
    middle, opening = np.empty((count, steps - 2 * half)), np.empty((count, 1))
    total = _scale_emissions(log_emission, half, middle, regimes)
    if not _plain_is_exact(
        initial, transition, opening, _scale_emissions(log_emission, _START, opening, regimes)
    ):
        return np.nan
    priors = np.empty((2, count))
    for k in range(count):
        priors[0, k], priors[1, k] = initial[k], 1.0
    for first in range(0, half, _BLOCK):
        size = min(_BLOCK, half - first)
        early, late = np.empty((count, size)), np.empty((count, size))
        total += _scale_emissions(log_emission, first, early, regimes)
        total += _scale_emissions(log_emission, steps - first - size, late, regimes)
        total += close_in(priors, transition, early, late, first, steps - 1 - first, regimes)
    return total + meet(priors, transition, middle, half, regimes)


@kernel
def filter_pass(
    initial: ndarray, transition: ndarray, log_emission: ndarray, regimes: Regimes, may_floor: bool
) -> tuple[float, ndarray]:
    """The log-likelihood, and the filtered probabilities."""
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
    """The log-likelihood, its derivatives by the three inputs, and the filtered probabilities if wanted.

    The derivative by `log_emission` is the smoothed probability, and that by `transition`, times
    `transition`, is the expected number of such moves.
    """
    shape = log_emission.shape
    work, forward, backward = workspace(shape), workspace(shape), workspace(shape)
    log_scale = _scale_emissions(log_emission, _START, work, regimes)
    moves, has_zeros = (
        _floored(transition, SMALL) if may_floor and not _rows_are_tame(transition) else (transition, False)
    )
    is_plain = _plain_is_exact(initial, moves, work, log_scale)
    if is_plain and has_zeros and want_filtered:
        is_plain = _floor_spares_the_filter(initial, transition, work, regimes)
    if is_plain:
        log_likelihood = log_scale + sweep(initial, moves, work, forward, backward, regimes, None)
        by_initial, by_transition = combine(initial, moves, forward, backward, work, regimes, None)
        is_plain = not has_zeros or _forbidden_moves(transition, by_transition) < 1e-15
        if want_filtered:
            normalise(forward, regimes, None)
    if not is_plain:
        log_initial, log_transition, counted = _as_logs(initial), _as_logs(transition), np.zeros(len(regimes))
        log_likelihood = sweep(log_initial, log_transition, log_emission, forward, backward, counted, True)
        by_initial, by_transition = combine(
            log_initial, log_transition, forward, backward, work, counted, True
        )
        normalise(forward, counted, True)
    return log_likelihood, by_initial, by_transition, work, forward


@kernel
def viterbi_pass(
    initial: ndarray, transition: ndarray, log_emission: ndarray, regimes: Regimes
) -> tuple[float, ndarray]:
    """The likeliest path's joint log-probability with the data, and the path."""
    return best_path(_as_logs(initial), _as_logs(transition), log_emission, regimes)


@kernel
def sample_pass(
    initial: ndarray, transition: ndarray, log_emission: ndarray, regimes: Regimes, uniforms: ndarray
) -> tuple[float, ndarray]:
    """The log-likelihood, and a path drawn from the posterior for each row of `uniforms`."""
    log_likelihood, messages, is_plain = _forward(initial, transition, log_emission, regimes, NO)
    if is_plain:
        return log_likelihood, sample_backwards(transition, messages, uniforms, regimes, None)
    counted = np.zeros(len(regimes))
    return log_likelihood, sample_backwards(_as_logs(transition), messages, uniforms, counted, True)


@kernel
def require_shapes(initial: ndarray, transition: ndarray, log_emission: ndarray, count: int) -> None:
    """For arrays that no Python code has checked."""
    steps = log_emission.shape[1]
    if not len(initial) == len(log_emission) == transition.shape[0] == transition.shape[1] == count:
        raise ValueError("initial, transition and log_emission disagree about the number of regimes")
    if steps == 0 or (transition.ndim == 3 and transition.shape[-1] != steps):
        raise ValueError("log_emission needs a step, and a time-varying transition a matrix for each")
