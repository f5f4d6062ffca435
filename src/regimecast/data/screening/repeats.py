"""Values that only repeat the row before: days that were filled forward, and a feed that froze.

A row is judged by the rows up to it, or by the first `known` if those are more.
"""

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.data.screening.calendars import is_by_easter, is_holiday
from regimecast.data.series.cadences import DAY, SATURDAY, cadence
from regimecast.data.series.spans import spans

_THURSDAY = 3
_NEARLY_ALL, _MOST_WHEN_OPEN, _RARE = 0.9, 0.7, 0.07  # shares of rows that repeat
_FEWEST_CLOSED, _FEWEST_FROZEN, _FEWEST_BEFORE, _RECENT, _BY_CHANCE = 8, 5, 30, 250, 1e-9


def is_filled(index: pd.Index, repeats: ndarray, known: int) -> ndarray:
    """Rows for times when the market was shut."""
    steps, found = cadence(index), np.zeros(len(index), bool)
    if not (isinstance(index, pd.DatetimeIndex) and repeats.any() and (steps.step_seconds or 0) < 1.5 * DAY):
        return found
    as_of, is_weekend = np.maximum(np.arange(len(index)), known - 1), index.day_of_week >= SATURDAY

    def share_among(rows: ndarray, fewest: int) -> ndarray:
        counts = rows.cumsum()[as_of]
        return np.where(counts >= fewest, (rows & repeats).cumsum()[as_of] / np.maximum(counts, 1), np.nan)

    if steps.is_intraday:
        slots = pd.Series(repeats).groupby((2 * (60 * index.hour + index.minute) + is_weekend).to_numpy())
        counts, total = slots.cumcount() + 1, slots.cumsum()
        for running in (counts, total):
            running.iloc[:known] = running.groupby(slots.ngroup().iloc[:known]).transform("max").iloc[:known]
        found = np.asarray((total >= _NEARLY_ALL * counts) & (counts >= _FEWEST_CLOSED))
        found = found | (is_weekend & (share_among(is_weekend, _FEWEST_CLOSED) >= _NEARLY_ALL))
    else:
        for day in range(SATURDAY - 1, 7):  # some markets shut on Fridays
            rows = index.day_of_week == day
            found |= rows & (share_among(rows, 1 if day >= SATURDAY else _FEWEST_CLOSED) >= _NEARLY_ALL)
    when_open = share_among(~found, 1)
    found = found & repeats & (when_open < _MOST_WHEN_OPEN)
    if steps.is_intraday:
        return found

    days = 100 * index.month + index.day
    fills = (share_among(days == 101, 3) == 1) | (found.cumsum()[as_of] >= _FEWEST_CLOSED)
    fills |= share_among(np.isin(days, (101, 1225)) | is_by_easter(index, -2), 2) == 1
    suspects = np.flatnonzero(fills & repeats & ~found & (when_open < _MOST_WHEN_OPEN))
    # Other markets' holidays are not known. There a repeat is taken for one if repeats are rare.
    is_thanksgiving = (days >= 1122) & (days <= 1128) & (index.day_of_week == _THURSDAY)
    is_american = share_among(is_thanksgiving | ((days == 704) & ~is_weekend), 1) == 1
    found[suspects] = is_holiday(index[suspects]) | ((when_open < _RARE) & ~is_american)[suspects]
    return found


def is_frozen(repeats: ndarray, known: int) -> ndarray:
    """Runs of repeats far longer than the repeats before them make likely."""
    found, totals = np.zeros(len(repeats), bool), np.r_[0, repeats.cumsum()]
    firsts, lasts = spans(repeats)
    firsts, lasts = np.array([firsts, lasts])[:, repeats[firsts] & (lasts - firsts + 1 >= _FEWEST_FROZEN)]
    earlier = np.maximum(firsts - _RECENT, 0)
    shares = (totals[firsts] - totals[earlier] + 5) / (firsts - earlier + 10)  # a weak prior at one half
    told_at = firsts - 1 + np.ceil(np.log(_BY_CHANCE) / np.log(shares)).astype(int)
    for first, last, told in np.c_[firsts, lasts, told_at][(told_at <= lasts) & (firsts >= _FEWEST_BEFORE)]:
        found[first if told < known else told : last + 1] = True
    return found
