"""The likeliest path through the regimes, and random ones. Arrays are laid out as in `recursions`."""

import numpy as np
from numpy import ndarray

from regimecast.backend.intrinsics import running_maximum, scratch
from regimecast.markov.arithmetic import Logs, as_plain, inverse, plus, times
from regimecast.markov.compiling import Regimes, inlined, kernel, unsigned, workspace
from regimecast.markov.recursions import transition_at


@kernel
def best_path(
    log_initial: ndarray, log_transition: ndarray, log_emission: ndarray, regimes: Regimes
) -> tuple[float, ndarray]:
    """Find the likeliest path by Viterbi's algorithm, and return its score and the path.

    Ties go to the lower regime. The score is NaN if any density is.
    """
    count = len(regimes)
    steps = log_emission.shape[1]
    scores = workspace((steps, count))
    score = scratch(regimes)
    arriving = scratch(regimes)
    for k in range(count):
        arriving[k] = log_initial[k]
    moves = np.empty((count, count))
    for t in range(steps):
        if t == 0 or log_transition.ndim == 3:
            for i in range(count):
                for j in range(count):
                    moves[i, j] = transition_at(log_transition, i, j, min(t + 1, steps - 1))
        for k in range(count):
            total = arriving[k] + log_emission[k, t]
            scores[t, k] = total
            score[k] = total
        for i in range(count):
            running_maximum(arriving, score[i], moves, i, regimes)

    # Working out only the moves that the path makes is quicker than noting every regime's best source.
    path = np.empty(steps, np.int64)
    path_score = 0.0
    has_bad_score = False
    for k in range(count):
        arriving[k] = 0.0
    for back in range(steps):
        t = unsigned(steps - 1 - back)
        best = -np.inf
        state = 0
        for k in range(count):
            has_bad_score |= not scores[t, k] < np.inf
            if scores[t, k] + arriving[k] > best:
                best = scores[t, k] + arriving[k]
                state = k
        path[t] = state
        path_score = path_score if back else best
        if back == 0 or log_transition.ndim == 3 or state != path[t + unsigned(1)]:
            for k in range(count):
                arriving[k] = transition_at(log_transition, k, unsigned(state), t)
    if has_bad_score:
        path_score = np.nan
    return path_score, path


@inlined
def _pick(weights: ndarray, uniform: float, regimes: Regimes, logs: Logs) -> int:
    """Draw a regime in proportion to `weights`, by inverting their cdf at `uniform`."""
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
    """Draw a path from the posterior for each row of `uniforms`, given the forward messages."""
    paths = np.empty(uniforms.shape, np.int64)
    last = forward.shape[1] - 1
    weights = scratch(regimes)
    for n in range(len(paths)):
        for t in range(last, -1, -1):
            for k in range(len(regimes)):
                weights[k] = forward[k, t]
                if t < last:
                    weights[k] = times(weights[k], transition_at(transition, k, paths[n, t + 1], t + 1), logs)
            paths[n, t] = _pick(weights, uniforms[n, t], regimes, logs)
    return paths


@kernel
def walk(initial: ndarray, transition: ndarray, uniforms: ndarray) -> ndarray:
    """Draw a path of the chain itself, with no data, using one of `uniforms` for each step."""
    regimes = np.zeros(len(initial))
    path = np.empty(len(uniforms), np.int64)
    weights = scratch(regimes)
    for t in range(len(path)):
        for k in range(len(regimes)):
            weights[k] = transition_at(transition, path[t - 1], k, t) if t else initial[k]
        path[t] = _pick(weights, uniforms[t], regimes, None)
    return path
