"""Rows that repeat a date. An exact repeat is dropped, and a different value needs the user's choice."""

from collections import Counter

import pandas as pd

from regimecast.data.parsing import names, tickers
from regimecast.data.parsing.tables import Column, Table
from regimecast.data.series.cadences import cadence
from regimecast.errors import InputError

_CHOICES = ("first", "last")
_FLAGS = "--duplicates first or --duplicates last"


def drop_repeated_dates(
    series: pd.Series, rows: pd.Index, table: Table, column: Column, keep: str | None, skipped: Counter[str]
) -> tuple[pd.Series, pd.Index]:
    """Return the series and its row numbers with one value for each date.

    `column` is the one of `table` that holds the series.
    `keep` says whether the "first" or the "last" of differing values stays. None refuses them.
    """
    if series.index.is_unique:
        return series, rows
    is_exact_repeat = series.reset_index(name="value").duplicated().to_numpy()
    is_conflict = series.index.duplicated() & ~is_exact_repeat
    if is_conflict.any() and keep is None:
        raise _conflict_error(series, rows, int(is_conflict.argmax()), table, column)
    skipped["repeated row"] += int(is_exact_repeat.sum())
    skipped["another value for the same date"] += int(is_conflict.sum())
    is_kept = ~series.index.duplicated(keep="last" if keep == "last" else "first")
    return series[is_kept], rows[is_kept]


def _conflict_error(
    series: pd.Series, rows: pd.Index, later: int, table: Table, column: Column
) -> InputError:
    """Describe the conflict at position `later`, with the likeliest remedy."""
    date = series.index[later]
    earlier = int((series.index == date).argmax())
    row = rows[later]
    problem = (
        f"{cadence(series.index).label(date)} has two values, {series.iloc[earlier]:.10g} in "
        f"row {rows[earlier]} and {series.iloc[later]:.10g} in row {row}"
    )
    symbols = _differing_tickers(table, column, rows[earlier], row)
    if symbols:
        return InputError(
            f"{problem}, for {names.listed(symbols)}: choose one with --ticker, or use {_FLAGS}",
            option="ticker",
            choices=symbols,
            row=row,
        )
    repeat_count = int(series.index.duplicated().sum())
    are_dates_too_coarse = repeat_count > max(2, len(series) / 4)
    if are_dates_too_coarse:
        message = (
            f"{problem}, and {repeat_count:,} rows repeat a date: give each row its full date and time, "
            f"or drop those rows with {_FLAGS}"
        )
    else:
        message = f"{problem}: use {_FLAGS}"
    return InputError(message, option="duplicates", choices=_CHOICES, row=row)


def _differing_tickers(table: Table, values: Column, first_row: int, second_row: int) -> list[str]:
    """Return the tickers of two rows, if some column other than the values tells the rows apart."""
    for column in table.of_kind("text") + tickers.ticker_columns(table):
        if column.position == values.position:
            continue
        first = str(column.cells[first_row])
        second = str(column.cells[second_row])
        if first and second and first != second:
            return [first, second]
    return []
