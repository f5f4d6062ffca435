"""The forward and backward recursions, and what follows from their messages.

Time is the last, contiguous axis: `emission` is (regime, time), and `transition` is (from, to) or
(from, to, time), where the matrix at `t` leads into step `t`.
"""

import numpy as np
from numpy import ndarray

from regimecast.markov.arithmetic import (
    Logs,
    as_log,
    as_plain,
    inverse,
    needs_rescaling,
    one,
    plus,
    rescaling,
    times,
)
from regimecast.markov.compiling import Regimes, inlined, kernel, scratch, summing_kernel, unsigned, workspace


@inlined
def move(transition: ndarray, source: int, target: int, t: int) -> float:
    return transition[source, target] if transition.ndim == 2 else transition[source, target, t]


@inlined
def _propagate(
    message: ndarray, transition: ndarray, t: int, backward: bool, out: ndarray, regimes: Regimes, logs: Logs
) -> None:
    for j in range(len(regimes)):
        total = 0.0
        for i in range(len(regimes)):
            weight = move(transition, j, i, t) if backward else move(transition, i, j, t)
            term = times(message[i], weight, logs)
            total = plus(total, term, logs) if i else term
        out[j] = total


@inlined
def _observe(
    prior: ndarray, emission: ndarray, t: int, message: ndarray, regimes: Regimes, logs: Logs
) -> float:
    """Weigh `prior` by step t's emissions into `message`. Returns the log of any factor taken out."""
    total = 0.0
    for k in range(len(regimes)):
        message[k] = times(prior[k], emission[k, t], logs)
        total = plus(total, message[k], logs) if k else message[k]
    log_factor = 0.0
    # Runs at most once. An `if` would be compiled without a branch, and every step would wait on it.
    while needs_rescaling(total, logs):
        factor = rescaling(total, logs)
        for k in range(len(regimes)):
            message[k] = times(message[k], inverse(factor, logs), logs)
        total = times(total, inverse(factor, logs), logs)
        log_factor += as_log(factor, logs)
    return log_factor


@kernel
def sweep(
    initial: ndarray,
    transition: ndarray,
    emission: ndarray,
    forward: ndarray,
    backward: ndarray | None,
    regimes: Regimes,
    logs: Logs,
) -> float:
    """Fill in the messages and return the log-likelihood.

    Up to a factor for each step, forward[k, t] = P(x_t = k, y up to t) and backward[k, t] =
    P(y from t on | x_t = k). Each step waits on the one before, so the two directions share a loop
    and fill each other's waits.
    """
    steps = emission.shape[1]
    ahead, ahead_prior = scratch(regimes), scratch(regimes)
    behind, behind_prior = scratch(regimes), scratch(regimes)
    for k in range(len(regimes)):
        ahead_prior[k], behind_prior[k] = initial[k], one(logs)

    log_likelihood = 0.0
    for t in range(steps):
        last = steps - 1
        log_likelihood += _observe(ahead_prior, emission, t, ahead, regimes, logs)
        if logs is not None and log_likelihood == -np.inf:
            return log_likelihood
        _propagate(ahead, transition, min(t + 1, last), False, ahead_prior, regimes, logs)
        for k in range(len(regimes)):
            forward[k, t] = ahead[k]
        if backward is not None:
            mirrored = unsigned(last - t)
            _observe(behind_prior, emission, mirrored, behind, regimes, logs)
            _propagate(behind, transition, mirrored, True, behind_prior, regimes, logs)
            for k in range(len(regimes)):
                backward[k, mirrored] = behind[k]

    total = ahead[0]
    for k in range(1, len(regimes)):
        total = plus(total, ahead[k], logs)
    return log_likelihood + as_log(total, logs)


@kernel
def close_in(
    priors: ndarray,
    transition: ndarray,
    early: ndarray,
    late: ndarray,
    first: int,
    last: int,
    regimes: Regimes,
) -> float:
    """Carry the forward and backward `priors` inwards, in place and in plain numbers.

    The emissions `early` start at step `first`, and `late` end at `last`.
    Returns the log of what was divided out.
    """
    ahead, ahead_prior = scratch(regimes), scratch(regimes)
    behind, behind_prior = scratch(regimes), scratch(regimes)
    for k in range(len(regimes)):
        ahead_prior[k], behind_prior[k] = priors[0, k], priors[1, k]
    steps, log_factor = early.shape[1], 0.0
    for t in range(steps):
        log_factor += _observe(ahead_prior, early, t, ahead, regimes, None)
        _propagate(ahead, transition, first + t + 1, False, ahead_prior, regimes, None)
        log_factor += _observe(behind_prior, late, unsigned(steps - 1 - t), behind, regimes, None)
        _propagate(behind, transition, unsigned(last - t), True, behind_prior, regimes, None)
    for k in range(len(regimes)):
        priors[0, k], priors[1, k] = ahead_prior[k], behind_prior[k]
    return log_factor


@kernel
def meet(priors: ndarray, transition: ndarray, middle: ndarray, first: int, regimes: Regimes) -> float:
    """The log-likelihood that is left when only the emissions `middle` lie between the two `priors`."""
    ahead, ahead_prior, log_factor, total = scratch(regimes), scratch(regimes), 0.0, 0.0
    for k in range(len(regimes)):
        ahead_prior[k] = priors[0, k]
    for t in range(middle.shape[1]):
        if t:
            _propagate(ahead, transition, first + t, False, ahead_prior, regimes, None)
        log_factor += _observe(ahead_prior, middle, t, ahead, regimes, None)
    for k in range(len(regimes)):
        total += ahead[k] * priors[1, k]
    return log_factor + np.log(total)


@inlined
def _inverse_total(weights: ndarray, regimes: Regimes, logs: Logs) -> float:
    total = weights[0]
    for k in range(1, len(regimes)):
        total = plus(total, weights[k], logs)
    return inverse(total, logs)


@kernel
def normalise(messages: ndarray, regimes: Regimes, logs: Logs) -> None:
    """Turn each step's message into probabilities, in place."""
    weights = scratch(regimes)
    for t in range(messages.shape[1]):
        for k in range(len(regimes)):
            weights[k] = messages[k, t]
        scale = _inverse_total(weights, regimes, logs)
        for k in range(len(regimes)):
            messages[k, t] = as_plain(times(weights[k], scale, logs), logs)


@summing_kernel
def combine(
    initial: ndarray,
    transition: ndarray,
    forward: ndarray,
    backward: ndarray,
    smoothed: ndarray,
    regimes: Regimes,
    logs: Logs,
) -> tuple[ndarray, ndarray]:
    """Fill in `smoothed`; return the log-likelihood's derivatives by `initial` and by `transition`."""
    count, steps = len(regimes), forward.shape[1]
    scale, before, joint = workspace((1, steps))[0], scratch(regimes), scratch(regimes)
    for k in range(count):
        joint[k] = times(initial[k], backward[k, 0], logs)
    scale[0] = _inverse_total(joint, regimes, logs)
    for t in range(1, steps):
        for k in range(count):
            before[k] = forward[k, t - 1]
        _propagate(before, transition, t, False, joint, regimes, logs)
        for k in range(count):
            joint[k] = times(joint[k], backward[k, t], logs)
        scale[t] = _inverse_total(joint, regimes, logs)

    # One regime at a time: a loop that writes a single row can run in vector lanes.
    by_initial, by_transition, totals = np.empty(count), np.zeros(transition.shape), scratch(regimes)
    for j in range(count):
        arrival = times(backward[j, 0], scale[0], logs)
        by_initial[j] = as_plain(arrival, logs)
        smoothed[j, 0] = as_plain(times(initial[j], arrival, logs), logs)
        for i in range(count):
            totals[i] = 0.0
        for t in range(1, steps):
            arrival, probability = times(backward[j, t], scale[t], logs), 0.0
            for i in range(count):
                derivative = times(forward[i, t - 1], arrival, logs)
                probability += as_plain(times(derivative, move(transition, i, j, t), logs), logs)
                if transition.ndim == 2:
                    totals[i] += as_plain(derivative, logs)
                else:
                    by_transition[i, j, t] = as_plain(derivative, logs)
            smoothed[j, t] = probability
        if transition.ndim == 2:
            for i in range(count):
                by_transition[i, j] = totals[i]
    return by_initial, by_transition
