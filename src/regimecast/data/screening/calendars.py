"""The steps that a series should have, and the rows that stand for none."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.data.series.cadences import CALENDAR_UNITS, DAY, SATURDAY, cadence, open_weekdays

LONGEST_CLOSURE_DAYS = 13  # New York shut for 12 in 1933, and Taipei does for the lunar new year
_LONGEST_WEEKEND_DAYS, _MOST_STEPS_A_HOLE, _MOST_STRAYS = 4, 5000, 3
_FIXED_HOLIDAYS = (101, 501, 1224, 1225, 1226, 1231)  # as month and day


def is_holiday(dates: pd.DatetimeIndex) -> ndarray:
    """The federal holidays of the United States, and those that most of Europe shares."""
    from pandas.tseries.holiday import USFederalHolidayCalendar

    if dates.empty:
        return np.zeros(0, bool)
    federal = USFederalHolidayCalendar().holidays(dates.min(), dates.max())
    is_fixed = np.isin(100 * dates.month + dates.day, _FIXED_HOLIDAYS)
    return is_fixed | dates.isin(federal) | is_by_easter(dates, -2, 1)


def is_by_easter(dates: pd.DatetimeIndex, *offsets: int) -> ndarray:
    sundays = pd.DatetimeIndex(
        [pd.Timestamp(year, 1, 1) + pd.offsets.Easter() for year in dates.year.unique()]
    )
    return np.logical_or.reduce([dates.isin(sundays + pd.Timedelta(days=offset)) for offset in offsets])


def missing_steps(index: pd.Index, blanks: pd.Index | None) -> pd.Index:
    """The steps between the first and the last of `index` that have no value. A holiday is no step."""
    blanks = index[:0] if blanks is None else blanks[(blanks > index[0]) & (blanks < index[-1])]
    if not isinstance(index, pd.DatetimeIndex):
        return blanks.difference(index)
    steps, dates = cadence(index), pd.DatetimeIndex(blanks.difference(index))
    gaps, step = np.diff(index.to_numpy()) / np.timedelta64(1, "D"), (steps.step_seconds or 0) / DAY
    if steps.unit in CALENDAR_UNITS:
        dates, longest = dates[:0], 1.6 * step
    elif steps.is_intraday:
        if len(dates):  # blank rows for nights and weekends are no steps
            dates = dates[
                dates.normalize().isin(index.normalize()) & np.isin(dates.time, index[-20_000:].time)
            ]
        longest = LONGEST_CLOSURE_DAYS
    elif steps.unit == "trading day":
        dates = dates[dates.day_of_week.isin(open_weekdays(index)) & ~is_holiday(dates)]
        longest = LONGEST_CLOSURE_DAYS
    elif steps.unit == "day":
        longest = _LONGEST_WEEKEND_DAYS
    else:  # irregular, so nothing says that a step is missing
        return index[:0]
    holes: list[Any] = []
    for last in np.flatnonzero(gaps > longest).tolist():
        recent = index[max(0, last - (20_000 if steps.is_intraday else 260)) : last + 1]
        ahead = steps.following(recent, min(round(gaps[last] / step), _MOST_STEPS_A_HOLE))
        holes.append(ahead[ahead < index[last + 1] - pd.Timedelta(days=step / 2)])
    return dates.append(holes).unique().sort_values().rename(index.name)


def is_stray(index: pd.Index) -> ndarray:
    """Rows in the future that are few or far off, and a few whose early year must be mistyped."""
    found = np.zeros(len(index), bool)
    if not isinstance(index, pd.DatetimeIndex) or len(index) < 2:
        return found
    # Tomorrow has begun in the east, and a week or a month may be dated by its end.
    reach = pd.Timedelta(days=2 + 1.1 * ((cadence(index[:500]).step_seconds or 0) // (2 * DAY) * 2))
    ahead = index >= pd.Timestamp(date.today()) + reach
    if 0 < (count := int(ahead.sum())) <= len(index) / 2:
        is_detached = index[-count] - index[-count - 1] > pd.Timedelta(days=300) + 2 * reach
        found |= ahead & (count <= _MOST_STRAYS or is_detached)
    for first in range(1, _MOST_STRAYS + 1 if len(index) > 30 else 0):
        found[:first] |= (index[first] - index[first - 1]).days > max((index[-1] - index[first]).days, 3653)
    return found


def stale_after_days(index: pd.Index) -> int | None:
    """The age past which a source that brings nothing new is late. None without dates."""
    steps = cadence(index)
    if not steps.step_seconds:
        return None
    if steps.step_seconds > 1.5 * DAY:  # it may be dated by its start, and published well after its end
        return round(2.7 * steps.step_seconds / DAY)
    days = pd.DatetimeIndex(index[-20_000:]).normalize().unique()[-400:]
    gaps = np.diff(days.to_numpy()) / np.timedelta64(1, "D")
    least = _LONGEST_WEEKEND_DAYS if len(open_weekdays(days)) <= SATURDAY + 1 else 2
    return int(gaps.max(initial=least, where=gaps <= LONGEST_CLOSURE_DAYS)) + 1
