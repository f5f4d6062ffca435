"""Finding the columns that date a table's rows, and joining their days to their times."""

import pandas as pd

from regimecast.data.parsing import names
from regimecast.data.parsing.date_parts import DateParts, named_parts, parts_by_shape
from regimecast.data.parsing.dates import intervals
from regimecast.data.parsing.dates.reading import numeric_date_form, read_dates
from regimecast.data.parsing.tables import Column, Table, list_columns
from regimecast.errors import InputError

_USUAL_NAMES = ("date", "dates", "trade date")


def find_parts(table: Table, columns: list[Column], notes: list[str]) -> DateParts | None:
    """Find a year, month and day in columns of their own, unless some column holds whole dates."""
    if any(column.kind == "date" and _varies(column) for column in columns):
        return None
    parts = named_parts(table)
    if parts is not None:
        return parts
    parts = parts_by_shape(columns)
    if parts is None:
        return None
    if any(column not in parts.columns for column in find_whole_dates(table, columns)):
        return None
    notes.append(f"Columns {list_columns(parts.columns)} were taken for the parts of a date, by their shape.")
    return parts


def find_whole_dates(table: Table, columns: list[Column]) -> list[Column]:
    """Find the columns that could each date the rows alone."""
    written = [column for column in columns if column.kind == "date"]
    # A column that never changes is the day of the export, or an expiry.
    varying = [column for column in written if _varies(column)]
    if varying:
        return varying
    if written and any(is_clock(column) for column in columns):
        return written
    if len(table.columns) == 1:
        return written
    numeric = [column for column in columns if column.kind == "number" and _could_be_numeric_dates(column)]
    return numeric or written


def is_clock(column: Column) -> bool:
    """Tell whether a column holds times of day, such as 09:30, or 930 under a time's name."""
    if column.kind == "number" and names.TIME.fullmatch(names.plain(column.name)):
        return bool(column.probe.str.fullmatch(r"\d{1,6}").all())
    return column.kind == "clock"


def choose_for_values(dates: list[Column], values: Column) -> Column:
    """Choose the column of dates that belongs to the values, or refuse if two disagree."""
    usually_named = [column for column in dates if names.plain(column.name) in _USUAL_NAMES]
    candidates = usually_named or [column for column in dates if _has_date_name(column)] or dates
    # Tables side by side each bring their own dates, to the left of their values.
    to_the_left = [column for column in candidates if column.position < values.position]
    if to_the_left:
        nearest = to_the_left[-1]
        adjoining = [column for column in to_the_left if column.position == nearest.position - 1]
        candidates = [nearest, *adjoining]
    if len(candidates) > 1 and not _hold_same_dates(candidates[0], candidates[1]):
        candidates = sorted(candidates, key=lambda column: column.position)
        raise InputError(
            f"several columns hold dates: choose one of {list_columns(candidates)} with --date-column",
            option="date_column",
            choices=[column.name for column in candidates],
        )
    return candidates[0]


def join_nearest_clock(date: Column, clocks: list[Column]) -> pd.Series:
    """Return the cells of the dates, each with its time from the nearest of `clocks` if it needs one."""
    if not clocks:
        return date.cells
    # The half breaks a tie in favour of the clock on the right.
    clock = min(clocks, key=lambda column: abs(column.position - date.position - 0.5))
    times = clock.cells.astype("str")
    if clock.kind == "number":
        times = _with_colons(times)
    # The spaces tell an interval from a time with its offset from UTC.
    times = times.str.replace(intervals.CLOCK_INTERVAL, r"\1 - \2", regex=True)
    days = date.cells.astype("str").str.removesuffix(" 00:00:00")
    have_own_times = days.str.contains(":").any()
    if have_own_times:
        return days
    return (days + " " + times).str.strip()


def refuse_unread_dates(table: Table, values: Column) -> None:
    """Refuse a table that seems to have dates. As undated steps, its rows might be read newest first."""
    for column in table.columns:
        if column is values:
            continue
        is_text_with_digits = (
            column.kind in ("text", "clock") and column.probe.str.contains(r"\d").mean() > 0.5
        )
        is_named_as_dates = _has_date_name(column) and not column.counts_rows
        if is_text_with_digits or is_named_as_dates:
            example = names.quoted(column.probe.iloc[-1]) if column.probe.size else "nothing"
            raise InputError(
                f"no dates could be read: column {names.quoted(column.name)} holds {example}; "
                "write dates as YYYY-MM-DD"
            )


def _varies(column: Column) -> bool:
    return column.probe.nunique() > 1


def _has_date_name(column: Column) -> bool:
    return any(names.is_date_name(header) for header in column.headers)


def _could_be_numeric_dates(column: Column) -> bool:
    """Tell whether a column could hold Unix times, serial numbers or days such as 20200102.

    It must have a date's name, or else come first and be sorted.
    """
    numbers = pd.to_numeric(column.probe, errors="coerce").dropna()
    if numbers.empty:
        return False
    form = numeric_date_form(numbers)
    if form is None:
        return False
    if _has_date_name(column):
        return True
    if column.position != 1 or names.closeness(column.name):
        return False
    top = numbers.iloc[: len(numbers) // 2 + 2]  # A second table may follow.
    is_sorted = top.is_monotonic_increasing or top.is_monotonic_decreasing
    is_unlike_a_price = form in ("unix", "digits")
    return is_sorted and (is_unlike_a_price or not column.headers)


def _hold_same_dates(first: Column, second: Column) -> bool:
    first_dates = read_dates(first.probe, "ymd", notes=[])
    second_dates = read_dates(second.probe, "ymd", notes=[])
    return bool(first_dates.notna().all()) and first_dates.equals(second_dates)


def _with_colons(times: pd.Series) -> pd.Series:
    """Rewrite times such as 93000, 930 or 9 as HH:MM:SS."""
    most_digits = times[times.str.isdigit()].str.len().max()
    even_width = most_digits + most_digits % 2
    six_digits = times.str.zfill(even_width).str.ljust(6, "0")
    return six_digits.str.replace(r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3", regex=True)
