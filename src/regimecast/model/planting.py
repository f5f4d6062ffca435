"""Series with planted regimes, for checking that a fit finds them."""

from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from regimecast import markov
from regimecast.errors import InputError


def simulate(
    A: ArrayLike, mu: ArrayLike, sigma: ArrayLike, steps: int, seed: int | None = None
) -> pd.DataFrame:
    """A Gaussian HMM's `value` and true `regime` for `steps` steps, from a stationary start and `seed`.

    `A` is the transition matrix, and `mu` and `sigma` hold each regime's mean and sd.
    >>> planted = rc.simulate([[0.9, 0.1], [0.2, 0.8]], [0, 3], [1, 1], 500, seed=1)
    """
    if not (isinstance(steps, Integral) and steps >= 1):
        raise InputError(f"steps must be a whole number of at least 1, not {steps!r}")
    rng, shares = np.random.default_rng(seed), markov.stationary(A)
    means, sds = np.asarray(mu, dtype=float), np.asarray(sigma, dtype=float)
    if not means.shape == sds.shape == shares.shape or not (sds > 0).all():
        raise InputError(f"mu and sigma need {len(shares)} numbers each, and sigma must be positive")
    path = markov.simulate(shares, A, steps, rng)
    return pd.DataFrame({"value": rng.normal(means[path], sds[path]), "regime": path}).rename_axis("step")
