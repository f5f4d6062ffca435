"""GJR-GARCH variances, one recursion for each regime, in the form of Haas, Mittnik and Paolella.

    h[t] = omega + (rise if e[t-1] > 0 else fall) * e[t-1]**2 + memory * h[t-1]

A row of `weights` is (omega, rise, fall, memory). A step with no observation takes its expected shock.
"""

import numpy as np
from numpy import ndarray

from regimecast.markov.compiling import kernel

_FORGOTTEN = np.log(1e-13)


@kernel
def _terms(weights: ndarray, row: int, error: float, is_seen: bool) -> tuple[float, float]:
    """The next variance is the first of these, and the second times the present one."""
    omega, rise, fall, memory = weights[row, 0], weights[row, 1], weights[row, 2], weights[row, 3]
    if is_seen:
        return omega + (rise if error > 0 else fall) * error**2, memory
    return omega, memory + (rise + fall) / 2


@kernel
def variances(errors: ndarray, seen: ndarray, weights: ndarray, first: ndarray) -> ndarray:
    """As (row, time), like `errors`. `first` is each row's variance at its first step."""
    found = np.empty(errors.shape)
    for row in range(len(errors)):
        variance = first[row]
        for t in range(errors.shape[1]):
            found[row, t] = variance
            added, kept = _terms(weights, row, errors[row, t], seen[t])
            variance = added + kept * variance
    return found


@kernel
def pull_back(
    errors: ndarray, seen: ndarray, weights: ndarray, first: ndarray, found: ndarray, by_variance: ndarray
) -> tuple[ndarray, ndarray, ndarray]:
    """Derivatives by `errors`, `weights` and `first`, from those by the variances that were `found`."""
    by_error, by_weight, by_first = np.empty(errors.shape), np.empty(weights.shape), np.empty(len(first))
    for row in range(len(errors)):
        later, by_omega, by_rise, by_fall, by_memory = 0.0, 0.0, 0.0, 0.0, 0.0
        for t in range(errors.shape[1] - 1, -1, -1):
            error, variance = errors[row, t], found[row, t]
            weight = weights[row, 1] if error > 0 else weights[row, 2]
            by_error[row, t] = 2 * later * weight * error * seen[t]
            by_rise += later * (max(error, 0.0) ** 2 if seen[t] else variance / 2)
            by_fall += later * (min(error, 0.0) ** 2 if seen[t] else variance / 2)
            by_omega, by_memory = by_omega + later, by_memory + later * variance
            later = by_variance[row, t] + _terms(weights, row, error, seen[t])[1] * later
        by_weight[row, 0], by_weight[row, 1], by_weight[row, 2] = by_omega, by_rise, by_fall
        by_weight[row, 3], by_first[row] = by_memory, later
    return by_error, by_weight, by_first


@kernel
def following(
    y: ndarray,
    seen: ndarray,
    means: ndarray,
    scales: ndarray,
    rows: ndarray,
    weights: ndarray,
    first: ndarray,
) -> ndarray:
    """Each row's variance after all of `y`, from only the steps that it has not forgotten.

    `means` and `scales` are (term, time). Each of `rows` is an intercept and then the slopes of those terms.
    """
    found = first.copy()
    for row in range(len(rows)):
        start, kept = len(y), 0.0
        seen_decay, unseen_decay = (
            np.log(_terms(weights, row, 0.0, True)[1]),
            np.log(_terms(weights, row, 0.0, False)[1]),
        )
        while start and kept > _FORGOTTEN:
            start -= 1
            kept += seen_decay if seen[start] else unseen_decay
        variance = first[row]
        for t in range(start, len(y)):
            error, log_scale = y[t] - rows[row, 0], 0.0
            for n in range(len(means)):
                error -= rows[row, 1 + n] * means[n, t]
            for n in range(len(scales)):
                log_scale += rows[row, 1 + len(means) + n] * scales[n, t]
            added, share = _terms(weights, row, error * np.exp(-log_scale) if len(scales) else error, seen[t])
            variance = added + share * variance
        found[row] = variance
    return found


@kernel
def stepped(errors: ndarray, weights: ndarray, present: ndarray) -> ndarray:
    """Each row's variance after one more error."""
    found = np.empty(len(errors))
    for row in range(len(errors)):
        added, kept = _terms(weights, row, errors[row], True)
        found[row] = added + kept * present[row]
    return found
