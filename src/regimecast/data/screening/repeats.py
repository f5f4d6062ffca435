"""Values that only repeat the row before: days that were filled forward, and a feed that froze.

A row is judged by the rows up to it, or by the first `known` if those are more.
"""

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.data.screening import reasons
from regimecast.data.screening.calendars import is_by_easter, is_holiday
from regimecast.data.series.cadences import DAY, SATURDAY, cadence
from regimecast.data.series.spans import spans

_THURSDAY = 3
_NEARLY_ALL, _MOST_WHEN_OPEN, _RARE = 0.9, 0.7, 0.07  # shares of rows that repeat
_FEWEST_CLOSED, _LONGEST_HOLIDAY = 8, 7  # rows
_SHORTEST_SPELL, _BETWEEN_SPELLS, _FEWEST_BEFORE, _RECENT = 4, 750, 30, 250  # rows
_BY_CHANCE = 1e-9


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
    is_brief = _run_lengths(repeats, ~found, known) <= _LONGEST_HOLIDAY
    found[suspects] = is_holiday(index[suspects]) | ((when_open < _RARE) & ~is_american & is_brief)[suspects]
    return found


def _run_lengths(repeats: ndarray, is_open: ndarray, known: int) -> ndarray:
    """How many open days each row's run of repeats holds, as far as that row may see."""
    runs = (~repeats).cumsum()
    lengths = pd.Series(repeats & is_open).groupby(runs).cumsum()
    lengths.iloc[:known] = lengths.iloc[:known].groupby(runs[:known]).transform("max")
    return lengths.to_numpy()


def find_dead_feeds(repeats: ndarray, known: int) -> dict[int, str]:
    """Reasons by row, for each flat spell in a series that otherwise hardly ever repeats.

    Pegs, baselines and strategies in cash go flat again and again, so those spells are data.
    """
    found: dict[int, str] = {}
    totals = np.r_[0, repeats.cumsum()]
    firsts, lasts = spans(repeats)
    firsts, lasts = np.array([firsts, lasts])[:, repeats[firsts] & (lasts - firsts + 1 >= _SHORTEST_SPELL)]
    for n, (first, last) in enumerate(zip(firsts.tolist(), lasts.tolist(), strict=True)):
        follows_another = n > 0 and first - lasts[n - 1] < _BETWEEN_SPELLS
        precedes_another = n + 1 < len(firsts) and firsts[n + 1] < min(known, last + _BETWEEN_SPELLS)
        if first < _FEWEST_BEFORE or follows_another or precedes_another:
            continue
        earlier = max(first - _RECENT, 0)
        share = (totals[first] - totals[earlier] + 5) / (first - earlier + 10)  # a weak prior at one half
        plain_at = first - 1 + int(np.ceil(np.log(_BY_CHANCE) / np.log(share)))
        for row in range(first, last + 1):
            last_seen = min(max(row, known - 1), last)
            if last_seen >= plain_at:
                is_short = last_seen - first < reasons.LONGEST_UNASKED
                found[row] = reasons.FROZEN if is_short else reasons.POSSIBLE_DEAD_FEED
    return found
