"""The path on public interfaces gives what the fast path gives, and takes over when that cannot be built."""

import json
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import python

import regimecast as rc
from regimecast.backend import fallback, nuts_models
from regimecast.backend.fallback import SlowPathWarning, fast_or_slow
from regimecast.inference.sampling import compiled, log_density, nuts
from regimecast.inference.sampling.log_density import LogDensity
from regimecast.inference.sampling.preconditioner import Preconditioner
from regimecast.model import take
from regimecast.progress import silent

# Importing a module fails if `sys.modules` holds None for it.
WITHOUT_PRIVATE_INTERFACES = """
import json, sys, warnings
import nutpie
for module in ("numba_cache", "pymc_internals", "pytensor_numba", "reductions"):
    sys.modules[f"regimecast.backend.{module}"] = None
del nutpie.compile_pymc.CompiledPyMCModel

with warnings.catch_warnings(record=True, action="always") as caught:
    import regimecast as rc
    fit = rc.fit(forecaster=False, sampler={"method": "nuts", "draws": 300, "tune": 200})
means = {name: fit.run.posterior.draws[name].mean(axis=0).tolist() for name in ("mu", "sigma", "A")}
print(json.dumps([[each.category.__name__ for each in caught], means]))
"""


def fail(*arguments):
    raise AttributeError("a private name is gone")


@pytest.fixture(autouse=True)
def no_earlier_warning(monkeypatch):
    monkeypatch.setattr(fallback, "_has_warned", False)


def break_the_fast_path(monkeypatch):
    monkeypatch.setattr(compiled, "_loaded", {})
    monkeypatch.setattr(compiled, "_load", fail)


def slow_density(hmm, monkeypatch):
    break_the_fast_path(monkeypatch)
    with pytest.warns(SlowPathWarning):
        return LogDensity(hmm)


@pytest.mark.parametrize("which", ["sample_fit", "returns_fit", "parts_fit", "joint_fit"])
def test_both_paths_give_the_same_density_and_gradient(request, which, monkeypatch):
    run = request.getfixturevalue(which).run
    fast = LogDensity(run.hmm)
    slow = slow_density(run.hmm, monkeypatch)
    centre = fast.unconstrain(take(run.posterior.draws, 0))
    distances = np.geomspace(0.01, 2, 8)[:, None]
    points = centre + distances * np.random.default_rng(0).normal(size=(8, len(centre)))

    for point in points:
        logp, gradient = fast(point)
        assert slow(point)[0] == pytest.approx(logp, rel=1e-10)
        assert_allclose(slow(point)[1], gradient, rtol=1e-7, atol=1e-7)
        assert slow.likelihood(point)[0] == pytest.approx(fast.likelihood(point)[0], rel=1e-10)
    assert_allclose(slow.log_prior(points), fast.log_prior(points), rtol=1e-8)

    expected = fast.posterior.values(points)
    monkeypatch.setattr(log_density, "_WORTH_A_COMPILATION", 0)
    assert_allclose(slow.values(points), expected, rtol=1e-10)


def test_compiled_code_can_call_the_slow_density(sample_fit, monkeypatch):
    fast = LogDensity(sample_fit.run.hmm)
    slow = slow_density(sample_fit.run.hmm, monkeypatch)
    centre = fast.unconstrain(take(sample_fit.run.posterior.draws, 0))
    size = len(centre)
    preconditioner = Preconditioner(centre, np.full(size, 0.1), np.eye(size), np.full(size, 0.2))

    logp, gradient = preconditioner.of(slow.posterior)(np.ones(size))
    expected_logp, expected_gradient = preconditioner.of(fast.posterior)(np.ones(size))
    assert logp == pytest.approx(expected_logp, rel=1e-10)
    assert_allclose(gradient, expected_gradient, rtol=1e-7)
    assert not np.isfinite(slow(np.full(size, np.nan))[0])


def test_nutpie_gives_the_same_draws_through_its_public_interface(sample_fit, monkeypatch):
    hmm = sample_fit.run.hmm
    density = LogDensity(hmm)
    centre = density.unconstrain(take(sample_fit.run.posterior.draws, 0))

    def sample():
        return nuts.sample(hmm, density.posterior, lambda seed: centre, 1, "diag", silent)

    expected_draws, expected_statistics = sample()
    monkeypatch.setattr(nuts_models, "_called_from_c", fail)
    with pytest.warns(SlowPathWarning):
        draws, statistics = sample()
    assert_allclose(draws, expected_draws)
    assert_allclose(statistics["lp"], expected_statistics["lp"])


def assert_same_posterior(means, fit):
    for name, mean in means.items():
        draws = fit.run.posterior.draws[name]
        assert (abs(mean - draws.mean(axis=0)) < 0.25 * draws.std(axis=0)).all()


def test_a_small_fit_is_the_same_and_warns_once(monkeypatch):
    def fit():
        return rc.fit(forecaster=False, sampler={"draws": 300, "starts": 2}, seed=1)

    expected = fit()
    break_the_fast_path(monkeypatch)
    with pytest.warns(SlowPathWarning) as caught:
        found = fit()
    assert len(caught) == 1
    means = {name: found.run.posterior.draws[name].mean(axis=0) for name in ("mu", "sigma", "A")}
    assert_same_posterior(means, expected)
    assert found.now.regime == expected.now.regime


@pytest.mark.slow
def test_a_fit_needs_none_of_the_private_interfaces(sample_fit):
    done = python("-c", WITHOUT_PRIVATE_INTERFACES)
    assert done.returncode == 0, done.stderr
    categories, means = json.loads(done.stdout)
    assert categories == ["SlowPathWarning"]
    assert_same_posterior(means, sample_fit)


def test_a_fault_that_both_paths_meet_is_raised_without_a_warning():
    with warnings.catch_warnings(action="error"), pytest.raises(AttributeError):
        fast_or_slow(fail, fail)


def test_running_out_of_memory_is_no_reason_for_the_slow_path():
    def exhaust():
        raise MemoryError

    with pytest.raises(MemoryError):
        fast_or_slow(exhaust, lambda: None)
