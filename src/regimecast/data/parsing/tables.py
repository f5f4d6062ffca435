"""A table of named columns, and what kind of cells each holds."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from regimecast.data.parsing import days, intervals, names, numerals

LIKE_A_DATE = r"\d+[-/.]\d+[-/.]\d+"
PROBED_ROWS = 60
LONGEST_LISTED_NAME = 80


@dataclass(eq=False)
class Column:
    cells: pd.Series  # text, numbers or datetimes, indexed by row number from 1
    position: int  # from 1
    headers: tuple[str, ...] = ()  # its own name first, then the ticker, group or unit in other header rows
    name: str = ""
    lines: tuple[str, ...] = ()  # its cells in a file's header rows, from top to bottom

    @property
    def has_stacked_name(self) -> bool:
        """Whether its own name was joined from several header rows."""
        return len(self.lines) > 1 and self.headers[0] == " ".join(self.lines)

    @property
    def filled(self) -> np.ndarray:
        """The positions of the cells that are not empty."""
        return np.flatnonzero(self.cells != "" if self.cells.dtype == "str" else self.cells.notna())

    @property
    def counts_rows(self) -> bool:
        numbers = pd.to_numeric(self.cells.iloc[:50], errors="coerce")
        return len(numbers) > 1 and numbers.iloc[0] in (0, 1) and bool((numbers.diff().iloc[1:] == 1).all())

    @cached_property
    def probe(self) -> pd.Series:
        """A few filled cells from top to bottom, as text."""
        filled = self.filled
        spread = np.linspace(0, len(filled) - 1, min(len(filled), PROBED_ROWS)).astype(int)
        return self.cells.iloc[filled[spread]].astype("str")

    @cached_property
    def kind(self) -> str:
        """What most cells hold: "date", "clock", "number", "text" or "empty"."""
        if self.cells.dtype.kind in "Miuf" and self.probe.size:
            return "date" if self.cells.dtype.kind == "M" else "number"
        counts = Counter(kind for kind in cell_kinds(self.probe) if kind != "empty")
        best = max(("date", "number", "clock"), key=counts.__getitem__)
        return "empty" if not counts else best if counts[best] >= counts.total() / 4 else "text"


@dataclass
class Table:
    columns: list[Column]
    titles: tuple[str, ...] = ()
    skipped: Counter[str] = field(default_factory=Counter)
    favours_point: bool = True  # whether 1.234 may be taken at face value
    epoch: int = 1900  # the year from which a workbook counts its serial dates

    def __post_init__(self) -> None:
        repeats = Counter(column.headers[:1] for column in self.columns)
        for column in self.columns:
            parts = column.headers if repeats[column.headers[:1]] > 1 else column.headers[:1]
            column.name = " ".join(parts) or str(column.position)

    def rows(self, kept: pd.Series) -> "Table":
        columns = [replace(column, cells=column.cells[kept]) for column in self.columns]
        return replace(self, columns=columns)

    def of_kind(self, *kinds: str) -> list[Column]:
        return [column for column in self.columns if column.kind in kinds]


def listing(columns: list[Column]) -> str:
    """The columns for a message, with their positions where names repeat or are too long to type."""
    shown = [column.name for column in columns]
    listed = names.listed(shown, longest=LONGEST_LISTED_NAME)
    if len(set(shown)) == len(shown) and all(len(name) <= names.LONGEST_QUOTE for name in shown):
        return listed
    return f"{listed} (positions {', '.join(str(column.position) for column in columns[:12])})"


def cell_kinds(text: pd.Series) -> list[str]:
    def kind(cell: str, is_missing: bool, is_number: bool) -> str:
        if is_missing or is_number:
            return "empty" if is_missing else "number"
        cell = intervals.start_of(cell)
        if days.CLOCK.fullmatch(cell):
            return "clock"
        return "date" if re.search(r"\d", cell) and days.looks_like_date(cell) else "text"

    return list(map(kind, text.tolist(), numerals.is_missing(text), numerals.is_number(text)))


def table_from_frame(frame: pd.DataFrame) -> Table:
    """The index becomes a column too, unless it merely numbers the rows."""
    sources: list[tuple[object, pd.Series]] = [
        (label, frame.iloc[:, i]) for i, label in enumerate(frame.columns)
    ]
    index = frame.index
    if index.dtype.kind not in "iuf" or names.is_date_name(str(index.name)):
        levels = [index.get_level_values(i) for i in range(index.nlevels)]
        sources = [(level.name, pd.Series(level)) for level in levels] + sources
    columns = []
    for position, (label, cells) in enumerate(sources, 1):
        parts = label if isinstance(label, tuple) else (label,)
        headers = tuple(str(part) for part in parts if part is not None and part != "")
        best_first = tuple(sorted(headers, key=names.closeness, reverse=True))
        columns.append(Column(_typed(cells).set_axis(pd.RangeIndex(1, len(cells) + 1)), position, best_first))
    return Table(columns)


def _typed(cells: pd.Series) -> pd.Series:
    if isinstance(cells.dtype, pd.PeriodDtype):
        return cells.dt.to_timestamp()
    if cells.dtype.kind in "iuf":
        return cells if isinstance(cells.dtype, np.dtype) else cells.astype("float64")
    if cells.dtype.kind == "M" and not isinstance(cells.dtype, pd.ArrowDtype):
        return cells
    return cells.astype("str").fillna("").str.strip()
