"""Dated events to mark on a report's charts."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from regimecast.data.parsing.dates import read_dates
from regimecast.data.parsing.names import quoted
from regimecast.data.parsing.tables import Table, table_from_frame
from regimecast.data.series.sizes import check_bytes
from regimecast.data.sources.files import table_from_bytes
from regimecast.errors import InputError, with_flags


def read_events(path: str | PathLike[str]) -> pd.Series:
    """Labels by ascending date, from a file of `date,label` rows. The header is optional."""
    file = Path(path)
    try:
        check_bytes(file.stat().st_size)
        return _events(table_from_bytes(file.read_bytes()))
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    except InputError as error:
        # Events have no --date-order of their own.
        problem, ambiguous, _ = with_flags(error).partition("use --date-order")
        raise InputError(f"{file.name}: {problem}{'write them as YYYY-MM-DD' if ambiguous else ''}") from None


def as_events(labels: Any) -> pd.Series:
    """The same, from a Series or a dict of labels by date."""
    if not isinstance(labels, pd.Series | Mapping):
        raise InputError(f"events must be a file, or labels by date, not {type(labels).__name__}")
    given = pd.Series(labels).astype("str").fillna("")
    if given.empty:
        return given.set_axis(pd.DatetimeIndex([], name="date"))
    dates = table_from_frame(given.index.to_frame(index=False)).columns[0].cells
    return _dated(given.set_axis(dates.index), dates)


def _events(table: Table) -> pd.Series:
    dated, worded = table.of_kind("date"), table.of_kind("text") or table.of_kind("number")
    if not (dated and worded):
        raise InputError(
            "events need a column of dates and a column of labels, as in 2008-09-15,Lehman fails"
        )
    cells, labels = dated[0].cells, worded[0].cells.astype("str").fillna("")
    for column in table.columns[worded[0].position :]:
        if not column.headers and column is not dated[0]:  # the rest of a label with an unquoted comma
            rest = column.cells.astype("str").fillna("")
            labels = labels.where(rest == "", labels + ", " + rest)
    return _dated(labels, cells)


def _dated(labels: pd.Series, cells: pd.Series) -> pd.Series:
    dates = read_dates(cells, None, notes=[])
    if dates.isna().any():
        unread = cells[dates.isna()]
        raise InputError(f"{quoted(unread.iloc[0])} in row {unread.index[0]} is not a date")
    if (labels == "").any():
        raise InputError(f"the event in row {(labels == '').idxmax()} has no label")
    events = pd.Series(labels.to_numpy(), pd.DatetimeIndex(dates, name="date"), name="event")
    return events.sort_index(kind="stable")
