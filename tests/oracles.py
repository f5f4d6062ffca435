"""Slow, obvious solvers that the fast ones are held to."""

import itertools

import numpy as np
from scipy.special import logsumexp


def _log(values):
    with np.errstate(divide="ignore"):
        return np.log(values)


def _log_moves(A, steps):
    return np.broadcast_to(_log(A), (steps, *np.shape(A)[-2:]))


def enumerate_paths(initial, A, log_emission):
    """Every path, and its joint log-probability with the data."""
    steps, count = log_emission.shape
    paths = np.array(list(itertools.product(range(count), repeat=steps)))
    time = np.arange(steps)
    moves = _log_moves(A, steps)[time[1:], paths[:, :-1], paths[:, 1:]]
    return paths, _log(initial)[paths[:, 0]] + moves.sum(axis=1) + log_emission[time, paths].sum(axis=1)


def log_space(initial, A, log_emission):
    """Log-likelihood, filtered and smoothed probabilities, and transition counts, in extended precision."""
    log_emission = log_emission.astype(np.longdouble)
    moves = _log_moves(A, len(log_emission))
    alpha, beta = np.empty_like(log_emission), np.zeros_like(log_emission)
    alpha[0] = _log(initial) + log_emission[0]
    for t in range(1, len(alpha)):
        alpha[t] = np.logaddexp.reduce(alpha[t - 1, :, None] + moves[t], axis=0) + log_emission[t]
        beta[-1 - t] = np.logaddexp.reduce(moves[-t] + log_emission[-t] + beta[-t], axis=1)
    total = logsumexp(alpha[-1])
    counts = np.exp(alpha[:-1, :, None] + moves[1:] + (log_emission + beta)[1:, None, :] - total).sum(axis=0)
    filtered = np.exp(alpha - logsumexp(alpha, axis=1, keepdims=True))
    return float(total), *(x.astype(float) for x in (filtered, np.exp(alpha + beta - total), counts))


def random_problem(seed, steps, count, kind="dense"):
    rng = np.random.default_rng(seed)
    initial = rng.dirichlet(np.ones(count))
    A = rng.dirichlet(np.ones(count), size=(steps, count) if "varying" in kind else count)
    log_emission = rng.normal(0, 3, (steps, count))
    if "sparse" in kind:
        A *= (rng.random(A.shape) < 0.5) | np.eye(count, dtype=bool)
        initial = np.eye(count)[rng.integers(count)]
    if "sticky" in kind:
        A = A * 10.0 ** -rng.uniform(20, 60, A.shape) + np.eye(count)
    if "outliers" in kind:
        log_emission -= 5000 * rng.random(log_emission.shape) * (rng.random((steps, 1)) < 0.2)
    return initial, A / A.sum(axis=-1, keepdims=True), log_emission
