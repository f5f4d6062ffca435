"""Choosing a table's columns: those the user names, and those that date the rows."""

from itertools import combinations

import pandas as pd

from regimecast.data.parsing import intervals, names
from regimecast.data.parsing.closes import SeveralColumns, value_column
from regimecast.data.parsing.date_parts import DateParts, named_parts, parts_by_shape
from regimecast.data.parsing.dates import numeral_form, read_dates
from regimecast.data.parsing.tables import Column, Table, listing
from regimecast.data.series.reading import ReadOptions
from regimecast.errors import InputError


def choose_columns(table: Table, options: ReadOptions, notes: list[str]) -> tuple[pd.Series | None, Column]:
    """The cells that date each row (None if there are none), and the column of values."""
    asked = columns_called(table, options.column) if options.column is not None else []
    if len(asked) > 1 and any(column.has_stacked_name for column in asked):
        raise SeveralColumns(asked)  # a word that names share is no ticker, whose close could be chosen
    unasked = [column for column in table.columns if [column] != asked]
    parts = None
    if options.date_column is not None:
        dates = columns_called(table, options.date_column)[:1]
    elif parts := _date_parts(table, unasked, notes):
        dates = [parts.joined()]
    else:
        dates = _date_columns(table, unasked)
    dating = parts.columns if parts else dates
    clocks = [column for column in unasked if dates and column not in dating and _is_clock(column)]
    others = asked or [column for column in table.columns if column not in dating + clocks]
    values = value_column(others, dates, options, notes)
    if not dates:
        _refuse_unread_dates(table, values)
        return None, values
    date = _date_column_of(values, dates)
    clock = min(clocks, key=lambda column: abs(column.position - date.position - 0.5), default=None)
    return _with_clock(date, clock), values


def columns_called(table: Table, wanted: str) -> list[Column]:
    """Find the columns of that name, or else with it in their header rows, or else at that position."""
    text, words = str(wanted), names.plain(str(wanted))
    for matches in (
        [column for column in table.columns if column.name == text],
        [column for column in table.columns if words and names.plain(column.name) == words],
        [column for column in table.columns if words and words == names.plain(" ".join(column.lines))],
        [column for column in table.columns if words in _partial_names(column)],
        [column for column in table.columns if str(column.position) == text],
    ):
        if matches:
            return matches
    raise InputError(f"there is no column {names.quoted(wanted)}: the columns are {listing(table.columns)}")


def _partial_names(column: Column) -> set[str]:
    """Give each of its header cells, and each run of them from top to bottom, in plain words."""
    found = set(column.headers)
    # Where a stacked name is wrapped is an accident of the column's width.
    pieces = column.headers[0].split() if column.has_stacked_name else column.lines
    for start, stop in combinations(range(len(pieces) + 1), 2):
        run = " ".join(pieces[start:stop])
        if not run.isdigit():  # the 10 of "10 Year" must not hide the tenth column
            found.add(run)
    return set(map(names.plain, found))


def _date_parts(table: Table, columns: list[Column], notes: list[str]) -> DateParts | None:
    written = [column for column in columns if column.kind == "date"]
    if any(column.probe.nunique() > 1 for column in written):
        return None
    if parts := named_parts(table):
        return parts
    parts = parts_by_shape(columns)
    if parts is None or any(column not in parts.columns for column in _date_columns(table, columns)):
        return None
    notes.append(f"Columns {listing(parts.columns)} were taken for the parts of a date, by their shape.")
    return parts


def _has_date_name(column: Column) -> bool:
    return any(map(names.is_date_name, column.headers))


def _date_columns(table: Table, columns: list[Column]) -> list[Column]:
    written = [column for column in columns if column.kind == "date"]
    # A column that never changes is the day of the export, or an expiry.
    if varying := [column for column in written if column.probe.nunique() > 1]:
        return varying
    numeric = [column for column in columns if column.kind == "number"]
    if written and any(map(_is_clock, columns)):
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
    # The spaces tell an interval from a time with its offset from UTC.
    times = times.str.replace(intervals.CLOCK_INTERVAL, r"\1 - \2", regex=True)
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


def _refuse_unread_dates(table: Table, values: Column) -> None:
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
