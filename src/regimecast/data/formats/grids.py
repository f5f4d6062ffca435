"""Finding the table among a file's cells: which rows are titles, which the header and which the data."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from regimecast.data.formats.headers import find_header
from regimecast.data.parsing import names
from regimecast.data.parsing.tables import LIKE_A_DATE, Column, Table, cell_kinds
from regimecast.errors import InputError

HEAD_ROWS = 200  # The header must lie within these.


@dataclass
class Grid:
    """A file's cells as text, indexed by row number from 1."""

    cells: pd.DataFrame
    delimiter: str = ""
    field_counts: pd.Series | None = None  # per row, for delimited text


def table_from_grid(grid: Grid) -> Table:
    """Find the titles, the header and the data in a grid, and return them as a table."""
    is_filled = grid.cells != ""
    row_has_content = is_filled.any(axis="columns")
    column_has_content = is_filled.any(axis="index")
    cells = grid.cells.loc[row_has_content, column_has_content]
    if cells.empty:
        raise InputError("the file is empty")
    if _has_dates_across_the_top(cells):
        raise InputError("the dates run across the top: transpose the table, so that each date is a row")

    body_start = _body_start(cells)
    preamble = cells.iloc[:body_start]
    body = cells.iloc[body_start:]
    if body.empty:
        raise InputError("there are no rows of data under the header")

    header = find_header(preamble)
    titles = _titles(preamble, header.cells)
    header.cells = _align_header(grid, header.cells, body)
    is_cut_short = _is_last_row_cut_short(grid, body)
    if is_cut_short:
        body = body.iloc[:-1]

    columns = [header.column(body[label], position) for position, label in enumerate(body.columns, 1)]
    skipped: Counter[str] = Counter()
    skipped["blank"] = int((~row_has_content).sum())
    skipped["title"] = len(preamble) - len(header.cells)
    skipped["cut short"] = int(is_cut_short)
    return Table(columns, titles, skipped, favours_point=grid.delimiter != ";")


def _has_dates_across_the_top(cells: pd.DataFrame) -> bool:
    row_count, column_count = cells.shape
    if column_count <= max(row_count, 10):
        return False
    return set(cell_kinds(cells.iloc[0, 1:11])) == {"date"}


def _titles(preamble: pd.DataFrame, header: pd.DataFrame) -> tuple[str, ...]:
    """Return each row's text that is no part of the header. A title may share a row with a stacked name."""
    is_title = header.reindex(preamble.index, fill_value="") == ""
    titles = []
    for row in preamble.where(is_title, "").to_numpy():
        title = " ".join(cell for cell in row if cell)
        if title:
            titles.append(title)
    return tuple(titles)


def _is_last_row_cut_short(grid: Grid, body: pd.DataFrame) -> bool:
    """Tell whether the last row lacks fields. An unfinished file may stop in the middle of a number."""
    if grid.field_counts is None or len(body) < 2:
        return False
    begins_with_digit = re.match(r"\d", str(body.iloc[-1, 0]))
    if not begins_with_digit:
        return False
    counts = grid.field_counts[body.index[-20:]]
    return bool(counts.iloc[-1] < counts.iloc[:-1].min())


def _body_start(cells: pd.DataFrame) -> int:
    """Return the position of the first row after the header."""
    column_kinds = np.array([Column(cells[label], 0).kind for label in cells.columns])
    top = cells.iloc[:HEAD_ROWS]
    first_cells = top.iloc[:, 0]
    flattened = pd.Series(top.to_numpy().ravel(), dtype="str")
    kinds = np.array(cell_kinds(flattened)).reshape(top.shape)
    in_date_columns = kinds[:, column_kinds == "date"]
    in_number_columns = kinds[:, column_kinds == "number"]

    has_date = (in_date_columns == "date").any(axis=1)
    has_number = (in_number_columns == "number").any(axis=1)
    if in_date_columns.size:
        is_data = has_date & has_number
    else:
        has_text_for_a_number = (in_number_columns == "text").any(axis=1)
        is_data = has_number & ~has_text_for_a_number & (first_cells != "").to_numpy()
    if not is_data.any():
        return int(has_date.argmax()) if has_date.any() else 1

    # A holiday without a value, or a live quote without a date, still belongs to the data.
    has_text = (kinds == "text").any(axis=1)
    has_clock = (kinds == "clock").any(axis=1)
    is_undated_data = ~has_text & (has_clock | ~has_number)
    has_mistyped_date = has_number & first_cells.str.fullmatch(LIKE_A_DATE).to_numpy()
    belongs_to_data = has_date | is_undated_data | has_mistyped_date
    start = int(is_data.argmax())
    while start > 0 and belongs_to_data[start - 1]:
        start -= 1
    return start


def _align_header(grid: Grid, header: pd.DataFrame, body: pd.DataFrame) -> pd.DataFrame:
    """Put the header over the right columns, or refuse it if it has more or fewer fields than the data."""
    if grid.field_counts is None or header.empty:
        return header
    header_width = int(grid.field_counts[header.index[0]])
    row_widths = grid.field_counts[body.index]
    lacks_one_name = (row_widths == header_width + 1).all() and body.columns[-1] == header_width
    if lacks_one_name and _has_unnamed_dates(header, body, grid.delimiter):
        return header.shift(1, axis=1, fill_value="")

    row = _first_row_with_surplus_number(body, row_widths, header_width)
    if row is None and grid.delimiter == " " and row_widths.max() < header_width:
        row = body.index[0]
    if row is not None:
        raise InputError(
            f"row {row} has {row_widths[row]} fields but the header has {header_width}: "
            f"put quotes around names and numbers that contain {grid.delimiter!r}",
            row=row,
        )
    return header


def _has_unnamed_dates(header: pd.DataFrame, body: pd.DataFrame, delimiter: str) -> bool:
    """Tell whether the name that the header lacks is that of a first column of dates, as R writes them."""
    first_name = str(header.iloc[0, 0])
    if names.is_date_name(first_name) or Column(body.iloc[:, 0], 0).kind != "date":
        return False
    may_be_decimal_commas = delimiter == "," and body.iloc[:, -1].str.isdigit().all()
    return not may_be_decimal_commas


def _first_row_with_surplus_number(
    body: pd.DataFrame, row_widths: pd.Series, header_width: int
) -> int | None:
    """Find the first row that has a number beyond the header's last field."""
    surplus = body.loc[row_widths > header_width, body.columns.to_numpy() >= header_width]
    first_rows = []
    for _, cells in surplus.items():
        rows = cells.index[cells.str.match(r"[+-]?\d")]
        if rows.size:
            first_rows.append(rows[0])
    return min(first_rows, default=None)
