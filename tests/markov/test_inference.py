import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM, GaussianHMM
from numpy.testing import assert_allclose, assert_array_equal
from oracles import enumerate_paths, log_space, random_problem
from scipy.special import logsumexp, softmax
from scipy.stats import chisquare, norm

from regimecast import markov
from regimecast.errors import InputError
from regimecast.markov import batches
from regimecast.markov.arithmetic import quick_exp, quick_log

KINDS = ["dense", "sparse", "outliers", "sparse outliers", "sticky outliers"]
VARYING = ["varying", "varying sparse outliers"]


@pytest.mark.parametrize("kind", KINDS + VARYING)
@pytest.mark.parametrize("steps", [1, 2, 6])
def test_agrees_with_enumeration(kind, steps):
    for seed in range(5):
        problem = random_problem(seed, steps, 3, kind)
        paths, scores = enumerate_paths(*problem)
        marginals = np.einsum("p,ptk->tk", softmax(scores), np.eye(3)[paths])
        assert markov.log_likelihood(*problem) == pytest.approx(logsumexp(scores), rel=1e-12)
        assert_allclose(markov.smoothed(*problem), marginals, atol=1e-11)
        assert_allclose(markov.filtered(*problem)[-1], marginals[-1], atol=1e-11)
        assert_array_equal(markov.viterbi(*problem), paths[scores.argmax()])


@pytest.mark.parametrize(
    ("count", "kind"), [(n, kind) for n in (1, 2, 3, 8, 13) for kind in KINDS] + [(3, k) for k in VARYING]
)
def test_agrees_with_log_space(count, kind):
    for seed, steps in enumerate([3, 17, 64, 257, 1100]):
        problem = random_problem(seed, steps, count, kind)
        expected = log_space(*problem)
        assert markov.log_likelihood(*problem) == pytest.approx(expected[0], rel=1e-10)
        results = *markov.forward_backward(*problem), markov.expected_counts(*problem).transition_counts
        for got, wanted in zip(results, expected, strict=True):
            assert_allclose(got, wanted, rtol=1e-10, atol=1e-100)


@pytest.mark.parametrize("kind", ["dense", "one zero", "varying"])
def test_sampled_paths_follow_the_posterior(kind):
    initial, A, log_emission = random_problem(3, 4, 3, kind)
    if kind == "one zero":
        A[0] = [0.4, 0.6, 0.0]
    _, scores = enumerate_paths(initial, A, log_emission / 4)
    sampled = markov.sample_paths(initial, A, log_emission / 4, size=100_000, seed=0)
    counts = np.bincount(sampled @ 3 ** np.arange(3, -1, -1), minlength=81)
    possible = scores > -np.inf
    assert counts[~possible].sum() == 0
    assert chisquare(counts[possible], softmax(scores[possible]) * 100_000).pvalue > 0.001


def test_agrees_with_hmmlearn_on_gaussian_emissions():
    initial, A, _ = random_problem(0, 1, 3)
    mu, sigma = np.array([0.0, 1.0, 3.0]), np.array([0.5, 1.0, 2.0])
    peer = GaussianHMM(3)
    peer.startprob_, peer.transmat_, peer.means_, peer.covars_ = initial, A, mu[:, None], sigma[:, None] ** 2
    values, _ = peer.sample(3000, random_state=0)
    problem = initial, A, norm.logpdf(values, mu, sigma)
    assert markov.log_likelihood(*problem) == pytest.approx(peer.score(values), rel=1e-12)
    assert_allclose(markov.smoothed(*problem), peer.predict_proba(values), atol=1e-10)
    assert_array_equal(markov.viterbi(*problem), peer.predict(values))


def test_agrees_with_hmmlearn_on_symbols_that_some_regimes_never_emit():
    initial, A, _ = random_problem(1, 1, 2)
    peer = CategoricalHMM(2, n_features=3)
    peer.startprob_, peer.transmat_ = initial, A
    peer.emissionprob_ = np.array([[0.7, 0.3, 0.0], [0.0, 0.4, 0.6]])
    symbols, _ = peer.sample(500, random_state=0)
    with np.errstate(divide="ignore"):
        problem = initial, A, np.log(peer.emissionprob_.T[symbols[:, 0]])
    assert markov.log_likelihood(*problem) == pytest.approx(peer.score(symbols), rel=1e-12)
    assert_allclose(markov.smoothed(*problem), peer.predict_proba(symbols), atol=1e-10)


def test_published_single_observation():
    problem = [0.6, 0.4], np.eye(2), np.log([[0.1, 0.6]])
    assert np.exp(markov.log_likelihood(*problem)) == pytest.approx(0.3)
    assert_allclose(markov.filtered(*problem), [[0.2, 0.8]])


def test_published_umbrella_world():
    seen, unseen = [0.9, 0.2], [0.1, 0.8]
    problem = [0.5, 0.5], [[0.7, 0.3], [0.3, 0.7]], np.log([seen, seen, unseen, seen, seen])
    assert markov.log_likelihood(*problem) == pytest.approx(-3.3725, abs=5e-5)
    assert_allclose(markov.filtered(*problem)[:, 0], [0.818, 0.883, 0.191, 0.731, 0.867], atol=5e-4)
    assert_allclose(markov.smoothed(*problem)[:, 0], [0.8673, 0.8204, 0.3075, 0.8204, 0.8673], atol=5e-5)
    assert_array_equal(markov.viterbi(*problem), [0, 0, 1, 0, 0])


@pytest.mark.parametrize("A", [[[0.9, 0.1], [0.2, 0.8]], [[1.0, 0.0], [0.2, 0.8]]])
def test_a_hundred_sigma_outlier_even_if_only_an_unreachable_regime_explains_it(A):
    values = np.array([0.1, -0.3, 100.0, 0.2, 0.0])
    for mu in ([0, 1], [0, 100]):
        problem = np.array([1.0, 0.0]), np.array(A), norm.logpdf(values[:, None], mu)
        expected = log_space(*problem)
        assert markov.log_likelihood(*problem) == pytest.approx(expected[0], rel=1e-12)
        assert_allclose(markov.smoothed(*problem), expected[2], atol=1e-12)


def test_a_regime_written_off_for_thousands_of_nats_can_still_win():
    log_emission = np.array([[0.0, -2000.0], [-5000.0, 0.0], [0.0, -2000.0]])
    assert_allclose(markov.smoothed([0.5, 0.5], np.eye(2), log_emission), [[0, 1]] * 3)


def test_impossible_data():
    problem = [1.0, 0.0], np.eye(2), np.array([[0.0, 0.0], [-np.inf, 0.0], [0.0, 0.0]])
    assert markov.log_likelihood(*problem) == -np.inf
    assert markov.log_likelihood([0.5, 0.5], np.full((2, 2), 0.5), np.full((2, 2), -np.inf)) == -np.inf
    for function in (markov.filtered, markov.smoothed, markov.viterbi, markov.sample_paths):
        with pytest.raises(InputError, match="probability zero"):
            function(*problem)


@pytest.mark.parametrize("function", [markov.log_likelihood, markov.smoothed, markov.viterbi])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"initial": [0.5, 0.6]}, "sum to one"),
        ({"initial": [0.2, 0.3, 0.5]}, "2 regimes"),
        ({"A": [[0.9, 0.5], [0.1, 0.5]]}, "each row"),
        ({"A": [[1.1, -0.1], [0.5, 0.5]]}, "negative"),
        ({"A": np.full((3, 2, 2), 0.5)}, "each of 4 steps"),
        ({"log_emission": np.zeros((2, 4))}, r"\(time, 2\)"),
        ({"log_emission": np.zeros((0, 2))}, "at least one step"),
        ({"log_emission": [[0, 0], [0, np.nan], [0, 0]]}, "at step 1"),
        ({"log_emission": [[0, 0], [0, np.nan], [0, 0]], "A": np.eye(2)}, "at step 1"),
        ({"log_emission": [[0, 0], [0, 0], [np.inf, 0]]}, "at step 2"),
    ],
)
def test_bad_input_names_its_cause(function, change, cause):
    good = {"initial": [0.5, 0.5], "A": np.full((2, 2), 0.5), "log_emission": np.zeros((4, 2))}
    with pytest.raises(InputError, match=cause):
        function(**good | change)


def test_quick_exp_matches_the_c_library():
    points = -np.geomspace(1e-12, 699.9, 5000)
    assert_allclose([quick_exp(x) for x in points], np.exp(points), rtol=1e-13)
    assert (quick_exp(0.0), quick_exp(-np.inf)) == (1.0, 0.0)


@pytest.mark.parametrize("kind", ["sparse", "sparse outliers", "varying sparse outliers"])
def test_a_floor_under_forbidden_moves_changes_no_batch(kind):
    for seed, steps in enumerate([3, 17, 64, 257] * 3):
        problem, totals = random_problem(seed, steps, 3, kind), np.zeros((1, 2, 3, steps))
        expected, stacked = log_space(*problem), [x[None] for x in problem]
        batches.add_probabilities(totals, *stacked)
        assert_allclose(totals[0].mT, expected[1:3], atol=1e-10)
        assert_allclose(batches.filtered_each(*stacked)[0], expected[1], atol=1e-10)


def test_the_quick_logarithm_is_the_logarithm():
    values = np.r_[1, 2, np.sqrt(2), 1 + np.geomspace(1e-15, 1e300, 2000)]
    assert_allclose([quick_log(x) for x in values], np.log(values), rtol=1e-13, atol=1e-13)
    assert (quick_log(np.inf), np.isnan(quick_log(np.nan))) == (np.inf, True)
