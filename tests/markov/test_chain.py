import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from regimecast import markov
from regimecast.errors import InputError


@pytest.mark.parametrize(
    ("A", "shares"),
    [
        ([[0.9, 0.1], [0.5, 0.5]], [5 / 6, 1 / 6]),
        ([[0.7, 0.3], [0.4, 0.6]], [4 / 7, 3 / 7]),
        ([[0, 1], [1, 0]], [0.5, 0.5]),
        ([[0.5, 0.5, 0], [0, 0.9, 0.1], [0, 0.5, 0.5]], [0, 5 / 6, 1 / 6]),
        ([[1, 1e-20], [3e-20, 1]], [0.75, 0.25]),
        ([[1]], [1]),
    ],
)
def test_stationary(A, shares):
    assert_allclose(markov.stationary(A), shares, rtol=1e-14)


def test_stationary_is_a_fixed_point_of_each_matrix_in_a_stack():
    stack = np.random.default_rng(0).dirichlet(np.full(6, 0.3), size=(50, 6))
    shares = markov.stationary(stack)
    assert_allclose(np.einsum("ni,nij->nj", shares, stack), shares, rtol=1e-12)
    assert_allclose(shares.sum(axis=1), 1)


@pytest.mark.parametrize("A", [np.eye(2), [[1, 0, 0], [0.3, 0.4, 0.3], [0, 0, 1]]])
def test_stationary_refuses_when_it_is_not_unique(A):
    with pytest.raises(InputError, match="not unique"):
        markov.stationary(A)


def test_n_step():
    A = [[0.9, 0.1], [0.5, 0.5]]
    assert_allclose(markov.n_step(A, 0), np.eye(2))
    assert_allclose(markov.n_step(A, 2), [[0.86, 0.14], [0.7, 0.3]])
    assert_allclose(markov.n_step(A, 200), [[5 / 6, 1 / 6]] * 2)
    with pytest.raises(InputError, match="zero or more"):
        markov.n_step(A, -1)


def test_expected_durations():
    assert_allclose(markov.expected_durations([[0.9, 0.1], [0, 1]]), [10, np.inf])


def test_simulated_moves_follow_the_matrix():
    A = np.array([[0.9, 0.1, 0.0], [0.2, 0.5, 0.3], [0.05, 0.15, 0.8]])
    path = markov.simulate([0, 0, 1], A, 200_000, seed=1)
    counts = np.bincount(path[:-1] * 3 + path[1:], minlength=9).reshape(3, 3)
    assert path[0] == 2
    assert counts[0, 2] == 0
    assert_allclose(counts / counts.sum(axis=1, keepdims=True), A, atol=0.006)
    assert_array_equal(path, markov.simulate([0, 0, 1], A, 200_000, seed=1))
