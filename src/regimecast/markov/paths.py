"""Single paths through the regimes: the likeliest one, and random ones. Laid out as in `recursions`."""

import numpy as np
from numpy import ndarray

from regimecast.markov.arithmetic import Logs, as_plain, inverse, plus, times
from regimecast.markov.compiling import Regimes, inlined, kernel, scratch
from regimecast.markov.recursions import move


@kernel
def best_path(
    log_initial: ndarray, log_transition: ndarray, log_emission: ndarray, regimes: Regimes
) -> tuple[float, ndarray]:
    """Viterbi's algorithm. Ties go to the lower regime."""
    count, steps = len(regimes), log_emission.shape[1]
    came_from = np.empty((steps, count), np.uint16)
    score, arriving = scratch(regimes), scratch(regimes)
    for k in range(count):
        score[k] = log_initial[k] + log_emission[k, 0]
    for t in range(steps - 1):
        for j in range(count):
            best, source = score[0] + move(log_transition, 0, j, t + 1), 0
            for i in range(1, count):
                candidate = score[i] + move(log_transition, i, j, t + 1)
                source = i if candidate > best else source
                best = candidate if candidate > best else best
            arriving[j], came_from[t + 1, j] = best, source
        for k in range(count):
            score[k] = arriving[k] + log_emission[k, t + 1]

    best, state = score[0], 0
    for k in range(1, count):
        if score[k] > best:
            best, state = score[k], k
    path = np.empty(steps, np.int64)
    for t in range(steps - 1, 0, -1):
        path[t] = state
        state = came_from[np.uint64(t), np.uint64(state)]
    path[0] = state
    return best, path


@inlined
def _pick(weights: ndarray, uniform: float, regimes: Regimes, logs: Logs) -> int:
    total = weights[0]
    for k in range(1, len(regimes)):
        total = plus(total, weights[k], logs)
    chosen = 0
    for k in range(len(regimes)):
        probability = as_plain(times(weights[k], inverse(total, logs), logs), logs)
        # Rounding must not let an impossible regime through.
        if uniform >= 0 and probability > 0:
            chosen = k
        uniform -= probability
    return chosen


@kernel
def sample_backwards(
    transition: ndarray, forward: ndarray, uniforms: ndarray, regimes: Regimes, logs: Logs
) -> ndarray:
    paths, last = np.empty(uniforms.shape, np.int64), forward.shape[1] - 1
    weights = scratch(regimes)
    for n in range(len(paths)):
        for t in range(last, -1, -1):
            for k in range(len(regimes)):
                weights[k] = forward[k, t]
                if t < last:
                    weights[k] = times(weights[k], move(transition, k, paths[n, t + 1], t + 1), logs)
            paths[n, t] = _pick(weights, uniforms[n, t], regimes, logs)
    return paths


@kernel
def walk(initial: ndarray, transition: ndarray, uniforms: ndarray) -> ndarray:
    """A path of the chain itself, with no data."""
    regimes = np.zeros(len(initial))
    path, weights = np.empty(len(uniforms), np.int64), scratch(regimes)
    for t in range(len(path)):
        for k in range(len(regimes)):
            weights[k] = move(transition, path[t - 1], k, t) if t else initial[k]
        path[t] = _pick(weights, uniforms[t], regimes, None)
    return path
