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
# A colon also parts hours from minutes, so it parts two dates only before a year.
_BETWEEN_ENDS = re.compile(r"\s*(?:\.\.+|\sto\s|:(?=\d{4}))\s*")


class Declarations(tuple[str, ...]):
    """Declarations that have been checked and spelled out."""


def as_declarations(given: Any, keyword: str) -> tuple[str, ...]:
    """Check and spell out one date, a list of dates and periods, or a dict of those by series."""
    if isinstance(given, Mapping):
        return Declarations(
            f"{name}={period}" for name, own in given.items() for period in as_declarations(own, keyword)
        )
    if keyword == "exclude" and _is_a_bare_pair(given):
        raise InputError(
            f"{keyword} is a pair, which may be two dates or a period: write [a, b] or [(first, last)]"
        )
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    declared = [_as_text(each) for each in (given if is_list else [given])]
    for text in declared:
        if keyword == "splits" and _THROUGH in split_name(text)[1]:
            raise InputError(f"a split has one date, that of its first new price, and {text} is a period")
    return Declarations(dict.fromkeys(declared))


def _is_a_bare_pair(given: Any) -> bool:
    if isinstance(given, Declarations) or not isinstance(given, tuple) or len(given) != 2:
        return False
    return not any(_THROUGH in _as_text(end) for end in given)


def split_name(declaration: str) -> tuple[str, str]:
    """The series that a declaration names, which is empty if it names none, and its period."""
    name, _, period = declaration.rpartition("=")
    return name, period


def span_declared(declaration: str, index: pd.Index) -> tuple[Any, Any]:
    """The first and last moment, or step, of a declaration."""
    ends = split_name(declaration)[1].split(_THROUGH)
    return span_of(ends[0], index)[0], span_of(ends[-1], index)[1]


def is_declared(declarations: Iterable[str] | None, index: pd.Index) -> np.ndarray:
    """Which rows lie within any of the `declarations`."""
    found = np.zeros(len(index), bool)
    for declaration in declarations or ():
        first, last = span_declared(declaration, index)
        found |= (index >= first) & (index <= last)
    return found


def as_period(labels: list[str]) -> str:
    """The text that declares the rows with these labels."""
    return labels[0] if len(labels) == 1 else f"{labels[0]}{_THROUGH}{labels[-1]}"


def _as_text(given: Any) -> str:
    name = ""
    if isinstance(given, str):
        name, period = split_name(given)
        given = _BETWEEN_ENDS.split(period)
    ends = [_label(end) for end in (given if isinstance(given, list | tuple) else [given])]
    if len(ends) not in (1, 2):
        raise InputError(f"a period has a first and a last date, as in 2020-04-01..2020-06-30, not {ends}")
    if all(end.isdecimal() for end in ends):
        is_backwards = len(ends[0]) == len(ends[-1]) and ends[0] > ends[-1]
    else:
        is_backwards = date_span(ends[0])[0] > date_span(ends[-1])[1]
    if is_backwards:
        raise InputError(f"the period from {ends[0]} to {ends[-1]} ends before it starts")
    return f"{name.strip()}={as_period(ends)}" if name else as_period(ends)


def _label(end: Any) -> str:
    if isinstance(end, datetime | np.datetime64) and not pd.isna(end):
        return pd.Timestamp(end).tz_localize(None).isoformat(timespec="seconds").removesuffix("T00:00:00")
    return str(end).strip()
