"""Choosing a table's columns: those the user names, and those that date the rows."""

from functools import reduce

import pandas as pd

from regimecast.data.parsing import names
from regimecast.data.parsing.closes import value_column
from regimecast.data.parsing.dates import numeral_form, read_dates
from regimecast.data.parsing.tables import Column, Table, listing
from regimecast.data.series.reading import ReadOptions
from regimecast.errors import InputError


def choose_columns(table: Table, options: ReadOptions, notes: list[str]) -> tuple[pd.Series | None, Column]:
    """The cells that date each row (None if there are none), and the column of values."""
    asked = columns_called(table, options.column) if options.column is not None else []
    if options.date_column is not None:
        dates = columns_called(table, options.date_column)[:1]
    else:
        dates = _date_columns(table, [column for column in table.columns if [column] != asked])
    clocks = [column for column in table.columns if dates and column not in dates and _is_clock(column)]
    others = asked or [column for column in table.columns if column not in dates + clocks]
    values = value_column(others, dates, options, notes)
    if not dates:
        return _assembled_dates(table, values), values
    date = _date_column_of(values, dates)
    clock = min(clocks, key=lambda column: abs(column.position - date.position - 0.5), default=None)
    return _with_clock(date, clock), values


def columns_called(table: Table, wanted: str) -> list[Column]:
    """The columns of that name, or else under that ticker or group, or else at that position."""
    text, words = str(wanted), names.plain(str(wanted))
    for matches in (
        [column for column in table.columns if column.name == text],
        [column for column in table.columns if words and names.plain(column.name) == words],
        [column for column in table.columns if words in map(names.plain, column.headers)],
        [column for column in table.columns if str(column.position) == text],
    ):
        if matches:
            return matches
    raise InputError(f"there is no column {names.quoted(wanted)}: the columns are {listing(table.columns)}")


def _has_date_name(column: Column) -> bool:
    return any(map(names.is_date_name, column.headers))


def _date_columns(table: Table, columns: list[Column]) -> list[Column]:
    written = [column for column in columns if column.kind == "date"]
    # A column that never changes is the day of the export, or an expiry.
    if varying := [column for column in written if column.probe.nunique() > 1]:
        return varying
    numeric = [column for column in columns if column.kind == "number"]
    if _date_parts(table) or (written and any(map(_is_clock, columns))):
        return written
    coded = [column for column in numeric if len(table.columns) > 1 and _could_be_coded_dates(column)]
    return coded or written


def _could_be_coded_dates(column: Column) -> bool:
    """Epochs, serial numbers or 20200102: under a date's name, or unnamed, first and in order."""
    numbers = pd.to_numeric(column.probe, errors="coerce").dropna()
    if numbers.empty or not numeral_form(numbers):
        return False
    top = numbers.iloc[: len(numbers) // 2 + 2]  # a second table may follow
    is_sorted = top.is_monotonic_increasing or top.is_monotonic_decreasing
    is_first = column.position == 1 and not names.closeness(column.name)
    is_epoch_or_digits = numeral_form(numbers) in ("epoch", "digits")
    return _has_date_name(column) or (is_first and is_sorted and (is_epoch_or_digits or not column.headers))


def _is_clock(column: Column) -> bool:
    if column.kind != "number" or not names.TIME.fullmatch(names.plain(column.name)):
        return column.kind == "clock"
    return bool(column.probe.str.fullmatch(r"\d{1,6}").all())


def _with_clock(date: Column, clock: Column | None) -> pd.Series:
    if clock is None:
        return date.cells
    times = clock.cells.astype("str")
    if clock.kind == "number":  # 93000, 930 or 9
        digits = times[times.str.isdigit()].str.len().max()
        padded = times.str.zfill(digits + digits % 2).str.ljust(6, "0")
        times = padded.str.replace(r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3", regex=True)
    day = date.cells.astype("str").str.removesuffix(" 00:00:00")
    return day if day.str.contains(":").any() else (day + " " + times).str.strip()


def _date_column_of(values: Column, dates: list[Column]) -> Column:
    named = [column for column in dates if names.plain(column.name) in ("date", "dates", "trade date")]
    dates = named or [column for column in dates if _has_date_name(column)] or dates
    # Tables side by side each bring their own dates, to the left of their values.
    before = [column for column in dates if column.position < values.position]
    if before:
        dates = [column for column in before if column.name == before[-1].name][-1:] + [
            column for column in before[:-1] if column.position == before[-1].position - 1
        ]
    readings = [read_dates(column.probe, "ymd", []) for column in dates[:2]] if len(dates) > 1 else []
    if readings and not (readings[0].notna().all() and readings[0].equals(readings[1])):
        dates.sort(key=lambda column: column.position)
        raise InputError(f"several columns hold dates: choose one of {listing(dates)} with --date-column")
    return dates[0]


def _date_parts(table: Table) -> list[Column]:
    """Year and quarter, or year, month and perhaps day, each in a column of its own."""
    by_name = {names.plain(column.name): column for column in table.columns}
    for parts in (("year", "month", "day"), ("year", "month"), ("year", "quarter")):
        if by_name.keys() >= set(parts):
            return [by_name[name] for name in parts]
    return []


def _assembled_dates(table: Table, values: Column) -> pd.Series | None:
    if parts := _date_parts(table):
        cells = [part.cells.astype("str").str.removesuffix(".0") for part in parts]
        if names.plain(parts[-1].name) == "quarter":
            cells[-1] = "Q" + cells[-1].str.lstrip("Qq")
        return reduce(lambda left, right: left + "-" + right, cells)
    # Taking the rows as undated steps would be wrong if these are dates, and perhaps newest first.
    for column in table.columns:
        is_wordy = column.kind in ("text", "clock") and column.probe.str.contains(r"\d").mean() > 0.5
        is_datelike = _has_date_name(column) and not column.counts_rows
        if column is not values and (is_wordy or is_datelike):
            example = names.quoted(column.probe.iloc[-1]) if column.probe.size else "nothing"
            raise InputError(
                f"no dates could be read: column {names.quoted(column.name)} holds {example}; "
                "write dates as YYYY-MM-DD"
            )
    return None
