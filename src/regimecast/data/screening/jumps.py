"""The one measure of jumps: the size of a move against the median of the moves near it.

Each rule that looks for jumps sets its own threshold on these sizes.
"""

import numpy as np
import pandas as pd

LONG_WINDOW = 60
SHORT_WINDOW = 10
_CENTRED_WINDOW = 61
_SDS_PER_MEDIAN = 1.48  # For normal moves, the sd is this many times the median size.
_SMALLEST_LARGE_MOVE = np.log(1.25)


def log_ratios(values: pd.Series) -> pd.Series:
    """Return the log of each value over the one before, or NaN at a zero or a change of sign."""
    ratios = values / values.shift()
    has_log = (ratios > 0) & np.isfinite(ratios)
    return pd.Series(np.log(ratios.where(has_log)))


def is_large(moves: pd.Series) -> pd.Series:
    """Mark the log ratios that rise by a quarter or fall by a fifth, so that they could be splits."""
    return moves.abs() >= _SMALLEST_LARGE_MOVE


def usual_sds(moves: pd.Series, window: int = LONG_WINDOW) -> pd.Series:
    """Return a robust sd of the `window` moves before each. The first few rows borrow from later ones."""
    medians = _median_sizes(moves, window, fewest=min(window // 2, SHORT_WINDOW))
    return _SDS_PER_MEDIAN * medians.shift().ffill().bfill()


def recent_sds(moves: pd.Series) -> pd.Series:
    """Return a robust sd of the moves before each, which rises quickly when the series turns volatile."""
    return pd.Series(np.fmax(usual_sds(moves), usual_sds(moves, SHORT_WINDOW)))


def sizes_in_sds(moves: pd.Series) -> pd.Series:
    """Measure each move in the usual sds of the moves before it."""
    return moves.abs() / usual_sds(moves)


def sizes_in_hindsight(moves: pd.Series) -> pd.Series:
    """Measure each move in medians of the moves on both sides, so that a turbulent month has few jumps."""
    return moves.abs() / _median_sizes(moves, _CENTRED_WINDOW, fewest=5, is_centred=True)


def _median_sizes(moves: pd.Series, window: int, fewest: int, is_centred: bool = False) -> pd.Series:
    """Return the rolling median size of the moves that are not zero."""
    sizes = moves.abs().where(moves != 0)
    return sizes.rolling(window, min_periods=fewest, center=is_centred).median()
