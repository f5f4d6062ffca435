"""Synthetic series with known regimes, for checking that a fit finds them."""

from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from regimecast import markov
from regimecast.errors import InputError


def simulate(
    A: ArrayLike, mu: ArrayLike, sigma: ArrayLike, steps: int, seed: int | None = None
) -> pd.DataFrame:
    """Draw a Gaussian HMM's `value` and true `regime` for `steps` steps, from a stationary start and `seed`.

    `A` is the transition matrix, and `mu` and `sigma` hold each regime's mean and sd.
    >>> synthetic = rc.simulate([[0.9, 0.1], [0.2, 0.8]], [0, 3], [1, 1], 500, seed=1)
    """
    if not (isinstance(steps, Integral) and steps >= 1):
        raise InputError(f"steps must be a whole number of at least 1, not {steps!r}")
    initial = markov.stationary(A)
    means = np.asarray(mu, dtype=float)
    sds = np.asarray(sigma, dtype=float)
    if not means.shape == sds.shape == initial.shape or not (sds > 0).all():
        raise InputError(f"mu and sigma need {len(initial)} numbers each, and sigma must be positive")
    rng = np.random.default_rng(seed)
    path = markov.simulate(initial, A, steps, rng)
    return pd.DataFrame({"value": rng.normal(means[path], sds[path]), "regime": path}).rename_axis("step")
