"""The levels at which one regime gives way to the next."""

from itertools import pairwise

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast import markov
from regimecast.forecast.bisection import bisect
from regimecast.model import Hmm, Model, Params, describe

_COLUMNS = ["below", "above", "mean", "sd", "lower", "upper"]
_MIN_SHARE_OF_DRAWS = 0.9


def boundaries(hmm: Hmm, draws: Params) -> pd.DataFrame:
    """List the values of a level at which neighbouring regimes are equally likely, history aside."""
    if not _has_boundaries(hmm.model):
        return pd.DataFrame([], columns=_COLUMNS)
    log_shares = np.log(markov.stationary(draws["A"]))
    rows = []
    for regime, (below, above) in enumerate(pairwise(hmm.model.regime_names)):
        crossings = _crossings(hmm, draws, log_shares, regime)
        is_found = np.isfinite(crossings)
        if is_found.mean() > _MIN_SHARE_OF_DRAWS:
            in_units = hmm.observations.transform.to_units(crossings[is_found])
            rows.append({"below": below, "above": above} | describe(in_units))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _has_boundaries(model: Model) -> bool:
    if model.is_ordered_by_scale or model.spec.is_joint:
        return False
    return bool(model.spec.is_level and model.has_curves and model.ordered_by)


def _crossings(hmm: Hmm, draws: Params, log_shares: ndarray, regime: int) -> ndarray:
    """Find where the next regime overtakes `regime` in each draw, or NaN if not between their means."""

    def has_overtaken(values: ndarray) -> ndarray:
        log_densities = hmm.emission.log_density(np, draws, {"y": values[:, None, None]})[..., 0]
        log_joint = log_densities + log_shares
        return log_joint[:, regime + 1] > log_joint[:, regime]

    means = draws[hmm.spec.order_by]
    lower_mean = means[:, regime]
    upper_mean = means[:, regime + 1]
    is_between = has_overtaken(upper_mean) & ~has_overtaken(lower_mean)
    # Between the two means the upper regime's lead only grows, so there is one crossing.
    low, high = bisect(has_overtaken, lower_mean, upper_mean)
    return np.where(is_between, (low + high) / 2, np.nan)
