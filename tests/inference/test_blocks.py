import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import log_space
from support import planted_returns

import regimecast as rc
from regimecast.api.resolving import resolve_problem
from regimecast.inference import blocks, decoding
from regimecast.model import stack

ONE_WAY = np.array([[0.999, 0.001, 0], [0, 0.999, 0.001], [0, 0, 1]])
STICKY = 0.97 * np.eye(3) + 0.01


@pytest.mark.parametrize(
    ("A", "sigma"),
    [(STICKY, [4, 12, 35]), (0.9997 * np.eye(3) + 0.0001, [15, 15.1, 15.2]), (ONE_WAY, [4, 12, 35])],
    ids=["forgets soon", "forgets slowly", "never forgets"],
)
def test_blocks_give_what_the_whole_series_does(A, sigma, monkeypatch):
    monkeypatch.setattr(decoding, "_BLOCK_CELLS", 2100)
    hmm = resolve_problem(planted_returns()["value"], rc.Spec(), None).hmm
    params = {"A": A, "mu": np.zeros(3), "sigma": np.array(sigma) / 1000, "initial": np.eye(3)[0]}
    _, filtered, smoothed, _ = log_space(*hmm.inputs(params))
    assert_allclose(blocks.latest_filtered(hmm, stack([params]))[0], filtered[-1], rtol=1e-9, atol=1e-30)
    assert_allclose(decoding.mean_probabilities(hmm, stack([params])), [filtered, smoothed], atol=1e-9)


def test_a_one_way_chain_never_goes_back_at_the_edge_of_a_block(monkeypatch):
    monkeypatch.setattr(decoding, "_BLOCK_CELLS", 6000)
    monkeypatch.setattr(decoding, "_BAND_CELLS", 6000)
    y = np.repeat([0, 2, 0, 2], [1000, 2000, 150, 2850]) + np.random.default_rng(0).normal(size=6000)
    hmm = resolve_problem(
        rc.read(y, keep_all=True), rc.Spec(regimes=2, transform="level", left_to_right=True), None
    ).hmm
    params = hmm.with_initial(
        {"A": np.array([[0.999, 0.001], [0, 1]]), "mu": np.array([0.0, 2]), "sigma": np.ones(2)}
    )
    found, smoothed = decoding.decode(hmm, stack([params]), params), log_space(*hmm.inputs(params))[2]
    assert_allclose([found.smoothed, found.smoothed_band.upper], [smoothed] * 2, atol=1e-6)
    assert found.filtered[1100:, 0].max() < 1e-6
