"""Choosing a table's dates and values, by the names that the user gives or else by what the columns hold."""

from itertools import combinations

import pandas as pd

from regimecast.data.parsing import date_columns, names
from regimecast.data.parsing.closes import SeveralColumns, choose_value_column
from regimecast.data.parsing.tables import Column, Table, list_columns
from regimecast.data.series.reading import ReadOptions
from regimecast.errors import InputError


def choose_columns(table: Table, options: ReadOptions, notes: list[str]) -> tuple[pd.Series | None, Column]:
    """Return the cells that date each row (None if there are none), and the column of values."""
    asked = []
    if options.column is not None:
        asked = columns_called(table, options.column)
    # A word that stacked names share is not a ticker, so no close can be chosen among them.
    if len(asked) > 1 and any(column.has_stacked_name for column in asked):
        raise SeveralColumns(asked)
    remaining = table.columns
    if len(asked) == 1:
        remaining = [column for column in table.columns if column is not asked[0]]

    dates, date_sources = _find_dates(table, remaining, options, notes)
    clocks = []
    if dates:
        clocks = [
            column for column in remaining if column not in date_sources and date_columns.is_clock(column)
        ]
    candidates = asked or [column for column in table.columns if column not in date_sources + clocks]
    values = choose_value_column(candidates, dates, options, notes)
    if not dates:
        date_columns.refuse_unread_dates(table, values)
        return None, values
    date = date_columns.choose_for_values(dates, values)
    return date_columns.join_nearest_clock(date, clocks), values


def _find_dates(
    table: Table, columns: list[Column], options: ReadOptions, notes: list[str]
) -> tuple[list[Column], list[Column]]:
    """Return the possible columns of dates, and the table's own columns that those are made from."""
    if options.date_column is not None:
        dates = columns_called(table, options.date_column, option="date_column")[:1]
        return dates, dates
    parts = date_columns.find_parts(table, columns, notes)
    if parts is not None:
        return [parts.joined()], parts.columns
    dates = date_columns.find_whole_dates(table, columns)
    return dates, dates


def columns_called(table: Table, wanted: str, option: str = "column") -> list[Column]:
    """Find the columns of that name, or else with it in their header rows, or else at that position.

    `option` is the keyword by which the user gave the name.
    """
    text = str(wanted)
    words = names.plain(text)
    columns = table.columns
    by_exact_name = [column for column in columns if column.name == text]
    by_plain_name = [column for column in columns if words and words == names.plain(column.name)]
    by_all_lines = [column for column in columns if words and words == names.plain(" ".join(column.lines))]
    by_part_of_name = [column for column in columns if words in _partial_names(column)]
    by_position = [column for column in columns if str(column.position) == text]
    matches = by_exact_name or by_plain_name or by_all_lines or by_part_of_name or by_position
    if not matches:
        raise InputError(
            f"there is no column {names.quoted(wanted)}: the columns are {list_columns(columns)}",
            option=option,
            choices=[column.name for column in columns],
        )
    return matches


def _partial_names(column: Column) -> set[str]:
    """Return each of a column's header cells, and each run of them from top to bottom, in plain words."""
    found = set(column.headers)
    # Where a stacked name is wrapped is an accident of the column's width.
    pieces = column.headers[0].split() if column.has_stacked_name else column.lines
    for start, stop in combinations(range(len(pieces) + 1), 2):
        run = " ".join(pieces[start:stop])
        if not run.isdigit():  # The 10 of "10 Year" must not hide the tenth column.
            found.add(run)
    return {names.plain(name) for name in found}
