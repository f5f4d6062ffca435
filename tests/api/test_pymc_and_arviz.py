"""PyMC's and ArviZ's everyday tools, on our objects."""

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from oracles import enumerate_paths, log_space
from scipy import special, stats
from support import python

import regimecast as rc
from regimecast.model import take

A, MU = np.array([[0.9, 0.1], [0.3, 0.7]]), np.array([0.0, 4.0])
QUICK = {"mode": "FAST_COMPILE"}


def test_the_log_density_is_the_sum_over_every_path():
    y, trend = np.array([0.2, 3.1, 4.4, -0.5, 1.9]), np.arange(5.0)[:, None] / 10
    moves = np.array([A, A[::-1], A, A[::-1], A])
    for transition, means, initial in ((A, MU, None), (moves, MU + trend, [0.2, 0.8])):
        variable = rc.HiddenMarkov.dist(transition, pm.Normal.dist(means, 1.5), initial, steps=5)
        scores = enumerate_paths(
            np.array(initial or [0.75, 0.25]), transition, stats.norm.logpdf(y[:, None], means, 1.5)
        )[1]
        assert pm.logp(variable, y).eval(**QUICK) == pytest.approx(special.logsumexp(scores))
        assert_allclose(pm.logp(variable, np.array([y, y])).eval(**QUICK), [special.logsumexp(scores)] * 2)


def test_draws_switch_and_emit_as_stated():
    variable = rc.HiddenMarkov.dist(A, pm.Poisson.dist([1, 60]), shape=(40, 1000))
    draws = pm.draw(variable, random_seed=1, **QUICK)
    is_high = draws > 20
    assert (draws.shape, draws.dtype.kind) == ((40, 1000), "i") and not np.array_equal(*draws[:2])
    assert is_high.mean() == pytest.approx(0.25, abs=0.015)
    assert is_high[:, 1:][is_high[:, :-1]].mean() == pytest.approx(0.7, abs=0.02)
    assert draws[is_high].mean() == pytest.approx(60, abs=0.3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((A, [0, 1], None, 5), "emission must be"),
        ((A, pm.Normal.dist(MU)), "give the length"),
        ((A, pm.Normal.dist([0, 1, 2]), None, 5), "number of regimes"),
        ((np.stack([A] * 4), pm.Normal.dist(MU), None, 5), "every step"),
        ((MU, pm.Normal.dist(MU), None, 5), "transition must"),
    ],
)
def test_misuse_is_named(arguments, cause):
    with pytest.raises(rc.InputError, match=cause):
        rc.HiddenMarkov.dist(*arguments)


def test_a_transposed_matrix_is_refused_and_a_positive_series_stays_positive():
    with pytest.raises(ValueError, match="sum to one"):
        pm.logp(rc.HiddenMarkov.dist(A.T, pm.Normal.dist(MU), steps=2), [0.0, 1.0]).eval(**QUICK)
    with pm.Model() as model:
        rc.HiddenMarkov("y", A, pm.Gamma.dist([2, 10], 1), steps=2)
    y = np.array([1.5, 9.0])
    scores = enumerate_paths(np.array([0.75, 0.25]), A, stats.gamma.logpdf(y[:, None], [2, 10]))[1]
    assert model.compile_logp(**QUICK)({"y_log__": np.log(y)}) == pytest.approx(
        special.logsumexp(scores) + np.log(y).sum()
    )


@pytest.mark.slow
def test_draws_under_the_default_compiler_warn_of_nothing():
    script = "import pymc as pm, regimecast as rc; found = pm.sample_prior_predictive(3, rc.build_model())"
    script += "; print(found.prior_predictive.y.shape)"
    done = python("-c", script)
    assert (done.stdout.strip(), "Warning" in done.stderr) == ("(1, 3, 1259)", False), done.stderr


def test_pymcs_tools_work_on_the_model_of_a_fit(sample_fit):
    model, trace = rc.build_model(regimes=3), sample_fit.trace.isel(draw=slice(3), missing_dims="ignore")
    trace = az.convert_to_datatree(trace["posterior"].to_dataset())
    assert isinstance(model["y"].owner.op, rc.HiddenMarkov)
    assert pm.sample_prior_predictive(5, model, compile_kwargs=QUICK)["prior_predictive"]["y"].shape == (
        1,
        5,
        1259,
    )
    replicated = pm.sample_posterior_predictive(trace, model, random_seed=1, compile_kwargs=QUICK)[
        "posterior_predictive"
    ]["y"]
    assert replicated.shape == (4, 3, 1259) and replicated.mean() == pytest.approx(2.67, abs=0.06)
    pm.compute_log_likelihood(trace, model=model, compile_kwargs=QUICK)
    pm.stats.compute_log_prior(trace, model=model, compile_kwargs=QUICK)
    stored = sample_fit.trace["sample_stats"].isel(draw=slice(3))
    assert_allclose(trace["log_likelihood"]["y"], stored["log_likelihood_total"])
    assert_allclose(
        sum(x.to_numpy().reshape(4, 3, -1).sum(axis=2) for x in trace["log_prior"].values()),
        stored["log_prior"],
    )


def test_pointwise_terms_are_one_step_ahead_and_the_prior_is_the_specs(sample_fit):
    data, run = sample_fit.to_arviz(draws=125), sample_fit.run
    terms, inputs = data["log_likelihood"]["y"], run.hmm.inputs(take(run.posterior.draws, 1000))
    assert_allclose(terms.sum("date"), data["sample_stats"]["log_likelihood_total"])
    assert terms[1, 0, :40].sum() == pytest.approx(log_space(*inputs[:2], inputs[2][:40])[0])
    prior, mu = run.hmm.spec.priors.mu, data["prior"]["mu"].to_numpy()[0]
    assert (np.diff(mu) > 0).all() and stats.kstest(
        mu.ravel(), stats.norm(prior.mean, prior.sd).cdf
    ).pvalue > 0.01
    assert data["prior_predictive"]["y"].std() > 2 * data["posterior_predictive"]["y"].std()


@pytest.mark.parametrize("is_updated", [False, True])
def test_arvizs_tools_work(sample_fit, is_updated):
    later = pd.concat([sample_fit.series, pd.Series([21.38], pd.to_datetime(["2019-01-04"]))])
    data = (sample_fit.update(later) if is_updated else sample_fit).to_arviz()
    for plot in (az.plot_trace, az.plot_forest, az.plot_ppc_dist):
        assert plot(data).viz["figure"].item().data
    assert not az.diagnose(data)
    assert_allclose(
        az.psense_summary(data).loc["sigma[low]", "prior"],
        sample_fit.diagnostics.sensitivity["prior"]["sigma[low]"],
        atol=0.01,
    )


def test_arviz_sees_the_depth_cap():
    fit = rc.fit(sampler={"method": "nuts", "depth": 3, "target_accept": 0.99})
    found = az.diagnose(fit.to_arviz(draws=200), return_diagnostics=True)[1]
    assert found["treedepth"]["n_max"] > 0


@pytest.mark.parametrize("which", ["parts_fit", "joint_fit"])
def test_other_models_get_every_group(request, which):
    fit = request.getfixturevalue(which)
    data = fit.to_arviz(draws=5)
    observed, replicated = data["observed_data"]["y"], data["posterior_predictive"]["y"]
    assert replicated.shape == (4, 5, *observed.shape) and data["prior_predictive"]["y"].shape[1] == 20
    assert float(replicated.std()) == pytest.approx(float(observed.std()), rel=0.3)
    assert_allclose(data["log_likelihood"]["y"].sum("date"), data["sample_stats"]["log_likelihood_total"])
