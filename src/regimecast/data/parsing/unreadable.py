"""Rows whose date or value cannot be read. A few are counted and skipped, and many are an error."""

import re
from collections import Counter
from typing import Any

import pandas as pd

from regimecast.data.parsing import names, numerals
from regimecast.data.parsing.tables import LIKE_A_DATE, Column, Table
from regimecast.data.series.findings import Finding
from regimecast.errors import InputError

# Past this share, unreadable cells mean that the column is misunderstood, not that a few are mistyped.
TOLERATED_SHARE = 0.05
BROKEN_FORMULA = r"#(REF|VALUE|DIV/0|NAME|NUM)"


def refuse_second_table(date_cells: pd.Series, is_dated: pd.Series, column: Column) -> None:
    """Refuse a second table under the first, so that dividends do not pass as prices.

    The same header again is only a page break.
    """
    if is_dated.all() or column.cells.dtype != "str":
        return
    is_next_dated = is_dated.shift(-1, fill_value=False)
    has_data_begun = is_dated.cummax()
    possible_headers = column.cells[~is_dated & is_next_dated & has_data_begun].iloc[:100]
    for row, name in zip(possible_headers.index, possible_headers, strict=True):
        is_new_name = name and name not in column.headers
        if is_new_name and names.is_date_name(str(date_cells[row])):
            raise InputError(
                f"row {row} starts a second table, of {names.quoted(name)}: keep one in the file", row=row
            )


def count_undated(
    cells: pd.Series, is_dated: pd.Series, values: pd.Series, skipped: Counter[str], notes: list[str]
) -> None:
    """Count the rows without a date in `skipped`, and report any of them that had a value."""
    if is_dated.all():
        return
    undated = cells[~is_dated].astype("str").fillna("")
    last_dated_row = is_dated[::-1].idxmax()
    could_begin_footer = ~undated.str.match(r"\d") & (undated.index > last_dated_row)
    is_footer = could_begin_footer.cummax()
    skipped["footer"] += int(is_footer.sum())

    undated = undated[~is_footer]
    skipped["no readable date"] += len(undated)
    with_values = undated[values[undated.index].notna()]
    if with_values.size:
        _note_or_refuse(with_values, len(cells), "a date", notes)
    elif not is_dated.any():
        _note_or_refuse(cells.astype("str"), len(cells), "a date", notes)


def count_valueless(
    column: Column, is_valueless: pd.Series, row_count: int, skipped: Counter[str], notes: list[str]
) -> pd.Series:
    """Count the rows without a value in `skipped`, and return the cells that are faulty rather than blank."""
    text = column.cells[is_valueless].astype("str").fillna("")
    not_numbers = text[~numerals.is_missing(text)]
    skipped["no value"] += len(text) - len(not_numbers)
    skipped["not a number"] += len(not_numbers)

    are_repeated_words = len(not_numbers) == row_count and 1 < not_numbers.nunique() <= row_count / 4
    if are_repeated_words:
        example = names.quoted(not_numbers.iloc[0])
        raise InputError(
            f"column {names.quoted(column.name)} holds no numbers, but words such as {example}: "
            "to model them as symbols, fit with --noise categorical",
            option="noise",
            choices=["categorical"],
        )
    if not_numbers.size:
        _note_or_refuse(not_numbers, row_count - skipped["no value"], "a finite number", notes)
    if len(text) == row_count:
        raise InputError(f"column {names.quoted(column.name)} has no values")
    broken_formulas = text[text.str.match(BROKEN_FORMULA)]
    return pd.concat([not_numbers, broken_formulas])


def find_unread_end(
    table: Table, index: pd.Index, values: pd.Series, bad_cells: pd.Series, last_date: Any
) -> list[Finding]:
    """Return a finding if something newer than `last_date` could not be read.

    `index` holds the date of each of `values`, in the table's order.
    """
    dates_of_bad_cells = index[values.index.get_indexer(bad_cells.index)]
    unread_rows = bad_cells.index[dates_of_bad_cells > last_date].tolist()

    known_dates = index.dropna()
    is_ascending = known_dates[0] <= known_dates[-1]
    last_position = int((index == last_date).argmax())
    if is_ascending:
        newer = slice(last_position + 1, None)
        attempted_date = r"\d"
    else:
        newer = slice(last_position)
        # Above a list that is newest first, a row with only a time is a live quote.
        attempted_date = LIKE_A_DATE
    newer_values = values.iloc[newer]
    is_undated_value = index[newer].isna() & newer_values.notna().to_numpy()
    first_cells = table.columns[0].cells
    for row in newer_values.index[is_undated_value]:
        if re.match(attempted_date, str(first_cells[row])):
            unread_rows.append(row)

    if unread_rows:
        return [Finding("unread end", f"The newest data cannot be read, in row {min(unread_rows)}.")]
    if is_ascending and table.skipped["cut short"]:
        return [Finding("unread end", "The newest row is cut short.")]
    return []


def _note_or_refuse(bad_cells: pd.Series, row_count: int, expected: str, notes: list[str]) -> None:
    """Add a note if there are few unreadable cells, and raise an error if there are many."""
    row = bad_cells.index[0]
    problem = f"{names.quoted(bad_cells.iloc[0])} in row {row} is not {expected}"
    if len(bad_cells) > 1:
        problem += f" ({len(bad_cells):,} of {row_count:,} rows are not)"
    tolerated_in_short_table = min(2, row_count // 3)
    tolerated = max(TOLERATED_SHARE * row_count, tolerated_in_short_table)
    if len(bad_cells) > tolerated:
        raise InputError(problem, row=row)
    notes.append(f"Skipped: {problem}.")
