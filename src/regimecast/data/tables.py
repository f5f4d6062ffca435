"""A table of named columns, found among a file's cells or taken from a DataFrame."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from regimecast.data import days, names, numerals
from regimecast.errors import InputError

HEAD_ROWS = 200  # the header must lie within these
PROBED_ROWS = 60


@dataclass(eq=False)
class Column:
    cells: pd.Series  # text, numbers or datetimes, indexed by row number from 1
    position: int  # from 1
    headers: tuple[str, ...] = ()  # its own name first, then the ticker, group or unit in other header rows
    name: str = ""

    @cached_property
    def probe(self) -> pd.Series:
        """A few filled cells from top to bottom, as text."""
        is_filled = self.cells != "" if self.cells.dtype == "str" else self.cells.notna()
        filled = np.flatnonzero(is_filled)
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

    def __post_init__(self) -> None:
        repeats = Counter(column.headers[:1] for column in self.columns)
        for column in self.columns:
            parts = column.headers if repeats[column.headers[:1]] > 1 else column.headers[:1]
            column.name = " ".join(parts) or str(column.position)

    def of_kind(self, *kinds: str) -> list[Column]:
        return [column for column in self.columns if column.kind in kinds]


@dataclass
class Grid:
    """A file's cells as text, indexed by row number from 1."""

    cells: pd.DataFrame
    delimiter: str = ""
    field_counts: pd.Series | None = None  # per row, for delimited text


def cell_kinds(text: pd.Series) -> list[str]:
    def kind(cell: str, is_missing: bool, is_number: bool) -> str:
        if is_missing or is_number:
            return "empty" if is_missing else "number"
        if days.CLOCK.fullmatch(cell):
            return "clock"
        return "date" if re.search(r"\d", cell) and days.looks_like_date(cell) else "text"

    return list(map(kind, text.tolist(), numerals.is_missing(text), numerals.is_number(text)))


def table_from_frame(frame: pd.DataFrame) -> Table:
    """The index becomes a column too, unless it merely numbers the rows."""
    sources = [(label, frame.iloc[:, i]) for i, label in enumerate(frame.columns)]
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


def table_from_grid(grid: Grid) -> Table:
    """Tell the title and header rows from the data."""
    is_filled = grid.cells != ""
    has_content = is_filled.any(axis=1)
    cells = grid.cells.loc[has_content, is_filled.any()]
    if cells.empty:
        raise InputError("the file is empty")
    top = cells.iloc[:HEAD_ROWS]
    preamble = top.iloc[: _body_start(cells)]
    header_rows = _header_rows(preamble)
    body = cells.iloc[len(preamble) :]
    if body.empty:
        raise InputError("there are no rows of data under the header")
    header = _aligned(grid, preamble.loc[header_rows], body)
    if is_cut_short := _is_cut_short(grid, body):
        body = body.iloc[:-1]
    columns = [
        Column(body[label], position, tuple(" ".join(cell.split()) for cell in header[label] if cell))
        for position, label in enumerate(body.columns, 1)
    ]
    titles = [" ".join(filter(None, row)) for row in preamble.drop(header_rows).to_numpy()]
    skipped = Counter(
        {"blank": int((~has_content).sum()), "title": len(titles), "cut short": int(is_cut_short)}
    )
    return Table(columns, tuple(titles), skipped, favours_point=grid.delimiter != ";")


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
    start = int(is_data.argmax())
    while start and belongs[start - 1]:
        start -= 1
    return start


def _header_rows(preamble: pd.DataFrame) -> list[int]:
    """Row numbers: the one that names the columns, then those with tickers, groups or units."""
    if preamble.empty:
        return []
    near = preamble.iloc[-6:]
    filled = (near != "").sum(axis=1)
    is_title = (filled == 1) & (near.iloc[:, 0] != "") & (near.shape[1] > 1)
    wide = near[~is_title & (filled >= filled.max() / 2)]

    def merit(row: int) -> tuple[bool, bool, int]:
        cells = near.loc[row].tolist()
        has_date = any(names.is_date_name(cell) and len(cell) < 20 for cell in cells)
        is_setting = "date" in cell_kinds(pd.Series(cells, dtype="str"))  # as in "Start date, 2020-01-02"
        return not is_setting and max(map(names.closeness, cells)) > 1, not is_setting and has_date, row

    if wide.empty:
        return []
    main = max(wide.index, key=merit)
    rows = [row for row in near.index if row > main]
    above = main - 1
    while above in near.index and near.loc[above].iloc[1:].any():
        rows.append(above)
        above -= 1
    return [main, *rows]


def _aligned(grid: Grid, header: pd.DataFrame, body: pd.DataFrame) -> pd.DataFrame:
    """The header over the right columns, or an error if it has more or fewer fields than the data."""
    if grid.field_counts is None or header.empty:
        return header
    named = int(grid.field_counts[header.index[0]])
    counts = grid.field_counts[body.index]
    first_name = header.iloc[0, 0]
    if (counts == named + 1).all() and Column(body.iloc[:, 0], 0).kind == "date":  # noqa: SIM102
        if not names.is_date_name(first_name) and body.columns[-1] == named:
            return header.shift(1, axis=1, fill_value="")  # R and pandas leave the row labels unnamed
    spilt = body.loc[counts > named, body.columns >= named]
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
