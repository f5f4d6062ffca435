"""GJR-GARCH variances, with one recursion for each regime, in the form of Haas, Mittnik and Paolella.

    h[t] = omega + (rise if e[t-1] > 0 else fall) * e[t-1]**2 + memory * h[t-1]

Each row is one recursion, and its `weights` are (omega, rise, fall, memory). A step with no observation takes
its expected shock. `seen` is (series, time), and the rows run through the series fastest. The recursion
starts again wherever `restarts` is true.
"""

import numpy as np
from numpy import ndarray

from regimecast.markov.compiling import kernel

_LOG_NEGLIGIBLE_WEIGHT = np.log(1e-13)


@kernel
def _coefficients(weights: ndarray, row: int, error: float, is_seen: bool) -> tuple[float, float]:
    """Return the intercept and the slope that take the present variance to the next."""
    omega = weights[row, 0]
    rise = weights[row, 1]
    fall = weights[row, 2]
    memory = weights[row, 3]
    if is_seen:
        return omega + (rise if error > 0 else fall) * error**2, memory
    return omega, memory + (rise + fall) / 2


@kernel
def conditional_variances(
    errors: ndarray, seen: ndarray, restarts: ndarray, weights: ndarray, first: ndarray, initial: ndarray
) -> ndarray:
    """Return the variances as (row, time), from `first` at the first step and `initial` at each restart."""
    variances = np.empty(errors.shape)
    for row in range(len(errors)):
        is_seen = seen[row % len(seen)]
        variance = first[row]
        for t in range(errors.shape[1]):
            if restarts[t]:
                variance = initial[row]
            variances[row, t] = variance
            intercept, slope = _coefficients(weights, row, errors[row, t], is_seen[t])
            variance = intercept + slope * variance
    return variances


@kernel
def pull_back(
    errors: ndarray,
    seen: ndarray,
    restarts: ndarray,
    weights: ndarray,
    variances: ndarray,
    by_variance: ndarray,
) -> tuple[ndarray, ndarray, ndarray]:
    """From derivatives by the `variances`, return those by the errors, the weights and the initial variances.

    The first step must have had the initial variance too.
    """
    by_error = np.empty(errors.shape)
    by_weight = np.empty(weights.shape)
    by_initial = np.zeros(len(errors))
    for row in range(len(errors)):
        is_seen = seen[row % len(seen)]
        by_next = 0.0
        by_omega = 0.0
        by_rise = 0.0
        by_fall = 0.0
        by_memory = 0.0
        for t in range(errors.shape[1] - 1, -1, -1):
            error = errors[row, t]
            variance = variances[row, t]
            weight = weights[row, 1] if error > 0 else weights[row, 2]
            by_error[row, t] = 2 * by_next * weight * error * is_seen[t]
            by_omega += by_next
            by_rise += by_next * (max(error, 0.0) ** 2 if is_seen[t] else variance / 2)
            by_fall += by_next * (min(error, 0.0) ** 2 if is_seen[t] else variance / 2)
            by_memory += by_next * variance
            by_next = by_variance[row, t] + _coefficients(weights, row, error, is_seen[t])[1] * by_next
            if restarts[t]:
                by_initial[row] += by_next
                by_next = 0.0
        by_weight[row, 0] = by_omega
        by_weight[row, 1] = by_rise
        by_weight[row, 2] = by_fall
        by_weight[row, 3] = by_memory
        by_initial[row] += by_next
    return by_error, by_weight, by_initial


@kernel
def terminal_variances(
    y: ndarray,
    is_seen: ndarray,
    restarts: ndarray,
    mean_terms: ndarray,
    scale_terms: ndarray,
    coefficients: ndarray,
    weights: ndarray,
    initial: ndarray,
) -> ndarray:
    """Return each row's variance after all of one series `y`, from only the steps that still affect it.

    The terms are (term, time). Each row of `coefficients` is an intercept and then the slopes of those terms.
    """
    variances = initial.copy()
    for row in range(len(coefficients)):
        log_slope_if_seen = np.log(_coefficients(weights, row, 0.0, True)[1])
        log_slope_if_unseen = np.log(_coefficients(weights, row, 0.0, False)[1])
        start = len(y)
        log_weight = 0.0
        while start and log_weight > _LOG_NEGLIGIBLE_WEIGHT:
            start -= 1
            log_weight += log_slope_if_seen if is_seen[start] else log_slope_if_unseen
            if restarts[start]:
                break
        variance = initial[row]
        for t in range(start, len(y)):
            error = y[t] - coefficients[row, 0]
            for n in range(len(mean_terms)):
                error -= coefficients[row, 1 + n] * mean_terms[n, t]
            if len(scale_terms):
                log_factor = 0.0
                for n in range(len(scale_terms)):
                    log_factor += coefficients[row, 1 + len(mean_terms) + n] * scale_terms[n, t]
                error *= np.exp(-log_factor)
            intercept, slope = _coefficients(weights, row, error, is_seen[t])
            variance = intercept + slope * variance
        variances[row] = variance
    return variances


@kernel
def next_variances(errors: ndarray, weights: ndarray, present: ndarray) -> ndarray:
    """Return each row's variance after one more error."""
    variances = np.empty(len(errors))
    for row in range(len(errors)):
        intercept, slope = _coefficients(weights, row, errors[row], True)
        variances[row] = intercept + slope * present[row]
    return variances
