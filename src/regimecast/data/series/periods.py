"""Dates and periods as users write them."""

import re
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd

from regimecast.errors import InputError

type Bound = str | int | date | np.datetime64 | None

# The year must come first, since 01/02/2020 would mean different days to different users.
_ISO_BOUND = re.compile(r"\d{4}(-\d\d?(-\d\d?([T ]\d\d?:\d\d(:\d\d)?)?)?)?|\d{8}")


def span_of(bound: Bound, index: pd.Index) -> tuple[Any, Any]:
    """Return the first and last moment that `bound` stands for, or its step if `index` has no dates."""
    if isinstance(index, pd.DatetimeIndex):
        return date_span(bound)
    if not str(bound).isdecimal():
        raise InputError(f"this series has no dates, so its rows go by step number, not by {bound}")
    step = int(str(bound))
    return step, step


def date_span(bound: Bound) -> tuple[pd.Timestamp, pd.Timestamp]:
    """Return the first and last moment of a time, a day, a month or a year."""
    if isinstance(bound, datetime | np.datetime64) and not pd.isna(bound):
        moment = pd.Timestamp(bound).tz_localize(None)
        if moment != moment.normalize():
            return moment, moment
        bound = moment.date()
    text = str(bound).strip().replace("/", "-")
    not_a_date = InputError(f"{bound!r} is not a date: write it as YYYY-MM-DD")
    if not _ISO_BOUND.fullmatch(text):
        raise not_a_date
    try:
        period = pd.Period(text)
    except ValueError:
        raise not_a_date from None
    return period.start_time, period.end_time
