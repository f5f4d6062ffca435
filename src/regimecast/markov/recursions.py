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
    times,
)
from regimecast.markov.compiling import Regimes, inlined, kernel, scratch, summing_kernel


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
    if not needs_rescaling(total, logs):
        return 0.0
    for k in range(len(regimes)):
        message[k] = times(message[k], inverse(total, logs), logs)
    return as_log(total, logs)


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
        if log_likelihood == -np.inf:
            return log_likelihood
        _propagate(ahead, transition, min(t + 1, last), False, ahead_prior, regimes, logs)
        for k in range(len(regimes)):
            forward[k, t] = ahead[k]
        if backward is not None:
            mirrored = np.uint64(last - t)
            _observe(behind_prior, emission, mirrored, behind, regimes, logs)
            _propagate(behind, transition, mirrored, True, behind_prior, regimes, logs)
            for k in range(len(regimes)):
                backward[k, mirrored] = behind[k]

    total = ahead[0]
    for k in range(1, len(regimes)):
        total = plus(total, ahead[k], logs)
    return log_likelihood + as_log(total, logs)


@summing_kernel
def normalise(weights: ndarray, regimes: Regimes, logs: Logs) -> ndarray:
    """Turn each step's weights into probabilities in place. Returns each step's inverse total."""
    scale = np.empty(weights.shape[1])
    for t in range(len(scale)):
        total = weights[0, t]
        for k in range(1, len(regimes)):
            total = plus(total, weights[k, t], logs)
        scale[t] = inverse(total, logs)
    for k in range(len(regimes)):
        for t in range(len(scale)):
            weights[k, t] = as_plain(times(weights[k, t], scale[t], logs), logs)
    return scale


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
    steps = forward.shape[1]
    for j in range(len(regimes)):
        smoothed[j, 0] = times(initial[j], backward[j, 0], logs)
        for t in range(steps - 1):
            predicted = times(forward[0, t], move(transition, 0, j, t + 1), logs)
            for i in range(1, len(regimes)):
                predicted = plus(predicted, times(forward[i, t], move(transition, i, j, t + 1), logs), logs)
            smoothed[j, t + 1] = times(predicted, backward[j, t + 1], logs)
    scale = normalise(smoothed, regimes, logs)

    by_initial, by_transition = np.empty(len(regimes)), np.zeros(transition.shape)
    totals = scratch(regimes)
    for j in range(len(regimes)):
        by_initial[j] = as_plain(times(backward[j, 0], scale[0], logs), logs)
        for i in range(len(regimes)):
            totals[i] = 0.0
        for t in range(steps - 1):
            arrival = times(backward[j, t + 1], scale[t + 1], logs)
            for i in range(len(regimes)):
                share = as_plain(times(forward[i, t], arrival, logs), logs)
                if transition.ndim == 2:
                    totals[i] += share
                else:
                    by_transition[i, j, t + 1] = share
        if transition.ndim == 2:
            for i in range(len(regimes)):
                by_transition[i, j] = totals[i]
    return by_initial, by_transition
