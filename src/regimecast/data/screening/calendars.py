"""The dates that a series should have: steps that are missing, rows that are stray, and news that is late."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.data.screening.holidays import is_holiday
from regimecast.data.series.cadences import (
    CALENDAR_UNITS,
    DAY,
    RECENT_BARS,
    RECENT_DAYS,
    Cadence,
    cadence,
    gaps_in_days,
    open_weekdays,
)

LONGEST_USUAL_GAP = 1.6  # steps
_LONGEST_CLOSURE_DAYS = 13  # New York shut for 12 in 1933, and Taipei does for the lunar new year.
_LONGEST_WEEKEND_DAYS = 4
_MOST_STEPS_IN_A_HOLE = 5000
_MOST_STRAYS = 3
_TEN_YEARS = 3653  # days


def missing_steps(index: pd.Index, blanks: pd.Index | None) -> pd.Index:
    """Return the steps between the first and the last of `index` that have no value. A holiday is no step."""
    if blanks is None:
        blanks = index[:0]
    is_inside = (blanks > index[0]) & (blanks < index[-1])
    blanks = blanks[is_inside].difference(index)
    if not isinstance(index, pd.DatetimeIndex):
        return blanks
    steps = cadence(index)
    blank_steps = pd.DatetimeIndex(blanks)
    longest_gap_days: float
    if steps.unit in CALENDAR_UNITS:
        blank_steps = blank_steps[:0]
        longest_gap_days = LONGEST_USUAL_GAP * steps.step_days
    elif steps.is_intraday:
        blank_steps = _within_sessions(blank_steps, index)
        longest_gap_days = _LONGEST_CLOSURE_DAYS
    elif steps.unit == "trading day":
        is_open = blank_steps.day_of_week.isin(open_weekdays(index)) & ~is_holiday(blank_steps)
        blank_steps = blank_steps[is_open]
        longest_gap_days = _LONGEST_CLOSURE_DAYS
    elif steps.unit == "day":
        longest_gap_days = _LONGEST_WEEKEND_DAYS
    else:  # The dates are irregular, so nothing shows that a step is missing.
        return index[:0]
    holes = _steps_in_holes(index, steps, longest_gap_days)
    return blank_steps.append(holes).unique().sort_values().rename(index.name)


def _within_sessions(blanks: pd.DatetimeIndex, index: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Drop the blank rows of nights and weekends, which are no steps."""
    if blanks.empty:
        return blanks
    is_on_an_open_day = blanks.normalize().isin(index.normalize())
    is_at_an_open_time = np.isin(blanks.time, index[-RECENT_BARS:].time)
    return blanks[is_on_an_open_day & is_at_an_open_time]


def _steps_in_holes(index: pd.DatetimeIndex, steps: Cadence, longest_gap_days: float) -> list[Any]:
    """List the dates that would fill each longer gap, going by the calendar before it."""
    gaps = gaps_in_days(index)
    recent_rows = RECENT_BARS if steps.is_intraday else RECENT_DAYS
    half_a_step = pd.Timedelta(days=steps.step_days / 2)
    holes = []
    for row in np.flatnonzero(gaps > longest_gap_days).tolist():
        recent = index[max(0, row - recent_rows) : row + 1]
        count = min(round(gaps[row] / steps.step_days), _MOST_STEPS_IN_A_HOLE)
        ahead = steps.following(recent, count)
        holes.append(ahead[ahead < index[row + 1] - half_a_step])
    return holes


def is_stray(index: pd.Index) -> ndarray:
    """Mark the rows in the future that are few or far off, and a few whose early year must be mistyped."""
    if not isinstance(index, pd.DatetimeIndex) or len(index) < 2:
        return np.zeros(len(index), bool)
    return _is_stray_in_the_future(index) | _is_stray_in_the_past(index)


def _is_stray_in_the_future(index: pd.DatetimeIndex) -> ndarray:
    # Tomorrow has begun in the east, and a week or a month may be dated by its end.
    step_seconds = cadence(index[:500]).step_seconds or 0
    even_days_in_a_step = 2 * (step_seconds // (2 * DAY))
    allowance = pd.Timedelta(days=2 + 1.1 * even_days_in_a_step)
    is_in_the_future = index >= pd.Timestamp(date.today()) + allowance
    count = int(is_in_the_future.sum())
    # A series that lies mostly in the future is a simulation.
    if not 0 < count <= len(index) / 2:
        return np.zeros(len(index), bool)
    gap_before = index[-count] - index[-count - 1]
    is_detached = gap_before > pd.Timedelta(days=300) + 2 * allowance
    return is_in_the_future & (count <= _MOST_STRAYS or is_detached)


def _is_stray_in_the_past(index: pd.DatetimeIndex) -> ndarray:
    found = np.zeros(len(index), bool)
    if len(index) <= 30:
        return found
    for count in range(1, _MOST_STRAYS + 1):
        gap_after = index[count] - index[count - 1]
        span_of_the_rest = index[-1] - index[count]
        if gap_after.days > max(span_of_the_rest.days, _TEN_YEARS):
            found[:count] = True
    return found


def stale_after_days(index: pd.Index) -> int | None:
    """Return the age past which a source that brings nothing new is late, or None without dates."""
    steps = cadence(index)
    if not steps.step_seconds:
        return None
    # A week or a month may be dated by its start, and published well after its end.
    if steps.is_slower_than_daily:
        return round(2.7 * steps.step_seconds / DAY)
    days = pd.DatetimeIndex(index[-RECENT_BARS:]).normalize().unique()[-400:]
    gaps = gaps_in_days(days)
    closures = gaps[gaps <= _LONGEST_CLOSURE_DAYS]
    trades_every_day = len(open_weekdays(days)) == 7
    least_allowance = 2 if trades_every_day else _LONGEST_WEEKEND_DAYS
    return int(closures.max(initial=least_allowance)) + 1
