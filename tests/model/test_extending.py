"""Families and dynamics from outside the package, and observations with holes or several sequences."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import GaussianHMM
from numpy.testing import assert_allclose
from oracles import log_space
from reports.reading import words
from scipy import stats
from support import command, dated

import regimecast as rc
from regimecast import markov
from regimecast.inference.decoding import decode
from regimecast.inference.sampling.log_density import LogDensity
from regimecast.model import Hmm, dynamics, take
from regimecast.model.component import Parameter
from regimecast.model.dynamics import DYNAMICS, Dynamics
from regimecast.model.emissions import EMISSIONS, Univariate
from regimecast.model.settings.priors import InverseGammaPrior


class Exponential(Univariate):
    """Waiting times, with a mean `wait` in each regime."""

    order_keys = ("wait",)

    @property
    def parameters(self):
        return {"wait": Parameter(InverseGammaPrior)}

    def default_priors(self, dataset):
        return {"wait": InverseGammaPrior(shape=1, scale=float(np.median(dataset.values)))}

    def first_guess(self, dataset, labels, number):
        return {"wait": np.bincount(labels, dataset.values) / np.bincount(labels)}

    def log_density(self, xp, params, data):
        return -data["y"] / params["wait"][..., None] - xp.log(params["wait"][..., None])

    def cdf(self, params, data):
        return -np.expm1(-data["y"] / params["wait"][..., None])

    def quantile(self, params, level):
        return -params["wait"] * np.log1p(-level)

    def draw(self, params, rng):
        return rng.exponential(params["wait"])


def test_a_family_from_outside_fits_decodes_saves_and_reports(monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(EMISSIONS, "exponential", Exponential)
    rng, planted = np.random.default_rng(0), np.array([1.0, 8.0])
    path = markov.simulate([0.5, 0.5], [[0.98, 0.02], [0.02, 0.98]], 1003, rng)
    waits = dated(pd.Series(rng.exponential(planted[path]), name="waits"))
    waits[:-3].to_csv(source := tmp_path / "waits.csv")
    options = "--noise", "exponential", "--regimes", 2, "--transform", "level", "--out", tmp_path / "run"
    status, printed, _ = command(capsys, "fit", source, *options, "--set", "priors.wait={shape=2, scale=4}")
    assert (status, "low gives way to high" in printed) == (0, True)

    fit = rc.load(tmp_path / "run")
    draws = fit.trace["posterior"]["wait"].to_numpy().reshape(-1, 2)
    assert (abs(draws.mean(axis=0) - planted) < 3 * draws.std(axis=0)).all()
    by_hand = fit.em.initial, fit.em.A, stats.expon.logpdf(waits.to_numpy()[:-3, None], scale=fit.em.wait)
    assert fit.em.log_likelihood == pytest.approx(log_space(*by_hand)[0])
    assert (fit.viterbi == np.array(["low", "high"])[path[:-3]]).mean() > 0.95
    assert_allclose(fit.regimes["typical", "mean"], np.log(2) * draws.mean(axis=0))
    assert fit.diagnostics.model_fits and fit.spec.priors.wait.scale == 4
    assert fit.summary == json.loads((tmp_path / "run" / "summary.json").read_text())
    assert "wait[high]" in words((tmp_path / "run" / "report.html").read_text())
    assert fit.update(waits).changes.new_observations == 3

    monkeypatch.undo()
    with pytest.raises(rc.InputError, match=r"cannot read .* noise: must be one of .* not 'exponential'"):
        rc.load(tmp_path / "run")


class WithPreviousRegime(Dynamics):
    """The same chain over pairs of the present and the previous regime."""

    @property
    def regime_of_state(self):
        return np.arange(self.spec.regimes).repeat(self.spec.regimes)

    def matrix(self, xp, params, data):
        now, previous = np.divmod(np.arange(self.states), self.spec.regimes)
        return params["A"][..., now, :][..., now] * (now[:, None] == previous)


@pytest.mark.slow
def test_expanded_states_decode_to_the_same_regimes(sample_fit, monkeypatch):
    hmm, draws = sample_fit.run.hmm[-200:], take(sample_fit.run.posterior.draws, slice(20))
    plain = decode(hmm, draws, take(draws, 0))
    monkeypatch.setattr(dynamics, "DYNAMICS", [WithPreviousRegime, *DYNAMICS])
    expanded = hmm.with_settings()
    assert expanded.dynamics.states == 9
    draws = expanded.with_initial(draws)
    found = decode(expanded, draws, take(draws, 0))
    assert_allclose([found.filtered, found.smoothed], [plain.filtered, plain.smoothed], atol=1e-10)
    assert_allclose(found.smoothed_band.upper, plain.smoothed_band.upper, atol=1e-6)
    assert (found.viterbi == plain.viterbi).all() and (found.agreement == plain.agreement).all()


@pytest.fixture
def broken_up(sample_fit):
    """Two sequences, the second with a hole, and their log-likelihood at one draw."""
    data, params, steps = (
        sample_fit.observations[:300],
        take(sample_fit.run.posterior.draws, 0),
        np.arange(300),
    )
    is_observed = (steps < 200) | (steps >= 230)
    densities = stats.norm.logpdf(data.values, params["mu"], params["sigma"]) * is_observed[:, None]
    expected = sum(log_space(params["initial"], params["A"], part)[0] for part in np.split(densities, [120]))
    data = replace(
        data, is_start=np.isin(steps, [0, 120]), values=np.where(is_observed[:, None], data.values, np.nan)
    )
    return Hmm.of(sample_fit.run.hmm.model, data, {}), params, expected


def test_the_chain_steps_through_a_hole_and_starts_each_sequence_afresh(broken_up):
    hmm, params, expected = broken_up
    assert hmm.log_likelihood(hmm.with_initial(params)) == pytest.approx(expected, rel=1e-10)
    peer = GaussianHMM(3)
    peer.startprob_, peer.transmat_ = params["initial"], params["A"]
    peer.means_, peer.covars_ = params["mu"][:, None], params["sigma"][:, None] ** 2
    assert hmm[:200].log_likelihood(params) == pytest.approx(peer.score(hmm.values[:200, None], [120, 80]))


@pytest.mark.slow
def test_the_pymc_model_does_so_too(broken_up):
    hmm, params, expected = broken_up
    density = LogDensity(hmm)
    assert density.likelihood(density.unconstrain(params))[0] == pytest.approx(expected, rel=1e-10)


class Laplace(Univariate):
    """Changes centred on zero, with a `spread` in each regime, and no `mu` or `sigma`."""

    order_keys = ("spread",)

    @property
    def parameters(self):
        return {"spread": Parameter(InverseGammaPrior)}

    def default_priors(self, dataset):
        return {"spread": InverseGammaPrior(shape=1, scale=float(np.abs(dataset.values).mean()))}

    def first_guess(self, dataset, labels, number):
        return {"spread": np.bincount(labels, np.abs(dataset.values)) / np.bincount(labels)}

    def start_feature(self, dataset, number, rng):
        return np.abs(dataset.values)

    def log_density(self, xp, params, data):
        return -abs(data["y"]) / params["spread"][..., None] - xp.log(2 * params["spread"][..., None])

    def cdf(self, params, data):
        return stats.laplace.cdf(data["y"], scale=params["spread"][..., None])

    def quantile(self, params, level):
        return stats.laplace.ppf(level, scale=params["spread"])

    def draw(self, params, rng):
        return rng.laplace(0, params["spread"])


@pytest.mark.slow
def test_a_family_without_mu_and_sigma_is_pooled_and_forecast(monkeypatch, tmp_path):
    monkeypatch.setitem(EMISSIONS, "laplace", Laplace)
    rng = np.random.default_rng(0)
    spreads = np.repeat([1.0, 4.0, 1.0, 4.0], 200)
    walks = {name: dated(pd.Series(rng.laplace(0, spreads).cumsum())) for name in "ab"}
    fit = rc.fit(walks, pooled=True, noise="laplace", regimes=2, transform="difference", forecaster=False)
    assert_allclose(fit.trace["posterior"]["spread"].mean(["chain", "draw"]), [1, 4], rtol=0.1)
    var_99 = fit.forecast(2).risk["var_99"].iloc[0]
    assert var_99 == pytest.approx(-stats.laplace.ppf(0.01, scale=4), rel=0.1)
    assert rc.load(fit.with_forecast(2).save(tmp_path)).sequences["b"].now.regime == "high"
