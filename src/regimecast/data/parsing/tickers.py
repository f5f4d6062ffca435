"""Tables that hold many securities, with a row for each ticker and date."""

from dataclasses import replace

import numpy as np
import pandas as pd

from regimecast.data.parsing import names
from regimecast.data.parsing.tables import Column, Table
from regimecast.errors import InputError

_CRSP_RETURNS = ("ret", "retx", "dlret", "dlyret")
_CRSP_PRICE = "prc"
_CRSP_NO_RETURN = r"[A-Z]|-(44|55|66|77|88|99)(\.0*)?"
_MOST_COINCIDENCES = 5  # A numeric code fills more rows than a price that happens to equal it.


def ticker_columns(table: Table) -> list[Column]:
    """Return the columns whose names say that they identify a security."""
    return [column for column in table.columns if names.TICKER.search(names.plain(column.name))]


def select_ticker(table: Table, ticker: str) -> Table:
    """Keep one ticker's rows, or in a wide table its columns."""
    wanted = str(ticker).casefold()
    named = ticker_columns(table)
    unnamed = [column for column in table.of_kind("text") if column not in named]
    for column in named + unnamed:
        is_match = column.cells.astype("str").str.casefold() == wanted
        if is_match.any():
            return _select_rows(table, column, is_match)

    if wanted.isdecimal():
        for column in table.of_kind("number"):
            is_match = column.cells.astype("str") == wanted
            if is_match.sum() > _MOST_COINCIDENCES:
                return _select_rows(table, column, is_match)

    own_columns = [column for column in table.columns if _has_header(column, wanted)]
    if own_columns:
        kept = [column for column in table.columns if column in own_columns or column.kind != "number"]
        return replace(table, columns=kept)
    raise _unknown_ticker_error(ticker, named)


def _has_header(column: Column, wanted: str) -> bool:
    return any(header.casefold() == wanted for header in column.headers)


def _select_rows(table: Table, ticker_column: Column, is_match: pd.Series) -> Table:
    selected = table.select_rows(is_match)
    columns = [column for column in selected.columns if column.position != ticker_column.position]
    return replace(selected, columns=columns, titles=())


def _unknown_ticker_error(ticker: str, named: list[Column]) -> InputError:
    problem = f"there is no ticker {names.quoted(ticker)}"
    if not named:
        return InputError(problem, option="ticker")
    columns = [column for column in named if column.kind == "text"] or named
    known = columns[0].cells.astype("str").unique().tolist()
    return InputError(f"{problem}: it has {names.listed(known)}", option="ticker", choices=known)


def without_crsp_codes(column: Column) -> Column:
    """Blank out the letters, and codes such as -99, that CRSP writes for a missing return."""
    if names.plain(column.name) not in _CRSP_RETURNS:
        return column
    is_code = column.cells.astype("str").str.fullmatch(_CRSP_NO_RETURN)
    blank = "" if column.cells.dtype == "str" else np.nan
    return replace(column, cells=column.cells.mask(is_code, blank))


def without_crsp_signs(values: pd.Series, column: Column, notes: list[str]) -> pd.Series:
    """Drop the minus sign with which CRSP marks a price that is the mean of bid and ask."""
    if names.plain(column.name) != _CRSP_PRICE or not (values < 0).any():
        return values
    notes.append("A minus sign in PRC is CRSP's mark for the mean of bid and ask, and was dropped.")
    return values.abs()


def notes_on_mixed_tickers(table: Table, rows: pd.Index) -> list[str]:
    """Return a note if these rows are of several tickers. That may be right, as for a renamed share."""
    for column in ticker_columns(table):
        if column.kind != "text":
            continue
        symbols = [symbol for symbol in column.cells[rows].unique().tolist() if symbol]
        if len(symbols) > 1:
            return [
                f"The rows of {names.listed(symbols)} were read as one series: give a ticker to choose one."
            ]
    return []
