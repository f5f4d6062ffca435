"""Squared Mahalanobis distances where cells may be missing, with their derivatives and moments.

A missing cell is given its conditional mean. The full distance of that row is then the marginal distance of
its other cells, and the marginal covariance's log-determinant gains that of the missing cells' precision.
Residuals are (case, series, time), covariances (case, series, series), and `seen` is (series, time).
"""

import math

import numpy as np
from numpy import ndarray

from regimecast.markov.compiling import NO, Regimes, kernel, summing_kernel
from regimecast.markov.passes import smooth_pass

_FEW = 4  # series, up to which plain loops beat BLAS


@summing_kernel
def _product(matrix: ndarray, rows: ndarray) -> ndarray:
    if len(matrix) > _FEW:
        return matrix @ rows
    product = np.zeros(rows.shape)
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            entry = matrix[i, j]
            for t in range(rows.shape[1]):
                product[i, t] += entry * rows[j, t]
    return product


@kernel
def _invert(matrix: ndarray, size: int) -> float:
    """Its leading block, in place, by Gauss and Jordan. Gives the log-determinant, or else NaN."""
    log_determinant = 0.0
    for k in range(size):
        pivot = matrix[k, k]
        log_determinant += math.log(pivot) if pivot > 0 else math.nan
        matrix[k, k] = 1.0
        for j in range(size):
            matrix[k, j] /= pivot
        for i in range(size):
            if i != k:
                factor, matrix[i, k] = matrix[i, k], 0.0
                for j in range(size):
                    matrix[i, j] -= factor * matrix[k, j]
    return log_determinant


@kernel
def _completed(
    residuals: ndarray, seen: ndarray, covariance: ndarray, weights: ndarray
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """For one case: the completed residuals, the precision, each row's log-determinant, and the weighted sum
    of the missing cells' conditional covariances."""
    size, steps = residuals.shape
    precision, cells = covariance.copy(), 0
    log_determinants, unsure = np.full(steps, _invert(precision, size)), np.zeros((size, size))
    for i in range(size):
        for t in range(steps):
            cells += seen[i, t]
    if cells == seen.size:
        return residuals, precision, log_determinants, unsure
    full, lacking = residuals.copy(), np.zeros(steps, np.int64)
    for i in range(size):
        for t in range(steps):
            lacking[t] |= (1 - seen[i, t]) << i
    block, missing, pulls = np.empty((size, size)), np.empty(size + 1, np.int64), np.empty(size)
    pattern, count, extra = 0, 0, 0.0
    for t in range(steps):
        if not lacking[t]:
            continue
        if lacking[t] != pattern:
            pattern, count = lacking[t], 0
            for i in range(size):
                missing[count], count = i, count + (pattern >> i & 1)
            for a in range(count):
                for b in range(count):
                    block[a, b] = precision[missing[a], missing[b]]
            extra = _invert(block, count)
        log_determinants[t] += extra
        for a in range(count):
            pulls[a] = 0.0
            for j in range(size):
                pulls[a] += precision[missing[a], j] * residuals[j, t] * seen[j, t]
        for a in range(count):
            full[missing[a], t] = 0.0
            for b in range(count):
                full[missing[a], t] -= block[a, b] * pulls[b]
                unsure[missing[a], missing[b]] += weights[t] * block[a, b]
    return full, precision, log_determinants, unsure


@summing_kernel
def distances(residuals: ndarray, seen: ndarray, covariances: ndarray) -> tuple[ndarray, ndarray]:
    """The squared distance of each row's seen cells, and their covariance's log-determinant: (case, time)."""
    cases, size, steps = residuals.shape
    squares, log_determinants = np.zeros((cases, steps)), np.empty((cases, steps))
    for n in range(cases):
        full, precision, own, _ = _completed(residuals[n], seen, covariances[n], squares[n])
        pulled = _product(precision, full)
        for i in range(size):
            for t in range(steps):
                squares[n, t] += pulled[i, t] * full[i, t]
        for t in range(steps):
            log_determinants[n, t] = own[t]
    return squares, log_determinants


@summing_kernel
def moments(
    residuals: ndarray, seen: ndarray, covariance: ndarray, weights: ndarray, unsure_weights: ndarray
) -> tuple[ndarray, ndarray, ndarray]:
    """For one case: the weighted completed residuals, the expected sum of their outer products, and the
    precision."""
    full, precision, _, unsure = _completed(residuals, seen, covariance, unsure_weights)
    weighted = np.empty(full.shape)
    for i in range(len(full)):
        for t in range(len(weights)):
            weighted[i, t] = weights[t] * full[i, t]
    products = weighted @ full.T if len(full) > _FEW else np.zeros(unsure.shape)
    for i in range(len(full)):
        for j in range(i + 1 if len(full) <= _FEW else 0):
            total = 0.0
            for t in range(len(weights)):
                total += weighted[i, t] * full[j, t]
            products[i, j] = products[j, i] = total
    for i in range(len(full)):
        for j in range(len(full)):
            products[i, j] += unsure[i, j]
    return weighted, products, precision


@summing_kernel
def pull_back(
    residuals: ndarray, seen: ndarray, covariances: ndarray, by_square: ndarray, by_log_determinant: ndarray
) -> tuple[ndarray, ndarray]:
    """From derivatives by the results of `distances` to those by the residuals and the covariances."""
    by_residual, by_covariance = np.empty(residuals.shape), np.empty(covariances.shape)
    for n in range(len(residuals)):
        weighted, products, precision = moments(
            residuals[n], seen, covariances[n], by_square[n], by_log_determinant[n]
        )
        pulled, sandwich, total = (
            _product(precision, weighted),
            precision @ products @ precision,
            _total(by_log_determinant[n]),
        )
        for i in range(len(precision)):
            for t in range(pulled.shape[1]):
                by_residual[n, i, t] = 2 * pulled[i, t]
            for j in range(len(precision)):
                by_covariance[n, i, j] = total * precision[i, j] - sandwich[i, j]
    return by_residual, by_covariance


@summing_kernel
def e_step(
    initial: ndarray,
    A: ndarray,
    regimes: Regimes,
    means: ndarray,
    covariances: ndarray,
    y: ndarray,
    seen: ndarray,
) -> tuple[float, ndarray, ndarray, ndarray, ndarray, ndarray]:
    """Of a Gaussian model, in one call without the GIL: the log-likelihood less its constant, the first
    step's probabilities, expected moves, and each regime's size and sums of residuals and their products."""
    count, (size, steps) = len(regimes), y.shape
    residuals = np.empty((count, size, steps))
    for k in range(count):
        for i in range(size):
            for t in range(steps):
                residuals[k, i, t] = y[i, t] - means[k, i]
    log_emission, log_determinants = distances(residuals, seen, covariances)
    for k in range(count):
        for t in range(steps):
            log_emission[k, t] = -0.5 * (log_emission[k, t] + log_determinants[k, t])
    log_likelihood, _, moves, smoothed, _ = smooth_pass(initial, A, log_emission, regimes, NO, NO)
    sizes, sums, products = np.empty(count), np.empty((count, size)), np.empty(covariances.shape)
    for k in range(count):
        weighted, own, _ = moments(residuals[k], seen, covariances[k], smoothed[k], smoothed[k])
        sizes[k] = _total(smoothed[k])
        for i in range(size):
            sums[k, i] = _total(weighted[i])
            for j in range(size):
                products[k, i, j] = own[i, j]
        for j in range(count):
            moves[k, j] *= A[k, j]
    return log_likelihood, smoothed[:, 0].copy(), moves, sizes, sums, products


@summing_kernel
def _total(values: ndarray) -> float:
    total = 0.0
    for t in range(len(values)):
        total += values[t]
    return total
