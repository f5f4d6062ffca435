"""A table of named columns, and what kind of cells each holds."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from regimecast.data.parsing import names, numerals
from regimecast.data.parsing.dates import days, intervals

LIKE_A_DATE = r"\d+[-/.]\d+[-/.]\d+"
PROBED_ROWS = 60
LONGEST_LISTED_NAME = 80


@dataclass(eq=False)
class Column:
    """One column of a table, with its names."""

    cells: pd.Series  # text, numbers or datetimes, indexed by row number from 1
    position: int  # from 1
    headers: tuple[str, ...] = ()  # its own name first, then the ticker, group or unit in other header rows
    name: str = ""
    lines: tuple[str, ...] = ()  # its cells in a file's header rows, from top to bottom

    @property
    def has_stacked_name(self) -> bool:
        """Tell whether the column's own name was joined from several header rows."""
        return len(self.lines) > 1 and self.headers[0] == " ".join(self.lines)

    @property
    def filled(self) -> np.ndarray:
        """Return the positions of the cells that are not empty."""
        if self.cells.dtype == "str":
            return np.flatnonzero(self.cells != "")
        return np.flatnonzero(self.cells.notna())

    @property
    def counts_rows(self) -> bool:
        """Tell whether the column merely numbers the rows, from 0 or from 1."""
        numbers = pd.to_numeric(self.cells.iloc[:50], errors="coerce")
        if len(numbers) < 2 or numbers.iloc[0] not in (0, 1):
            return False
        steps = numbers.diff().iloc[1:]
        return bool((steps == 1).all())

    @cached_property
    def probe(self) -> pd.Series:
        """Return a few filled cells as text, evenly spaced from top to bottom."""
        filled = self.filled
        size = min(len(filled), PROBED_ROWS)
        chosen = np.linspace(0, len(filled) - 1, size).astype(int)
        return self.cells.iloc[filled[chosen]].astype("str")

    @cached_property
    def kind(self) -> str:
        """Tell what most cells hold: "date", "clock", "number", "text" or "empty"."""
        if self.cells.dtype.kind == "M" and self.probe.size:
            return "date"
        if self.cells.dtype.kind in "iuf" and self.probe.size:
            return "number"
        counts = Counter(kind for kind in cell_kinds(self.probe) if kind != "empty")
        if not counts:
            return "empty"
        commonest = max(("date", "number", "clock"), key=lambda kind: counts[kind])
        if counts[commonest] >= counts.total() / 4:
            return commonest
        return "text"


@dataclass
class Table:
    """The columns of a file or a frame, with what was learnt in finding them."""

    columns: list[Column]
    titles: tuple[str, ...] = ()
    skipped: Counter[str] = field(default_factory=Counter)
    favours_point: bool = True  # whether 1.234 may be taken at face value
    epoch: int = 1900  # the year from which a workbook counts its serial dates

    def __post_init__(self) -> None:
        # Columns that share their first header are told apart by the others, as in "Close SPY".
        first_header_counts = Counter(column.headers[:1] for column in self.columns)
        for column in self.columns:
            is_shared = first_header_counts[column.headers[:1]] > 1
            parts = column.headers if is_shared else column.headers[:1]
            column.name = " ".join(parts) or str(column.position)

    def select_rows(self, is_kept: pd.Series) -> "Table":
        columns = [replace(column, cells=column.cells[is_kept]) for column in self.columns]
        return replace(self, columns=columns)

    def of_kind(self, *kinds: str) -> list[Column]:
        return [column for column in self.columns if column.kind in kinds]


def list_columns(columns: list[Column]) -> str:
    """List columns for a message, with their positions where names repeat or are too long to type."""
    column_names = [column.name for column in columns]
    listed = names.listed(column_names, longest=LONGEST_LISTED_NAME)
    are_distinct = len(set(column_names)) == len(column_names)
    are_short = all(len(name) <= names.LONGEST_QUOTE for name in column_names)
    if are_distinct and are_short:
        return listed
    positions = ", ".join(str(column.position) for column in columns[: names.MOST_LISTED])
    return f"{listed} (positions {positions})"


def cell_kinds(text: pd.Series) -> list[str]:
    """Tell what each cell holds: "date", "clock", "number", "text" or "empty"."""
    are_missing = numerals.is_missing(text)
    are_numbers = numerals.is_number(text)
    kinds = []
    for cell, is_missing, is_number in zip(text.tolist(), are_missing, are_numbers, strict=True):
        if is_missing:
            kinds.append("empty")
        elif is_number:
            kinds.append("number")
        else:
            kinds.append(_kind_of_text(cell))
    return kinds


def _kind_of_text(cell: str) -> str:
    cell = intervals.start_of(cell)
    if days.CLOCK.fullmatch(cell):
        return "clock"
    if re.search(r"\d", cell) and days.looks_like_date(cell):
        return "date"
    return "text"


def table_from_frame(frame: pd.DataFrame) -> Table:
    """Turn a DataFrame into a table. Its index becomes a column too, unless it merely numbers the rows."""
    labelled_cells: list[tuple[object, pd.Series]] = []
    index = frame.index
    if index.dtype.kind not in "iuf" or names.is_date_name(str(index.name)):
        for number in range(index.nlevels):
            level = index.get_level_values(number)
            labelled_cells.append((level.name, pd.Series(level)))
    for number, frame_label in enumerate(frame.columns):
        labelled_cells.append((frame_label, frame.iloc[:, number]))

    rows = pd.RangeIndex(1, len(frame) + 1)
    columns = []
    for position, (label, cells) in enumerate(labelled_cells, 1):
        cells = _with_plain_dtype(cells).set_axis(rows)
        columns.append(Column(cells, position, _headers_of(label)))
    return Table(columns)


def _headers_of(label: object) -> tuple[str, ...]:
    """Return the parts of a frame's column label as text, with the one most like "Close" first."""
    parts = label if isinstance(label, tuple) else (label,)
    headers = [str(part) for part in parts if part is not None and part != ""]
    return tuple(sorted(headers, key=names.closeness, reverse=True))


def _with_plain_dtype(cells: pd.Series) -> pd.Series:
    """Convert cells to NumPy's numbers, to datetimes, or else to text."""
    if isinstance(cells.dtype, pd.PeriodDtype):
        return cells.dt.to_timestamp()
    if cells.dtype.kind in "iuf":
        return cells if isinstance(cells.dtype, np.dtype) else cells.astype("float64")
    if cells.dtype.kind == "M" and not isinstance(cells.dtype, pd.ArrowDtype):
        return cells
    return cells.astype("str").fillna("").str.strip()
