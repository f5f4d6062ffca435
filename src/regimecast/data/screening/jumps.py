"""Measuring a series' moves against those before them."""

import numpy as np
import pandas as pd

_SD_OF_A_MEDIAN_MOVE = 1.48
LONG_WINDOW, SHORT_WINDOW = 60, 10


def log_ratios(values: pd.Series) -> pd.Series:
    """The log of each value over the one before, or NaN at a zero or a change of sign."""
    ratios = values / values.shift()
    return pd.Series(np.log(ratios.where((ratios > 0) & np.isfinite(ratios))))


def usual_sds(moves: pd.Series, window: int = LONG_WINDOW) -> pd.Series:
    """A robust sd of the `window` moves before each. The first few rows borrow from those after them."""
    sizes = moves.abs().where(moves != 0)
    medians = sizes.rolling(window, min_periods=min(window // 2, SHORT_WINDOW)).median()
    return _SD_OF_A_MEDIAN_MOVE * medians.shift().ffill().bfill()


def recent_sds(moves: pd.Series) -> pd.Series:
    """The same as `usual_sds`, but quick to rise when the series turns volatile."""
    return pd.Series(np.fmax(usual_sds(moves), usual_sds(moves, SHORT_WINDOW)))
