"""Cutting a series to a range of dates, or thinning it to one value a week or a month."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regimecast.data.series.auto_transform import looks_like_returns
from regimecast.data.series.cadences import DAY, SATURDAY, cadence, open_weekdays
from regimecast.data.series.periods import Bound, span_of
from regimecast.data.series.reading import Reading
from regimecast.errors import InputError


def between(reading: Reading, start: Bound = None, end: Bound = None) -> Reading:
    """Keep `start` to `end`, both included. A day, month or year stands for the whole of it."""
    return replace(reading, series=reading.series[is_within(reading.series.index, start, end)])


def is_within(index: pd.Index, start: Bound, end: Bound) -> np.ndarray:
    if start is None and end is None:
        return np.ones(len(index), bool)
    first: Any = index.min() if start is None else span_of(start, index)[0]
    last: Any = index.max() if end is None else span_of(end, index)[1]
    if start is not None and end is not None and first > last:
        raise InputError(f"the start, {start}, is after the end, {end}")
    if not (kept := (index >= first) & (index <= last)).any():
        asked = [f"{word} {bound}" for word, bound in (("from", start), ("up to", end)) if bound is not None]
        ends = pd.Index([index.min(), index.max()])
        runs = " to ".join(cadence(ends).labels(ends))
        raise InputError(f"no observations {' '.join(asked)}: the series runs from {runs}")
    return kept


def last_of_each(series: pd.Series, period: str) -> pd.Series:
    """The last value of each week or month, under its own date."""
    if not isinstance(series.index, pd.DatetimeIndex):
        raise InputError("--every needs a series with dates")
    if looks_like_returns(series.to_numpy()):
        raise InputError("--every takes each period's last value, which is wrong for returns: give it prices")
    if (cadence(series.index).step_seconds or 0) > {"week": 9, "month": 35}[period] * DAY:
        raise InputError(f"the series has less than one value a {period}, so --every cannot thin it")
    closes = last_of_each_day(series)
    return closes[~periods_of(closes.index, period).duplicated(keep="last")]


def last_of_each_day[Rows: (pd.Series, pd.DataFrame)](rows: Rows) -> Rows:
    days = pd.DatetimeIndex(rows.index).normalize()
    return rows.set_axis(days)[~days.duplicated(keep="last")]


def periods_of(index: pd.Index, period: str) -> pd.PeriodIndex:
    """The week or month in which each date falls."""
    dates = pd.DatetimeIndex(index)
    days = open_weekdays(dates)
    week = "W-SAT" if SATURDAY + 1 in days and SATURDAY not in days else "W"  # a week may start on Sunday
    return dates.to_period(week if period == "week" else "M")


def thinned(reading: Reading, period: str) -> Reading:
    """One value a week or a month. The daily closes are kept too, since screening comes first."""
    return replace(
        reading,
        series=last_of_each(reading.series, period),
        daily=last_of_each_day(reading.series),
        evidence=None if reading.evidence is None else last_of_each_day(reading.evidence),
    )
