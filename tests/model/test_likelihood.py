import json
import warnings

import arviz as az
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from oracles import log_space, random_problem
from support import shared

import regimecast as rc


@pytest.fixture(scope="module")
def compiled():
    """The value and gradients under Numba, by the number of dimensions of the transitions."""
    functions = {}
    for ndim in (2, 3):
        inputs = [pt.dvector(), pt.tensor(shape=(None,) * ndim), pt.dmatrix()]
        logp = rc.marginal_logp(*inputs)
        with warnings.catch_warnings(action="error"):  # PyTensor warns when it falls back to object mode
            functions[ndim] = pytensor.function(inputs, [logp, *pt.grad(logp, inputs)], mode="NUMBA")
    return functions


@pytest.mark.parametrize("kind", ["dense", "outliers", "sparse outliers", "varying", "varying sparse"])
@pytest.mark.parametrize(("steps", "count"), [(1, 2), (9, 3), (130, 5)])
def test_gradient_matches_finite_differences(compiled, kind, steps, count):
    problem = random_problem(steps, steps, count, kind)
    logp, *gradients = compiled[problem[1].ndim](*problem)
    assert logp == pytest.approx(log_space(*problem)[0], rel=1e-10)
    rng = np.random.default_rng(0)
    for n, gradient in enumerate(gradients):
        # Probabilities move in proportion, so that zeros stay zero.
        step = 1e-5 * rng.normal(size=gradient.shape) * (problem[n] if n < 2 else 1)
        up, down = (log_space(*problem[:n], problem[n] + s, *problem[n + 1 :])[0] for s in (step, -step))
        assert (gradient * step).sum() == pytest.approx((up - down) / 2, rel=1e-5, abs=1e-10)


def test_one_pass_gives_the_value_and_the_gradient(compiled):
    ops = [type(node.op).__name__ for node in compiled[2].maker.fgraph.toposort()]
    assert ops.count("ForwardLikelihood") == 1
    assert "Scan" not in ops


def test_works_without_numba_too():
    problem = random_problem(0, 20, 3)
    assert rc.marginal_logp(*problem).eval(mode="FAST_COMPILE") == pytest.approx(log_space(*problem)[0])


def test_a_negative_probability_gives_nan_rather_than_a_hang(compiled):
    A, log_emission = np.array([[1, 1e-30], [1e-30, 1]]), np.array([[0.0, 0.0], [-50.0, 0.0], [0.0, 0.0]])
    assert np.isnan(compiled[2](np.array([1.001, -0.001]), A, log_emission)[0])


def test_mismatched_shapes_are_refused(compiled):
    initial, A, log_emission = random_problem(0, 20, 3)
    with pytest.raises(ValueError, match="number of regimes"):
        compiled[2](initial, A, log_emission.T)
    with pytest.raises(rc.InputError, match="log_emission"):
        rc.marginal_logp(initial, A, log_emission[0])


@pytest.mark.slow
def test_posteriordb_hmm_example():
    y = np.array(json.loads(shared("posteriordb_hmm_example.json").read_text())["y"])
    with pm.Model():
        A = pm.Dirichlet("A", np.ones((2, 2)))
        mu = pm.Normal("mu", [3, 10], 1, transform=pm.distributions.transforms.ordered, initval=[3, 10])
        pm.Potential("y", rc.marginal_logp([0.5, 0.5], A, pm.logp(pm.Normal.dist(mu, 1), y[:, None])))
        posterior = pm.sample(2000, chains=4, random_seed=1, progressbar=False).posterior
    table = az.summary(posterior, round_to="none").loc[["mu[0]", "mu[1]", "A[0, 0]", "A[1, 1]"]]
    sds = np.array([0.224, 0.111, 0.101, 0.028])
    error = np.hypot(table["mcse_mean"], sds / 100)  # the reference has 10,000 draws
    assert (abs(table["mean"] - [3.0215, 8.8273, 0.6666, 0.9269]) < 3 * error).all()
    assert_allclose(table["sd"], sds, rtol=0.06)
