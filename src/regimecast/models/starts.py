"""Starting guesses for the search, as rough labellings of the series."""

import numpy as np
from numpy import ndarray

from regimecast.models.hmm import Hmm

_LONGEST_WINDOW = 60


def rough_labels(hmm: Hmm, number: int, seed: int) -> ndarray:
    """Cut a running mean of the level, or of the size of its swings, at random quantiles.

    Three starts in four follow the feature that orders the regimes, and the rest follow the other.
    """
    rng, values, count = np.random.default_rng([seed, number]), hmm.values, hmm.spec.regimes
    by_level = (hmm.spec.order_by == "mu") != (number % 4 == 3)
    feature = values if by_level else np.abs(values - np.median(values))
    half_window = int(max(1, min(_LONGEST_WINDOW, len(values) / 10)) ** rng.random()) // 2
    totals = np.cumsum(np.pad(feature - feature.mean(), (half_window + 1, half_window)))
    smooth = totals[2 * half_window + 1 :] - totals[: len(values)]

    shares = rng.dirichlet(np.full(count, 2.0)) + 2 / len(values)
    cuts = len(values) * np.cumsum(shares / shares.sum())[:-1]
    labels = np.empty(len(values), int)
    labels[np.argsort(smooth, kind="stable")] = np.searchsorted(cuts, np.arange(len(values)), side="right")
    return labels
