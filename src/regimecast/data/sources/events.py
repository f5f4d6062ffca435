"""Dated events to mark on a report's charts."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from regimecast.data.parsing.dates.order import AmbiguousDateOrder
from regimecast.data.parsing.dates.reading import read_dates
from regimecast.data.parsing.names import quoted
from regimecast.data.parsing.tables import Table, table_from_frame
from regimecast.data.series.sizes import check_bytes
from regimecast.data.sources.files import table_from_bytes
from regimecast.errors import InputError


def read_events(path: str | PathLike[str]) -> pd.Series:
    """Read labels by ascending date from a file of `date,label` rows. The header is optional."""
    file = Path(path)
    try:
        check_bytes(file.stat().st_size)
        return _events_in_table(table_from_bytes(file.read_bytes()))
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    except InputError as error:
        error.name_source(file.name)
        raise


def as_events(labels: Any) -> pd.Series:
    """Return labels by ascending date, from a Series or a dict of labels by date."""
    if not isinstance(labels, pd.Series | Mapping):
        raise InputError(f"events must be a file, or labels by date, not {type(labels).__name__}")
    given = pd.Series(labels).astype("str").fillna("")
    if given.empty:
        return given.set_axis(pd.DatetimeIndex([], name="date"))
    date_table = table_from_frame(given.index.to_frame(index=False))
    date_cells = date_table.columns[0].cells
    return _events_by_date(given.set_axis(date_cells.index), date_cells)


def _events_in_table(table: Table) -> pd.Series:
    date_columns = table.of_kind("date")
    label_columns = table.of_kind("text") or table.of_kind("number")
    if not date_columns or not label_columns:
        raise InputError(
            "events need a column of dates and a column of labels, as in 2008-09-15,Lehman fails"
        )
    date_column = date_columns[0]
    label_column = label_columns[0]
    labels = label_column.cells.astype("str").fillna("")
    # A label with an unquoted comma goes on in the unnamed columns after its own.
    for column in table.columns[label_column.position :]:
        if not column.headers and column is not date_column:
            rest = column.cells.astype("str").fillna("")
            labels = labels.where(rest == "", labels + ", " + rest)
    return _events_by_date(labels, date_column.cells)


def _events_by_date(labels: pd.Series, date_cells: pd.Series) -> pd.Series:
    try:
        dates = read_dates(date_cells, order=None, notes=[])
    except AmbiguousDateOrder as error:
        # Events have no option for the order of their dates.
        raise InputError(f"{error.problem}: write them as YYYY-MM-DD", row=error.row) from None
    unreadable = date_cells[dates.isna()]
    if unreadable.size:
        row = unreadable.index[0]
        raise InputError(f"{quoted(unreadable.iloc[0])} in row {row} is not a date", row=row)
    unlabelled_rows = labels.index[labels == ""]
    if unlabelled_rows.size:
        row = unlabelled_rows[0]
        raise InputError(f"the event in row {row} has no label", row=row)
    events = pd.Series(labels.to_numpy(), pd.DatetimeIndex(dates, name="date"), name="event")
    return events.sort_index(kind="stable")
