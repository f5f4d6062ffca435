"""Cutting a series to a range of dates, or thinning it to one value a week or a month."""

import re
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from regimecast.data.series.auto_transform import looks_like_returns
from regimecast.data.series.cadences import DAY, SATURDAY, cadence, open_weekdays
from regimecast.data.series.reading import Bound, Reading
from regimecast.errors import InputError

# Year first only: 01/02/2020 would mean different days to different users.
ISO_BOUND = re.compile(r"\d{4}(-\d\d?(-\d\d?([T ]\d\d?:\d\d(:\d\d)?)?)?)?|\d{8}")


def between(reading: Reading, start: Bound = None, end: Bound = None) -> Reading:
    """Keep `start` to `end`, both included. A day, month or year stands for the whole of it."""
    return replace(reading, series=reading.series[is_within(reading.series.index, start, end)])


def is_within(index: pd.Index, start: Bound, end: Bound) -> np.ndarray:
    if start is None and end is None:
        return np.ones(len(index), bool)
    span = _date_span if isinstance(index, pd.DatetimeIndex) else _step_span
    first: Any = index.min() if start is None else span(start)[0]
    last: Any = index.max() if end is None else span(end)[1]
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
    days = open_weekdays(series.index)
    week = "W-SAT" if SATURDAY + 1 in days and SATURDAY not in days else "W"  # a week may start on Sunday
    kept = series[~series.index.to_period(week if period == "week" else "M").duplicated(keep="last")]
    return kept.set_axis(pd.DatetimeIndex(kept.index).normalize())


def _date_span(bound: Bound) -> tuple[pd.Timestamp, pd.Timestamp]:
    if isinstance(bound, datetime | np.datetime64) and not pd.isna(bound):
        moment = pd.Timestamp(bound).tz_localize(None)
        if moment != moment.normalize():
            return moment, moment
        bound = moment.date()
    text = str(bound).strip().replace("/", "-")
    problem = InputError(f"{bound!r} is not a date: write it as YYYY-MM-DD")
    if not ISO_BOUND.fullmatch(text):
        raise problem
    try:
        period = pd.Period(text)
    except ValueError:
        raise problem from None
    return period.start_time, period.end_time


def _step_span(bound: Bound) -> tuple[int, int]:
    if not str(bound).isdecimal():
        raise InputError(f"this series has no dates, so it can be cut only at a step number, not at {bound}")
    return int(str(bound)), int(str(bound))
