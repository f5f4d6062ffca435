"""The forward and backward recursions, and what follows from their messages.

Time is the last, contiguous axis: `emission` is (regime, time), and `transition` is (from, to) or
(from, to, time), where the matrix at `t` leads into step `t`. As is usual, `alpha` is the forward message and
`beta` the backward one. A message's prior is its value before the step's emission is taken in.
"""

import numpy as np
from numpy import ndarray

from regimecast.backend.intrinsics import scratch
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
from regimecast.markov.compiling import Regimes, inlined, kernel, summing_kernel, unsigned, workspace


@inlined
def transition_at(transition: ndarray, source: int, target: int, t: int) -> float:
    """Return the probability of going from `source` to `target` at step `t`."""
    return transition[source, target] if transition.ndim == 2 else transition[source, target, t]


@inlined
def _propagate(
    message: ndarray, transition: ndarray, t: int, backward: bool, out: ndarray, regimes: Regimes, logs: Logs
) -> None:
    """Carry `message` across the transition into step `t`, forwards or backwards, and write it to `out`."""
    for j in range(len(regimes)):
        total = 0.0
        for i in range(len(regimes)):
            weight = transition_at(transition, j, i, t) if backward else transition_at(transition, i, j, t)
            term = times(message[i], weight, logs)
            total = plus(total, term, logs) if i else term
        out[j] = total


@inlined
def _observe(
    prior: ndarray, emission: ndarray, t: int, message: ndarray, regimes: Regimes, logs: Logs
) -> float:
    """Weigh `prior` by step t's emissions into `message`, and return the log of any factor taken out."""
    total = 0.0
    for k in range(len(regimes)):
        message[k] = times(prior[k], emission[k, t], logs)
        total = plus(total, message[k], logs) if k else message[k]
    log_factor = 0.0
    # This runs at most once. An `if` would be compiled without a branch, and every step would wait on it.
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
    alpha = scratch(regimes)
    alpha_prior = scratch(regimes)
    beta = scratch(regimes)
    beta_prior = scratch(regimes)
    for k in range(len(regimes)):
        alpha_prior[k] = initial[k]
        beta_prior[k] = one(logs)

    log_likelihood = 0.0
    for t in range(steps):
        last = steps - 1
        log_likelihood += _observe(alpha_prior, emission, t, alpha, regimes, logs)
        if logs is not None and log_likelihood == -np.inf:
            return log_likelihood
        _propagate(alpha, transition, min(t + 1, last), False, alpha_prior, regimes, logs)
        for k in range(len(regimes)):
            forward[k, t] = alpha[k]
        if backward is not None:
            mirrored = unsigned(last - t)
            _observe(beta_prior, emission, mirrored, beta, regimes, logs)
            _propagate(beta, transition, mirrored, True, beta_prior, regimes, logs)
            for k in range(len(regimes)):
                backward[k, mirrored] = beta[k]

    total = alpha[0]
    for k in range(1, len(regimes)):
        total = plus(total, alpha[k], logs)
    return log_likelihood + as_log(total, logs)


@kernel
def two_filter_step(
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
    The result is the log of what was divided out.
    """
    alpha = scratch(regimes)
    alpha_prior = scratch(regimes)
    beta = scratch(regimes)
    beta_prior = scratch(regimes)
    for k in range(len(regimes)):
        alpha_prior[k] = priors[0, k]
        beta_prior[k] = priors[1, k]
    steps = early.shape[1]
    log_factor = 0.0
    for t in range(steps):
        log_factor += _observe(alpha_prior, early, t, alpha, regimes, None)
        _propagate(alpha, transition, first + t + 1, False, alpha_prior, regimes, None)
        log_factor += _observe(beta_prior, late, unsigned(steps - 1 - t), beta, regimes, None)
        _propagate(beta, transition, unsigned(last - t), True, beta_prior, regimes, None)
    for k in range(len(regimes)):
        priors[0, k] = alpha_prior[k]
        priors[1, k] = beta_prior[k]
    return log_factor


@kernel
def two_filter_merge(
    priors: ndarray, transition: ndarray, middle: ndarray, first: int, regimes: Regimes
) -> float:
    """Join the two `priors` across the emissions `middle`, and return the rest of the log-likelihood."""
    alpha = scratch(regimes)
    alpha_prior = scratch(regimes)
    log_factor = 0.0
    total = 0.0
    for k in range(len(regimes)):
        alpha_prior[k] = priors[0, k]
    for t in range(middle.shape[1]):
        if t:
            _propagate(alpha, transition, first + t, False, alpha_prior, regimes, None)
        log_factor += _observe(alpha_prior, middle, t, alpha, regimes, None)
    for k in range(len(regimes)):
        total += alpha[k] * priors[1, k]
    return log_factor + np.log(total)


@inlined
def _inverse_total(weights: ndarray, regimes: Regimes, logs: Logs) -> float:
    """Return the reciprocal of the sum of `weights`."""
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
    """Fill in `smoothed`, and return the log-likelihood's derivatives by `initial` and by `transition`."""
    count = len(regimes)
    steps = forward.shape[1]
    scale = workspace((1, steps))[0]
    before = scratch(regimes)
    joint = scratch(regimes)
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

    # Take one regime at a time, because a loop that writes a single row can run in vector lanes.
    by_initial = np.empty(count)
    by_transition = np.zeros(transition.shape)
    totals = scratch(regimes)
    for j in range(count):
        arrival = times(backward[j, 0], scale[0], logs)
        by_initial[j] = as_plain(arrival, logs)
        smoothed[j, 0] = as_plain(times(initial[j], arrival, logs), logs)
        for i in range(count):
            totals[i] = 0.0
        for t in range(1, steps):
            arrival = times(backward[j, t], scale[t], logs)
            probability = 0.0
            for i in range(count):
                derivative = times(forward[i, t - 1], arrival, logs)
                probability += as_plain(times(derivative, transition_at(transition, i, j, t), logs), logs)
                if transition.ndim == 2:
                    totals[i] += as_plain(derivative, logs)
                else:
                    by_transition[i, j, t] = as_plain(derivative, logs)
            smoothed[j, t] = probability
        if transition.ndim == 2:
            for i in range(count):
                by_transition[i, j] = totals[i]
    return by_initial, by_transition
