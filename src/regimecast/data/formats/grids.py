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

HEAD_ROWS = 200  # the header must lie within these


@dataclass
class Grid:
    """A file's cells as text, indexed by row number from 1."""

    cells: pd.DataFrame
    delimiter: str = ""
    field_counts: pd.Series | None = None  # per row, for delimited text


def table_from_grid(grid: Grid) -> Table:
    is_filled = grid.cells != ""
    has_content = is_filled.any(axis=1)
    cells = grid.cells.loc[has_content, is_filled.any()]
    if cells.empty:
        raise InputError("the file is empty")
    if cells.shape[1] > max(len(cells), 10) and set(cell_kinds(cells.iloc[0, 1:11])) == {"date"}:
        raise InputError("the dates run across the top: transpose the table, so that each date is a row")
    preamble = cells.iloc[: _body_start(cells)]
    body = cells.iloc[len(preamble) :]
    if body.empty:
        raise InputError("there are no rows of data under the header")
    header = find_header(preamble)
    titles = _titles(preamble, header.cells)
    header.cells = _aligned(grid, header.cells, body)
    if is_cut_short := _is_cut_short(grid, body):
        body = body.iloc[:-1]
    columns = [header.column(body[label], position) for position, label in enumerate(body.columns, 1)]
    skipped = Counter(
        {
            "blank": int((~has_content).sum()),
            "title": len(preamble) - len(header.cells),
            "cut short": int(is_cut_short),
        }
    )
    return Table(columns, titles, skipped, favours_point=grid.delimiter != ";")


def _titles(preamble: pd.DataFrame, header: pd.DataFrame) -> tuple[str, ...]:
    """Give each row's text that is no part of the header. A title may share a row with a tall name."""
    is_title = header.reindex(preamble.index, fill_value="") == ""
    rows = (" ".join(filter(None, row)) for row in preamble.where(is_title, "").to_numpy())
    return tuple(filter(None, rows))


def _is_cut_short(grid: Grid, body: pd.DataFrame) -> bool:
    """A file that was not written to its end may stop in the middle of a number."""
    if grid.field_counts is None or len(body) < 2 or not re.match(r"\d", str(body.iloc[-1, 0])):
        return False
    counts = grid.field_counts[body.index[-20:]]
    return bool(counts.iloc[-1] < counts.iloc[:-1].min())


def _body_start(cells: pd.DataFrame) -> int:
    """The position of the row after the last header row."""
    kinds = np.array([Column(cells[label], 0).kind for label in cells.columns])
    top = cells.iloc[:HEAD_ROWS]
    found = np.array(cell_kinds(pd.Series(top.to_numpy().ravel(), dtype="str"))).reshape(top.shape)
    dates, numbers = found[:, kinds == "date"], found[:, kinds == "number"]
    is_dated = (dates == "date").any(axis=1)
    has_number = (numbers == "number").any(axis=1)
    is_numeric = has_number & (numbers != "text").all(axis=1) & (top.iloc[:, 0] != "").to_numpy()
    is_data = is_dated & has_number if dates.size else is_numeric
    if not is_data.any():
        return int(is_dated.argmax()) if is_dated.any() else 1
    # A holiday without a value, or a live quote without a date, still belongs to the data.
    is_wordless = (found != "text").all(axis=1)
    belongs = is_dated | (is_wordless & ((found == "clock").any(axis=1) | ~has_number))
    belongs |= has_number & top.iloc[:, 0].str.fullmatch(LIKE_A_DATE).to_numpy()  # a mistyped date
    start = int(is_data.argmax())
    while start and belongs[start - 1]:
        start -= 1
    return start


def _aligned(grid: Grid, header: pd.DataFrame, body: pd.DataFrame) -> pd.DataFrame:
    """The header over the right columns, or an error if it has more or fewer fields than the data."""
    if grid.field_counts is None or header.empty:
        return header
    named = int(grid.field_counts[header.index[0]])
    counts = grid.field_counts[body.index]
    first_name = str(header.iloc[0, 0])
    lacks_a_name = (counts == named + 1).all() and body.columns[-1] == named
    if lacks_a_name and not names.is_date_name(first_name) and Column(body.iloc[:, 0], 0).kind == "date":
        may_be_decimal_commas = grid.delimiter == "," and body.iloc[:, -1].str.isdigit().all()
        if not may_be_decimal_commas:
            return header.shift(1, axis=1, fill_value="")  # R leaves the row labels unnamed
    spilt = body.loc[counts > named, body.columns.to_numpy() >= named]
    rows = [cells.index[cells.str.match(r"[+-]?\d")] for _, cells in spilt.items()]
    row = min((found[0] for found in rows if found.size), default=None)
    if row is None and grid.delimiter == " " and counts.max() < named:
        row = body.index[0]
    if row is not None:
        raise InputError(
            f"row {row} has {counts[row]} fields but the header has {named}: "
            f"put quotes around names and numbers that contain {grid.delimiter!r}"
        )
    return header
