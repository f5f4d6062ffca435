"""Values that only repeat the row before: days that were filled forward, and a feed that froze.

A row is judged by the rows up to it, or by the first `known` if those are more.
"""

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.data.screening import holidays, reasons
from regimecast.data.series.cadences import SATURDAY, SUNDAY, cadence
from regimecast.data.series.spans import spans

_FRIDAY = 4

# These are shares of rows that repeat.
_LEAST_WHEN_SHUT = 0.9
_MOST_WHEN_OPEN = 0.7
_RARE = 0.07

# These are numbers of rows.
_FEWEST_SHUT = 8
_LONGEST_HOLIDAY = 7
_SHORTEST_SPELL = 4
_BETWEEN_SPELLS = 750
_FEWEST_BEFORE_A_SPELL = 30
_RECENT = 250

_DEAD_FEED_P_VALUE = 1e-9


def is_filled(index: pd.Index, repeats: ndarray, known: int) -> ndarray:
    """Mark the rows that repeat a value at a time when the market was shut."""
    steps = cadence(index)
    if not isinstance(index, pd.DatetimeIndex) or not repeats.any() or steps.step_days >= 1.5:
        return np.zeros(len(index), bool)
    feed = _Feed(index, repeats, known)
    is_shut = feed.is_shut_at_that_time() if steps.is_intraday else feed.is_shut_on_that_weekday()
    share_when_open = feed.share_of_repeats(~is_shut, fewest=1)
    # Where most rows repeat even while the market is open, a repeat proves nothing.
    is_suspect = repeats & (share_when_open < _MOST_WHEN_OPEN)
    found = is_shut & is_suspect
    if steps.is_intraday:
        return found

    suspects = np.flatnonzero(is_suspect & ~found & feed.fills_holidays(found))
    # Only the holidays of the United States are all known. Elsewhere a rare, brief repeat is taken for one.
    is_brief = feed.run_lengths(is_open=~found) <= _LONGEST_HOLIDAY
    is_local_holiday = ~feed.is_american() & (share_when_open < _RARE) & is_brief
    found[suspects] = holidays.is_holiday(index[suspects]) | is_local_holiday[suspects]
    return found


class _Feed:
    """The pattern of a series' repeats. Each method answers for every row, from the rows that it may see."""

    def __init__(self, dates: pd.DatetimeIndex, repeats: ndarray, known: int) -> None:
        self.dates = dates
        self.repeats = repeats
        self.known = known
        self.last_seen = np.maximum(np.arange(len(dates)), known - 1)
        self.weekdays = dates.day_of_week

    def count(self, is_chosen: ndarray) -> ndarray:
        return is_chosen.cumsum()[self.last_seen]

    def share_of_repeats(self, is_chosen: ndarray, fewest: int) -> ndarray:
        """Return the share of the chosen rows that repeat, or NaN while there are under `fewest` of them."""
        counts = self.count(is_chosen)
        shares = self.count(is_chosen & self.repeats) / np.maximum(counts, 1)
        return np.where(counts >= fewest, shares, np.nan)

    def is_shut_on_that_weekday(self) -> ndarray:
        is_shut = np.zeros(len(self.dates), bool)
        # Some markets shut on Fridays, but that takes more rows to show.
        for weekday, fewest in ((_FRIDAY, _FEWEST_SHUT), (SATURDAY, 1), (SUNDAY, 1)):
            is_that_day = self.weekdays == weekday
            is_shut |= is_that_day & (self.share_of_repeats(is_that_day, fewest) >= _LEAST_WHEN_SHUT)
        return is_shut

    def is_shut_at_that_time(self) -> ndarray:
        is_weekend = self.weekdays >= SATURDAY
        minutes = (60 * self.dates.hour + self.dates.minute).to_numpy()
        # A slot is a minute of the day, either on weekdays or at weekends.
        slots = 2 * minutes + is_weekend
        rows_in_slot = self._count_in_group(np.ones(len(slots), bool), slots)
        repeats_in_slot = self._count_in_group(self.repeats, slots)
        is_shut_slot = (rows_in_slot >= _FEWEST_SHUT) & (repeats_in_slot >= _LEAST_WHEN_SHUT * rows_in_slot)
        shuts_at_weekends = self.share_of_repeats(is_weekend, _FEWEST_SHUT) >= _LEAST_WHEN_SHUT
        return is_shut_slot | (is_weekend & shuts_at_weekends)

    def fills_holidays(self, is_filled_weekend: ndarray) -> ndarray:
        """Tell whether the feed fills weekends, or always repeats on the holidays that most markets keep."""
        fills_weekends = self.count(is_filled_weekend) >= _FEWEST_SHUT
        fills_new_year = self.share_of_repeats(holidays.is_new_year(self.dates), fewest=3) == 1
        fills_main_holidays = self.share_of_repeats(holidays.is_main_holiday(self.dates), fewest=2) == 1
        return fills_weekends | fills_new_year | fills_main_holidays

    def is_american(self) -> ndarray:
        """Tell whether the feed always repeats on the holidays that only the United States keeps."""
        return self.share_of_repeats(holidays.is_only_american(self.dates), fewest=1) == 1

    def run_lengths(self, is_open: ndarray) -> ndarray:
        """Count the open days in each row's run of repeats."""
        runs = (~self.repeats).cumsum()
        return self._count_in_group(self.repeats & is_open, runs)

    def _count_in_group(self, is_chosen: ndarray, groups: ndarray) -> ndarray:
        """Count the chosen rows in each row's own group."""
        counts = pd.Series(is_chosen).groupby(groups).cumsum()
        known = slice(self.known)
        counts.iloc[known] = counts.iloc[known].groupby(groups[known]).transform("max")
        return counts.to_numpy()


def find_dead_feeds(repeats: ndarray, known: int) -> dict[int, str]:
    """Return reasons by row, for each flat spell in a series that otherwise hardly ever repeats."""
    found: dict[int, str] = {}
    for first, last in _lone_spells(repeats, known):
        first_improbable_row = first - 1 + _shortest_improbable_spell(repeats[:first])
        for row in range(first, last + 1):
            last_seen = min(max(row, known - 1), last)
            if last_seen >= first_improbable_row:
                is_short = last_seen - first < reasons.LONGEST_UNASKED
                found[row] = reasons.FROZEN if is_short else reasons.POSSIBLE_DEAD_FEED
    return found


def _lone_spells(repeats: ndarray, known: int) -> list[tuple[int, int]]:
    """List the first and last row of each flat spell that has no other near it.

    Pegs, baselines and strategies in cash go flat again and again, so their spells are data.
    """
    starts, ends = spans(repeats)
    is_spell = repeats[starts] & (ends - starts + 1 >= _SHORTEST_SPELL)
    firsts = starts[is_spell].tolist()
    lasts = ends[is_spell].tolist()
    spells = []
    for n, (first, last) in enumerate(zip(firsts, lasts, strict=True)):
        follows_another = n > 0 and first - lasts[n - 1] < _BETWEEN_SPELLS
        precedes_another = n + 1 < len(firsts) and firsts[n + 1] < min(known, last + _BETWEEN_SPELLS)
        if first >= _FEWEST_BEFORE_A_SPELL and not follows_another and not precedes_another:
            spells.append((first, last))
    return spells


def _shortest_improbable_spell(earlier_repeats: ndarray) -> int:
    """Return how many repeats in a row are too many to be an accident, given how often rows repeated."""
    recent = earlier_repeats[-_RECENT:]
    # A weak prior pulls the probability of a repeat towards one half.
    probability = (recent.sum() + 5) / (len(recent) + 10)
    return int(np.ceil(np.log(_DEAD_FEED_P_VALUE) / np.log(probability)))
