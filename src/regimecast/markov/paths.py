"""Single paths through the regimes: the likeliest one, and random ones. Laid out as in `recursions`."""

import numpy as np
from numpy import ndarray

from regimecast.markov.arithmetic import Logs, as_plain, inverse, plus, times
from regimecast.markov.compiling import (
    Regimes,
    inlined,
    kernel,
    running_maximum,
    scratch,
    unsigned,
    workspace,
)
from regimecast.markov.recursions import move


@kernel
def best_path(
    log_initial: ndarray, log_transition: ndarray, log_emission: ndarray, regimes: Regimes
) -> tuple[float, ndarray]:
    """Viterbi's algorithm. Ties go to the lower regime. The score is NaN if any density is."""
    count, steps = len(regimes), log_emission.shape[1]
    scores, score, arriving = workspace((steps, count)), scratch(regimes), scratch(regimes)
    for k in range(count):
        arriving[k] = log_initial[k]
    moves = np.empty((count, count))
    for t in range(steps):
        if t == 0 or log_transition.ndim == 3:
            for i in range(count):
                for j in range(count):
                    moves[i, j] = move(log_transition, i, j, min(t + 1, steps - 1))
        for k in range(count):
            scores[t, k] = score[k] = arriving[k] + log_emission[k, t]
        for i in range(count):
            running_maximum(arriving, score[i], moves, i, regimes)

    # Working out only the moves that the path makes is quicker than noting every regime's best source.
    path, top, faulty = np.empty(steps, np.int64), 0.0, False
    for k in range(count):
        arriving[k] = 0.0
    for back in range(steps):
        t = unsigned(steps - 1 - back)
        best, state = -np.inf, 0
        for k in range(count):
            faulty |= not scores[t, k] < np.inf
            if scores[t, k] + arriving[k] > best:
                best, state = scores[t, k] + arriving[k], k
        path[t], top = state, top if back else best
        if back == 0 or log_transition.ndim == 3 or state != path[t + unsigned(1)]:
            for k in range(count):
                arriving[k] = move(log_transition, k, unsigned(state), t)
    return np.nan if faulty else top, path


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
