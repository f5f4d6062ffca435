import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM
from numpy.testing import assert_allclose
from support import planted_levels, shared

import regimecast as rc
from regimecast import data
from regimecast.inference import em
from regimecast.inference.starts import guess
from regimecast.model import resolve


def hmm_of(source, **spec):
    return resolve([data.load(source)], rc.Spec(**spec)).hmm


@pytest.mark.parametrize(
    ("source", "transform", "log_likelihood", "mu", "stay"),
    [
        ("sample:vix", "log", 869.17, [2.3875, 2.6176, 2.9968], [0.9683, 0.9597, 0.9613]),
        ("sample:vix", "level", -2530.90, [10.939, 13.808, 20.527], [0.9677, 0.9597, 0.9600]),
        ("vix-daily.csv", "log", 4402.13, [2.5446, 2.8708, 3.2956], [0.9816, 0.9709, 0.9851]),
        ("vix-daily.csv", "level", -23123.08, [12.876, 18.109, 28.534], [0.9816, 0.9711, 0.9821]),
    ],
)
def test_finds_the_known_optimum_on_ten_seeds(source, transform, log_likelihood, mu, stay):
    hmm = hmm_of(source if ":" in source else shared(source), transform=transform)
    for seed in range(10):
        best = em.search(hmm, seed)[0]
        assert best.converged
        assert best.log_likelihood == pytest.approx(log_likelihood, abs=0.01)
        assert_allclose(best.params["mu"], mu, rtol=1e-4)
        assert_allclose(np.diag(best.params["A"]), stay, atol=1e-4)


def test_each_iteration_matches_hmmlearn(monkeypatch):
    monkeypatch.setattr(em, "_GAIN_TO_EXTRAPOLATE", 0)
    hmm = hmm_of("sample:vix")
    solver = em.BaumWelch(hmm)
    start = guess(solver.hmm, 0, seed=0)
    ours = solver.iterate(start, tolerance=-np.inf, most_iterations=5)

    peer = GaussianHMM(3, n_iter=5, tol=-np.inf, init_params="", covars_prior=0)
    peer.startprob_, peer.transmat_ = start["initial"], start["A"]
    peer.means_, peer.covars_ = start["mu"][:, None], start["sigma"][:, None] ** 2
    peer.fit(hmm.values[:, None])
    assert ours.log_likelihood == pytest.approx(peer.score(hmm.values[:, None]), rel=1e-10)
    assert_allclose(ours.params["mu"], np.sort(peer.means_[:, 0]), rtol=1e-10)


def test_stopping_at_the_cap_is_not_convergence():
    solver = em.BaumWelch(hmm_of("sample:vix"))
    stopped = solver.iterate(guess(solver.hmm, 0, seed=0), tolerance=1e-8, most_iterations=3)
    assert (stopped.converged, stopped.iterations) == (False, 3)


def test_a_collapsed_regime_never_wins_on_likelihood():
    values = planted_levels()["value"].to_numpy().copy()
    values[700:760] = 16.5
    hmm = hmm_of(rc.read(values, keep_all=True), transform="level")
    on_the_ties = guess(hmm, 0, 0) | {
        "mu": np.array([12, 16.5, 20]),
        "sigma": np.array([2, 0.01, 2]),
    }
    best, *others = em.search(hmm, 0, [on_the_ties])
    assert others[-1].collapsed_on == pytest.approx(60, abs=1)
    assert best.params["sigma"].min() > 0.5


def test_leaps_save_iterations_and_end_where_plain_steps_do(monkeypatch):
    solver = em.BaumWelch(hmm_of("sample:vix"))
    starts = [guess(solver.hmm, number, seed=0) for number in range(16)]
    quick = [solver.iterate(start, 1e-7, 500) for start in starts]
    monkeypatch.setattr(em, "_GAIN_TO_EXTRAPOLATE", 0)
    plain = [solver.iterate(start, 1e-7, 500) for start in starts]
    assert_allclose([end.log_likelihood for end in quick], [end.log_likelihood for end in plain], atol=1e-4)
    assert sum(end.iterations for end in quick) < 0.75 * sum(end.iterations for end in plain)
