"""The algebra of a Markov chain. A[i, j] = P(next = j | now = i); leading axes stack many matrices."""

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from regimecast.errors import InputError
from regimecast.markov.checks import as_chain, as_transition
from regimecast.markov.paths import walk

type Seed = int | np.random.Generator | None


def stationary(A: ArrayLike) -> ndarray:
    """Return the long-run share of each regime under `A`, or raise `InputError` if the start matters.

    >>> rc.markov.stationary([[0.9, 0.1], [0.5, 0.5]]).round(3)
    array([0.833, 0.167])
    """
    matrices = as_transition(A)
    count = matrices.shape[-1]
    reaches = (matrices > 0) | np.eye(count, dtype=bool)
    for _ in range(count.bit_length()):
        reaches = reaches @ reaches
    reached_by_all = reaches.all(axis=-2)
    if not reached_by_all.any(axis=-1).all():
        raise InputError(
            "the stationary distribution is not unique: some regimes can never reach one another"
        )

    # The elimination needs a first regime that every other reaches.
    order = np.argsort(~reached_by_all, axis=-1, kind="stable")
    rows_ordered = np.take_along_axis(matrices, order[..., :, None], axis=-2)
    ordered = np.take_along_axis(rows_ordered, order[..., None, :], axis=-1)
    shares = _eliminate(ordered)
    return np.take_along_axis(shares, np.argsort(order, axis=-1), axis=-1)


def _eliminate(A: ndarray) -> ndarray:
    """Find the stationary distribution by Grassmann, Taksar and Heyman's elimination, overwriting `A`.

    Every regime must reach the first. The method never subtracts, so it stays accurate when regimes almost
    never switch.
    """
    count = A.shape[-1]
    for n in range(count - 1, 0, -1):
        A[..., :n, n] /= A[..., n, :n].sum(axis=-1, keepdims=True)
        A[..., :n, :n] += A[..., :n, n, None] * A[..., None, n, :n]
    shares = np.ones(A.shape[:-1])
    for n in range(1, count):
        shares[..., n] = (shares[..., :n] * A[..., :n, n]).sum(axis=-1)
    return shares / shares.sum(axis=-1, keepdims=True)


def n_step(A: ArrayLike, n: int) -> ndarray:
    """Return P(regime j after `n` steps | regime i now) under `A`, as in `rc.markov.n_step(A, 21)`."""
    if not isinstance(n, int | np.integer) or n < 0:
        raise InputError(f"the number of steps must be a whole number, zero or more, not {n!r}")
    return np.linalg.matrix_power(as_transition(A), n)


def expected_durations(A: ArrayLike) -> ndarray:
    """Return the mean length of a visit to each regime of `A`, as in `rc.markov.expected_durations(A)`."""
    matrices = as_transition(A)
    leaving = (matrices * (1 - np.eye(matrices.shape[-1]))).sum(axis=-1)
    with np.errstate(divide="ignore"):
        return 1 / leaving


def simulate(initial: ArrayLike, A: ArrayLike, steps: int, seed: Seed = None) -> ndarray:
    """Draw a path of `steps` regime numbers from `initial` under `A`, with `seed`.

    >>> path = rc.markov.simulate([0.5, 0.5], A, 100, seed=1)
    """
    if steps < 1:
        raise InputError(f"a path needs at least one step, not {steps}")
    start, transition = as_chain(initial, A, steps)
    uniforms = np.random.default_rng(seed).random(steps)
    return walk(start, transition, uniforms)
