"""What kind of series the values behave like. None of these tests depends on their units."""

from typing import Literal

import numpy as np
import pandas as pd
from numpy import ndarray

_FEWEST_TO_JUDGE = 8
_WIDEST_PEG = 0.002  # the interquartile range, as a share of the level
# This is far past the 1% critical value of -3.4, which stretches of oil prices and yields reach by accident.
_DECISIVE_DICKEY_FULLER = -5.5


def looks_like_returns(values: ndarray) -> bool:
    """Tell whether the values are centred near zero and have little autocorrelation."""
    if len(values) < _FEWEST_TO_JUDGE:
        return False
    share_of_rarer_sign = min((values < 0).mean(), (values > 0).mean())
    if share_of_rarer_sign < 0.1:
        return False
    ranks = _centred_ranks(values)
    autocorrelations = [ranks[lag:] @ ranks[:-lag] / (ranks @ ranks) for lag in range(1, 7)]
    # Returns of averaged prices correlate at the first lag, but only a shifting mean does at later ones.
    limit_at_later_lags = 0.1 + len(values) ** -0.5
    is_uncorrelated = autocorrelations[0] < 0.45 and np.mean(autocorrelations[1:]) < limit_at_later_lags
    is_centred = abs(values.mean()) < 0.75 * values.std()
    return bool(is_uncorrelated and is_centred)


def is_mean_reverting(values: ndarray) -> bool:
    """Tell whether the values revert to their mean beyond any doubt."""
    return _dickey_fuller(values) < _DECISIVE_DICKEY_FULLER


def is_pegged(values: ndarray) -> bool:
    """Tell whether the middle half of the values lie in a very narrow band."""
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    return bool(upper - lower < _WIDEST_PEG * median)


def resembles_a_volatility_index(values: ndarray) -> Literal["no", "perhaps", "yes"]:
    """Tell whether these positive values move as a volatility index does.

    Such an index moves by 3% or more a day, yet stays in a range. It moves most when it is high, whereas a
    share moves most when it is low.
    """
    if len(values) < 100:
        return "no"
    logs = np.log(values)
    sizes = np.abs(np.diff(logs))
    is_calm = sizes.clip(max=0.3).mean() < 0.028
    often_stands_still = (sizes == 0).mean() > 0.03
    if is_calm or often_stands_still:
        return "no"
    dickey_fuller = _dickey_fuller(values)
    levels = logs[1:] + logs[:-1]
    correlation = np.corrcoef(_centred_ranks(sizes), _centred_ranks(levels))[0, 1]
    if dickey_fuller < -3 and correlation > 0.05:
        return "yes"
    if dickey_fuller < -2.3 and correlation > 0.15:
        return "yes"
    least_correlation = 0 if len(values) >= 500 else 0.1
    if dickey_fuller < -2 and correlation > least_correlation:
        return "perhaps"
    return "no"


def lives_near_zero(values: ndarray) -> bool:
    """Tell whether these positive values come near zero and move as much there as elsewhere.

    A price's moves shrink with it. A rate's do not, so near zero they become huge in proportion.
    """
    if len(values) < 50:
        return False
    all_sizes = np.abs(np.diff(values))
    # The two largest moves are left out, since a split would swamp the mean of the moves at its level.
    ordinary = np.argsort(all_sizes)[:-2]
    levels = values[ordinary]
    sizes = all_sizes[ordinary]
    is_low = levels <= np.quantile(levels, 0.1)
    is_high = levels >= np.median(levels)
    is_far_below = np.median(levels[is_low]) < np.median(levels[is_high]) / 4
    relative_sizes = sizes / levels
    is_magnified = relative_sizes[is_low].mean() > max(3 * relative_sizes[is_high].mean(), 0.02)
    if not (is_far_below and is_magnified):
        return False
    # A share that crashed looks much the same, but a rate is quoted so coarsely that it often stands still.
    often_stands_still = (sizes == 0).mean() > 0.04
    least_ratio = 0.45 if often_stands_still else 0.85
    return bool(least_ratio < sizes[is_low].mean() / sizes[is_high].mean() < 1.25)


def _centred_ranks(values: ndarray) -> ndarray:
    """Return the ranks less their mean. Ranks keep one crash or bad print from deciding a test."""
    ranks = pd.Series(values).rank().to_numpy()
    return ranks - ranks.mean()


def _dickey_fuller(values: ndarray) -> float:
    """Return the Dickey-Fuller t statistic of the ranks. It is far below zero if they revert to the mean."""
    if len(values) < _FEWEST_TO_JUDGE:
        return 0.0
    ranks = _centred_ranks(values)
    lagged = ranks[:-1] - ranks[:-1].mean()
    if not lagged.any():
        return 0.0
    changes = np.diff(ranks)
    slope = lagged @ changes / (lagged @ lagged)
    residual_sd = np.std(changes - slope * lagged, ddof=2)
    if not residual_sd:
        return 0.0
    return float(slope * np.sqrt(lagged @ lagged) / residual_sd)
