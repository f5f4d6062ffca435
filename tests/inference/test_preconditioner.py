import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from regimecast.inference.sampling.mode_search import Mode
from regimecast.inference.sampling.native import SIGNATURE, Native, carray, pointer
from regimecast.inference.sampling.preconditioner import Preconditioner


@numba.cfunc(SIGNATURE)
def of_log_gammas(point, gradient, address):
    _, size, shapes = carray(pointer(address), 3, np.int64)
    logp = 0.0
    for n in range(size):
        v, shape = carray(pointer(point), size, np.float64)[n], carray(pointer(shapes), size, np.float64)[n]
        carray(pointer(gradient), size, np.float64)[n] = shape - np.exp(v)
        logp += shape * v - np.exp(v)
    return logp


def log_gammas(shapes):
    """The logs of independent gamma variables: a density, and its mode."""
    shapes = np.array(shapes, float)
    density = Native(of_log_gammas, len(shapes), shapes)
    return density, Mode({}, np.log(shapes), np.diag(shapes**-0.5), density(np.log(shapes))[0])


@pytest.mark.parametrize("seed", range(5))
def test_the_jacobian_and_gradient_match_finite_differences(seed):
    rng, (density, _) = np.random.default_rng(seed), log_gammas([1, 2, 5, 50])
    powers = np.array([0.5, -0.4, 0.0, 1e-4])
    preconditioner = Preconditioner(rng.normal(size=4), np.full(4, 0.3), rng.normal(size=(4, 4)), powers)
    at, z, steps = preconditioner.of(density), rng.normal(size=4), 1e-5 * np.eye(4)
    (free,), (log_jacobian,) = preconditioner.to_points(z[None])

    jacobian = (preconditioner.to_points(z + steps)[0] - preconditioner.to_points(z - steps)[0]) / 2e-5
    constant = np.linalg.slogdet(0.3 * preconditioner.mixing)[1]
    assert log_jacobian + constant == pytest.approx(np.linalg.slogdet(jacobian)[1], abs=1e-5)
    assert at(z)[0] == pytest.approx(density(free)[0] + log_jacobian)
    differences = [(at(z + step)[0] - at(z - step)[0]) / 2e-5 for step in steps]
    assert_allclose(at(z)[1], differences, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("shape", [1, 3, 30])
def test_a_log_gamma_keeps_its_distribution_and_loses_its_skew(shape):
    density, mode = log_gammas([shape])
    preconditioner, grid = Preconditioner.around(mode, density), np.linspace(-8, 8, 2001)
    assert preconditioner.powers[0] == pytest.approx(
        shape**-0.5 / 3, rel=0.02
    )  # Wilson and Hilferty's cube root

    weights = special.softmax([preconditioner.of(density)(np.array([z]))[0] for z in grid])
    logs = preconditioner.to_points(grid[:, None])[0][:, 0]
    assert weights @ logs == pytest.approx(special.digamma(shape), abs=1e-6)
    centred = grid - weights @ grid
    skew = weights @ centred**3 / (weights @ centred**2) ** 1.5
    assert abs(skew) < 0.2 * abs(stats.loggamma.stats(shape, moments="s"))


def test_a_probe_into_a_wall_gives_a_finite_power():
    density, mode = log_gammas([2])
    preconditioner = Preconditioner.around(
        mode, lambda v: density(v) if v[0] <= mode.point[0] else (np.nan, v)
    )
    assert preconditioner.powers.tolist() == [0.5]
