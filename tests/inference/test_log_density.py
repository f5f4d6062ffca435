import shutil

import arviz as az
import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from oracles import log_space
from scipy import stats
from support import python

import regimecast as rc
from regimecast import data, markov
from regimecast.inference.sampling import compiled, log_density
from regimecast.inference.sampling.log_density import LogDensity
from regimecast.model import resolve, take


def by_hand(hmm, params):
    """The log-posterior from SciPy and the log-space oracle."""
    priors, A, mu, sigma = hmm.spec.priors, params["A"], params["mu"], params["sigma"]
    rows = np.where(np.eye(3), priors.A.stay, priors.A.switch)
    return (
        log_space(markov.stationary(A), A, stats.norm.logpdf(hmm.values[:, None], mu, sigma))[0]
        + sum(map(stats.dirichlet.logpdf, A, rows))
        + stats.norm.logpdf(mu, priors.mu.mean, priors.mu.sd).sum()
        + stats.invgamma.logpdf(sigma, priors.sigma.shape, scale=priors.sigma.scale).sum()
    )


@pytest.mark.parametrize("which", ["sample_fit", "returns_fit"])
def test_density_is_likelihood_times_prior_times_jacobian(request, which):
    run = request.getfixturevalue(which).run
    density = LogDensity(run.hmm)
    for n in (0, 1500):
        params = take(run.posterior.draws, n)
        free = density.unconstrain(params)
        steps = 1e-4 * np.eye(len(free))
        up, down = density.constrain(free + steps), density.constrain(free - steps)
        change = {name: (up[name] - down[name]) / 2e-4 for name in up}
        jacobian = np.hstack([change["mu"], change["sigma"], change["A"][:, :, :-1].reshape(len(free), -1)])

        logp, gradient = density(free)
        assert logp == pytest.approx(by_hand(run.hmm, params) + np.linalg.slogdet(jacobian)[1], abs=1e-6)
        differences = [(density(free + step)[0] - density(free - step)[0]) / 2e-4 for step in steps]
        assert_allclose(gradient, differences, rtol=1e-5, atol=1e-5)


def test_another_series_needs_no_compilation(sample_fit, monkeypatch):
    first = LogDensity(sample_fit.run.hmm)
    monkeypatch.setattr(compiled, "_compile", None)
    other = LogDensity(resolve([data.load(sample_fit.series[:500] * 3)], rc.Spec(transform="level")).hmm)
    assert np.isfinite(other(np.zeros(12))[0])
    assert other.posterior.table[0] == first.posterior.table[0]


@pytest.mark.parametrize("which", ["sample_fit", pytest.param("parts_fit", marks=pytest.mark.slow)])
def test_the_density_without_its_gradient_is_the_same_density(request, which, monkeypatch):
    monkeypatch.setattr(log_density, "_WORTH_A_COMPILATION", 0)
    run = request.getfixturevalue(which).run
    density = LogDensity(run.hmm)
    centre = density.unconstrain(take(run.posterior.draws, 0))
    points = (
        centre + np.random.default_rng(0).normal(size=(60, len(centre))) * np.geomspace(0.1, 20, 60)[:, None]
    )
    points[-1] = np.where(density.coordinates_of(["A"]), np.arange(len(centre)) % 2 * -2400, centre)
    assert density._without_gradient is not density.posterior
    assert_allclose(density.values(points), [density(point)[0] for point in points], rtol=1e-11)


def test_a_later_process_fits_without_importing_pymc(sample_fit):
    script = "import sys, regimecast as rc; print(rc.fit().now.value, 'pymc' in sys.modules)"
    assert python("-c", script).stdout.split() == ["25.45", "False"]


def test_a_compiled_model_whose_cache_is_gone_is_compiled_again(sample_fit, monkeypatch, tmp_path):
    before = LogDensity(sample_fit.run.hmm)(np.zeros(12))[0]
    kept = shutil.ignore_patterns("__pycache__")
    shutil.copytree(compiled.cache_folder() / "models", tmp_path / "models", ignore=kept)
    monkeypatch.setattr(compiled, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(compiled, "_loaded", {})
    assert LogDensity(sample_fit.run.hmm)(np.zeros(12))[0] == pytest.approx(before)


@pytest.mark.slow
def test_plain_pm_sample_finds_the_same_posterior(sample_fit):
    trace = pm.sample(
        500, tune=400, chains=4, model=rc.build_model(rc.read()), random_seed=1, progressbar=False
    )
    ours = sample_fit.trace.posterior
    for name in ("mu", "sigma", "A"):
        gap = trace.posterior[name].mean(("chain", "draw")) - ours[name].mean(("chain", "draw"))
        assert (abs(gap) < 0.2 * ours[name].std(("chain", "draw"))).all()
        assert az.rhat(trace)[name].max() < 1.02
