"""Dates and periods as users write them."""

import re
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd

from regimecast.errors import InputError

type Bound = str | int | date | np.datetime64 | None

# Year first only: 01/02/2020 would mean different days to different users.
ISO_BOUND = re.compile(r"\d{4}(-\d\d?(-\d\d?([T ]\d\d?:\d\d(:\d\d)?)?)?)?|\d{8}")


def span_of(bound: Bound, index: pd.Index) -> tuple[Any, Any]:
    """The first and last moment that `bound` stands for, or its step number if `index` has no dates."""
    return date_span(bound) if isinstance(index, pd.DatetimeIndex) else _step_span(bound)


def date_span(bound: Bound) -> tuple[pd.Timestamp, pd.Timestamp]:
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
        raise InputError(f"this series has no dates, so its rows go by step number, not by {bound}")
    return int(str(bound)), int(str(bound))
