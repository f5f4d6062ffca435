import numpy as np
from numpy.testing import assert_allclose

from regimecast.inference.bootstrap import BlockBootstrap


def test_blocks_wrap_around_and_the_last_is_cut_short():
    bootstrap = BlockBootstrap(size=7, block_length=3, starts=np.array([[5, 1, 6]]))
    assert bootstrap.positions(0).tolist() == [5, 6, 0, 1, 2, 3, 6]
    assert bootstrap.counts(0).tolist() == [1, 1, 1, 1, 0, 1, 2]


def test_every_step_is_drawn_equally_often():
    bootstrap = BlockBootstrap.draw(size=50, block_length=8, count=4000, seed=0)
    counts = [bootstrap.counts(number) for number in range(len(bootstrap))]
    assert_allclose(np.mean(counts, axis=0), 1, atol=0.06)
