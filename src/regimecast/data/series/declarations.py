"""The user's word on particular dates: which are splits, which are real, and which to exclude.

Each is kept as text, the way that the command line takes it: a date or `FIRST..LAST`, perhaps after `NAME=`.
"""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from regimecast.data.series.periods import date_span, span_of
from regimecast.errors import InputError, flag_of

FLAGS = {keyword: flag_of(keyword) for keyword in ("splits", "real", "exclude")}
_THROUGH = ".."
# A colon also separates hours from minutes, so it separates two dates only before a year.
_BETWEEN_ENDS = re.compile(r"\s*(?:\.\.+|\sto\s|:(?=\d{4}))\s*")


class Declarations(tuple[str, ...]):
    """A tuple of declarations that have been checked and put in their standard form."""


def as_declarations(given: Any, keyword: str) -> tuple[str, ...]:
    """Check and standardise one date, a list of dates and periods, or a dict of those by series."""
    if isinstance(given, Mapping):
        named = []
        for name, periods in given.items():
            named += [f"{name}={period}" for period in as_declarations(periods, keyword)]
        return Declarations(named)
    if keyword == "exclude" and _is_an_ambiguous_pair(given):
        raise InputError(
            f"{keyword} is a pair, which may be two dates or a period: write [a, b] or [(first, last)]"
        )
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [given]
    declared = [_as_text(each) for each in given]
    for text in declared:
        _, period = split_name(text)
        if keyword == "splits" and _THROUGH in period:
            raise InputError(f"a split has one date, that of its first new price, and {text} is a period")
    without_duplicates = dict.fromkeys(declared)
    return Declarations(without_duplicates)


def split_name(declaration: str) -> tuple[str, str]:
    """Return the series that a declaration names, which is empty if it names none, and its period."""
    name, _, period = declaration.rpartition("=")
    return name, period


def span_declared(declaration: str, index: pd.Index) -> tuple[Any, Any]:
    """Return the first and last moment, or step, of a declaration."""
    _, period = split_name(declaration)
    ends = period.split(_THROUGH)
    first, _ = span_of(ends[0], index)
    _, last = span_of(ends[-1], index)
    return first, last


def is_declared(declarations: Iterable[str] | None, index: pd.Index) -> np.ndarray:
    """Mark the rows that lie within any of the `declarations`."""
    found = np.zeros(len(index), bool)
    for declaration in declarations or ():
        first, last = span_declared(declaration, index)
        found |= (index >= first) & (index <= last)
    return found


def as_period(labels: list[str]) -> str:
    """Return the text that declares the rows with these labels."""
    if len(labels) == 1:
        return labels[0]
    return f"{labels[0]}{_THROUGH}{labels[-1]}"


def _is_an_ambiguous_pair(given: Any) -> bool:
    """Tell whether `given` is a tuple of two dates, which might also mean the period between them."""
    if isinstance(given, Declarations) or not isinstance(given, tuple) or len(given) != 2:
        return False
    return not any(_THROUGH in _as_text(end) for end in given)


def _as_text(given: Any) -> str:
    """Put one date or period in its standard form."""
    name = ""
    if isinstance(given, str):
        name, period = split_name(given)
        given = _BETWEEN_ENDS.split(period)
    elif not isinstance(given, list | tuple):
        given = [given]
    ends = [_label(end) for end in given]
    if len(ends) not in (1, 2):
        raise InputError(f"a period has a first and a last date, as in 2020-04-01..2020-06-30, not {ends}")
    if _is_backwards(ends[0], ends[-1]):
        raise InputError(f"the period from {ends[0]} to {ends[-1]} ends before it starts")
    if name:
        return f"{name.strip()}={as_period(ends)}"
    return as_period(ends)


def _is_backwards(first: str, last: str) -> bool:
    # Digits alone may be steps, years or whole dates, so only ends of one length can be compared.
    if first.isdecimal() and last.isdecimal():
        return len(first) == len(last) and first > last
    start, _ = date_span(first)
    _, end = date_span(last)
    return start > end


def _label(end: Any) -> str:
    if isinstance(end, datetime | np.datetime64) and not pd.isna(end):
        moment = pd.Timestamp(end).tz_localize(None)
        return moment.isoformat(timespec="seconds").removesuffix("T00:00:00")
    return str(end).strip()
