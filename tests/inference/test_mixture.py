"""The posterior across modes, and its evidence, against closed forms and brute force."""

import json
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reports.reading import words
from scipy import special, stats
from support import command, dated, planted_returns

import regimecast as rc
from regimecast.api.resolving import resolve_problem
from regimecast.diagnostics.convergence import assess
from regimecast.inference import RefitPolicy
from regimecast.inference.sampling import mode_search, partition
from regimecast.inference.sampling.evidence import log_integral
from regimecast.inference.sampling.log_density import LogDensity
from regimecast.inference.sampling.partition import Part
from regimecast.model import take

# Three bands of values. Two regimes must put the middle one with the band below or with the band above.
BANDS = np.repeat([-3.0, 0.0, 3.1, 0.0, -3.0, 3.1], 7) + np.tile(
    stats.norm.ppf(np.arange(1, 8) / 8)[[3, 0, 5, 1, 6, 2, 4]], 6
)
PRIORS = {"mu": {"mean": 0, "sd": 2.5}, "sigma": {"shape": 6, "scale": 7}, "A": {"stay": 12, "switch": 1}}
SPEC = rc.Spec(regimes=2, transform="level", priors=PRIORS, uncertainty="posterior")


def prior_draws_with_likelihoods(y, count, size=400_000):
    rng = np.random.default_rng(0)
    mu, sigma = np.sort(rng.normal(0, 2.5, (count, size)), axis=0), 7 / rng.gamma(6, size=(count, size))
    leave = rng.beta(1, 12, (count, size))
    chances, total = leave[::-1] / leave.sum(axis=0), 0
    for value in y:
        joint = chances * np.exp(-(((value - mu) / sigma) ** 2) / 2) / sigma / np.sqrt(2 * np.pi) + 1e-300
        total, chances = total + np.log(joint.sum(axis=0)), joint / joint.sum(axis=0)
        chances = chances * (1 - leave) + (chances * leave)[::-1]
    return mu, total


@pytest.fixture(scope="module")
def two_modes():
    return rc.fit(dated(rc.read(BANDS)), SPEC)


def test_the_evidence_and_the_modes_weights_match_brute_force(two_modes):
    mu, log_likelihoods = prior_draws_with_likelihoods(BANDS, 2)
    assert (two_modes.diagnostics.ok, len(two_modes.modes)) == (True, 2)
    assert two_modes.run.posterior.log_evidence == pytest.approx(
        special.logsumexp(log_likelihoods, b=1 / mu.shape[1]), abs=0.15
    )
    below = special.softmax(log_likelihoods) @ (mu.sum(axis=0) < 0)
    assert 0.15 < below < 0.85
    assert (two_modes.trace["posterior"]["mu"].sum("regime") < 0).mean() == pytest.approx(below, abs=0.05)


def test_an_update_reweights_the_modes_and_everything_is_stored(two_modes, tmp_path):
    longer = np.r_[BANDS, 1.0, 0.8]
    updated = rc.load(two_modes.save(tmp_path)).update(dated(rc.read(longer)))
    assert updated.changes.refit_reason is None
    mu, log_likelihoods = prior_draws_with_likelihoods(longer, 2)
    below = special.softmax(log_likelihoods) @ (mu.sum(axis=0) < 0)
    assert (updated.trace["posterior"]["mu"].sum("regime") < 0).mean() == pytest.approx(below, abs=0.05)
    assert abs(updated.modes["weight"][1] - two_modes.modes["weight"][1]) > 0.05
    assert rc.load(tmp_path).summary == two_modes.summary
    assert two_modes.mode_disagreements["steps"].sum() == pytest.approx(14, abs=4)
    assert "Where the modes disagree" in words((tmp_path / "report.html").read_text())


@pytest.mark.slow
def test_the_probability_of_each_count_matches_brute_force(tmp_path):
    y = np.repeat([-0.55, 0.55], 21) + np.random.default_rng(1).normal(size=42)
    evidence = [special.logsumexp(prior_draws_with_likelihoods(y, count)[1]) for count in (1, 2)]
    fit = rc.fit(y, SPEC, regimes="auto", counts=[1, 2])
    assert_allclose(fit.regime_counts, special.softmax(evidence), atol=0.03)
    assert fit.regime_counts.min() > 0.02 and fit.spec.regimes == fit.regime_counts.idxmax()
    assert rc.load(fit.save(tmp_path)).regime_counts.equals(fit.regime_counts)
    assert "The data chose the number of regimes" in words((tmp_path / "report.html").read_text())


@pytest.mark.slow
def test_an_autocorrelated_level_does_not_get_the_largest_count(tmp_path, capsys):
    status, printed, _ = command(
        capsys, "fit", "--regimes", "auto", "--out", tmp_path, "--no-report", "--json"
    )
    counts = json.loads(printed)["regime_counts"]
    assert (status, list(counts), counts["5"] < 0.01) == (0, list("12345"), True)


def test_the_parts_add_up_to_the_posterior_and_their_gradients_are_right(two_modes, monkeypatch):
    monkeypatch.setattr(partition, "_OUT_OF_REACH", np.inf)
    density = LogDensity(two_modes.run.hmm)
    modes = mode_search.search(two_modes.run.hmm, 1)[0][:2]
    parts, swap = [Part.of(mode, modes, density) for mode in modes], density.relabelling(np.array([1, 0]))
    point = (modes[0].point + modes[1].point) / 2 + np.random.default_rng(0).normal(size=6)
    assert np.exp([part.log_shares(np.array([point, point[swap]])) for part in parts]).sum() == pytest.approx(
        1
    )
    at = parts[0].restrict(density.posterior)
    differences = [(at(point + step)[0] - at(point - step)[0]) / 2e-5 for step in 1e-5 * np.eye(6)]
    assert_allclose(at(point)[1], differences, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("which", ["sample_fit", "parts_fit"])
def test_relabelling_a_point_relabels_its_parameters_and_keeps_its_density(request, which):
    run = request.getfixturevalue(which).run
    density, params = LogDensity(run.hmm), take(run.posterior.draws, 0)
    point = density.unconstrain(params)
    for order in map(np.array, permutations(range(run.hmm.spec.regimes))):
        moved = point[density.relabelling(order)]
        assert_allclose(moved, density.unconstrain(run.hmm.relabel(params, order)), atol=1e-9)
        assert density(moved)[0] == pytest.approx(density(point)[0])


def test_bridge_sampling_finds_a_known_integral_within_its_own_error():
    shapes, gaps = np.array([1.0, 3.0, 20.0]), []
    for rng in map(np.random.default_rng, range(30)):
        draws = np.log(rng.gamma(shapes, size=(4, 200, 3)))
        logps = draws @ shapes - np.exp(draws).sum(axis=2)
        estimate, error = log_integral(lambda x: x @ shapes - np.exp(x).sum(axis=1), draws, logps, rng)
        gaps.append((estimate - special.gammaln(shapes).sum()) / error)
        assert error < 0.05
    assert abs(np.mean(gaps)) < 0.6 < np.std(gaps) < 1.5


def test_a_mode_left_out_calls_for_a_refit_once_it_holds_mass(sample_fit):
    posterior = sample_fit.run.posterior
    before, after = (
        replace(posterior, modes=replace(posterior.modes, log_weights=np.log([1 - share, share])))
        for share in (0.01, 0.06)
    )
    policy = RefitPolicy(max_rival_share=0.05)
    assert policy.reason(before, before, sample_fit.run.hmm) is None
    assert "not sampled" in policy.reason(before, after, sample_fit.run.hmm)


@pytest.mark.slow
def test_counts_are_compared_on_the_same_steps_in_any_units():
    returns = planted_returns(400)["value"]
    spec = rc.Spec(counts=[1, 2], transitions={"har": [22]}, sampler={"starts": 4})
    small, large = (resolve_problem(returns * unit, spec, None).regime_counts for unit in (1e-3, 1e3))
    assert np.log(small[1]) == pytest.approx(np.log(large[1]), abs=0.5)


def test_modes_that_differ_in_which_regime_is_wider_confuse_no_ordering(two_modes):
    posterior, rng = two_modes.run.posterior, np.random.default_rng(0)
    widths = np.c_[np.ones(4000), 1 + np.repeat([0.4, -0.4], [3200, 800])] + rng.normal(0, 0.01, (4000, 2))
    apart, tied = (np.sort(rng.normal([0, gap], 0.1, (4000, 2))) for gap in (3, 0))
    found = [
        assess(two_modes.run.hmm, replace(posterior, draws={"mu": mu, "sigma": widths}))
        for mu in (apart, tied)
    ]
    assert [len(each.confusions) for each in found] == [0, 1]
