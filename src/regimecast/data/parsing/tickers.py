"""Tables that hold many securities, with a row for each ticker and date."""

from dataclasses import replace

import numpy as np
import pandas as pd

from regimecast.data.parsing import names
from regimecast.data.parsing.tables import Column, Table
from regimecast.errors import InputError

_CRSP_RETURNS, _CRSP_PRICE = ("ret", "retx", "dlret", "dlyret"), "prc"
_FEWEST_ROWS = 5
_CRSP_NO_RETURN = r"[A-Z]|-(44|55|66|77|88|99)(\.0*)?"


def of_ticker(table: Table, ticker: str) -> Table:
    """Its rows, or in a wide table its columns."""
    wanted = str(ticker).casefold()
    named = [column for column in table.columns if names.TICKER.search(names.plain(column.name))]
    for column in dict.fromkeys(named + table.of_kind("text")):
        if (rows := column.cells.astype("str").str.casefold() == wanted).any():
            return _own_rows(table, column, rows)
    for column in table.of_kind("number"):  # a code that is a number fills many rows
        if wanted.isdecimal() and (rows := column.cells.astype("str") == wanted).sum() > _FEWEST_ROWS:
            return _own_rows(table, column, rows)
    if under := [column for column in table.columns if wanted in map(str.casefold, column.headers)]:
        return replace(table, columns=[c for c in table.columns if c in under or c.kind != "number"])
    listed = [column for column in named if column.kind == "text"] or named
    known = f": it has {names.listed(listed[0].cells.astype('str').unique().tolist())}" if listed else ""
    raise InputError(f"there is no ticker {names.quoted(ticker)}{known}")


def _own_rows(table: Table, column: Column, rows: pd.Series) -> Table:
    own = table.rows(rows)
    return replace(own, columns=[c for c in own.columns if c.position != column.position], titles=())


def without_crsp_codes(column: Column) -> Column:
    """CRSP writes a letter or a code such as -99 for a return that it lacks."""
    if names.plain(column.name) not in _CRSP_RETURNS:
        return column
    is_code = column.cells.astype("str").str.fullmatch(_CRSP_NO_RETURN)
    return replace(column, cells=column.cells.mask(is_code, "" if column.cells.dtype == "str" else np.nan))


def without_crsp_signs(values: pd.Series, column: Column, notes: list[str]) -> pd.Series:
    if names.plain(column.name) != _CRSP_PRICE or not (values < 0).any():
        return values
    notes.append("A minus sign in PRC is CRSP's mark for the mean of bid and ask, and was dropped.")
    return values.abs()


def joined_tickers(table: Table, rows: pd.Index) -> list[str]:
    """A note if these rows are of several tickers. That is right for a renamed share, or for futures."""
    for column in table.columns:
        is_ticker = names.TICKER.search(names.plain(column.name)) and column.kind == "text"
        if is_ticker and len(found := [x for x in column.cells[rows].unique().tolist() if x]) > 1:
            return [
                f"The rows of {names.listed(found)} were read as one series: give a ticker to choose one."
            ]
    return []
