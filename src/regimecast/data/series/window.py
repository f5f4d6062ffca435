"""Cutting a reading to a range of dates."""

import re
from dataclasses import replace
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd

from regimecast.data.series.cadences import cadence
from regimecast.data.series.reading import Reading
from regimecast.errors import InputError

type Bound = str | int | date | np.datetime64 | None

# Year first only: 01/02/2020 would mean different days to different users.
ISO_BOUND = re.compile(r"\d{4}(-\d\d?(-\d\d?([T ]\d\d?:\d\d(:\d\d)?)?)?)?|\d{8}")


def between(reading: Reading, start: Bound = None, end: Bound = None) -> Reading:
    """Keep `start` to `end`, both included. A day, month or year stands for the whole of it."""
    if start is None and end is None:
        return reading
    index = reading.series.index
    span = _date_span if isinstance(index, pd.DatetimeIndex) else _step_span
    first: Any = index[0] if start is None else span(start)[0]
    last: Any = index[-1] if end is None else span(end)[1]
    if start is not None and end is not None and first > last:
        raise InputError(f"the start, {start}, is after the end, {end}")
    kept = reading.series[(index >= first) & (index <= last)]
    if kept.empty:
        asked = [f"{word} {bound}" for word, bound in (("from", start), ("up to", end)) if bound is not None]
        label = cadence(index).label
        raise InputError(
            f"no observations {' '.join(asked)}: the series runs from {label(index[0])} to {label(index[-1])}"
        )
    return replace(reading, series=kept)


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
