"""The fast path for a large, regular text file: learn its layout from the top, then parse typed columns."""

from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from regimecast.data.formats.delimited import count_lines, grid_from_bytes
from regimecast.data.formats.grids import table_from_grid
from regimecast.data.parsing.dates.reading import ISO
from regimecast.data.parsing.tables import Column, Table
from regimecast.data.series.sizes import check_shape
from regimecast.errors import InputError

SMALLEST_BYTES = 1_000_000
TOP_LINES = 100
TOP_BYTES = 200_000
MISSING = ["", ".", "null", "NaN", "nan", "NA", "N/A", "#N/A"]

_INTEGER = r"-?\d{1,18}"
_PLAIN_NUMBER = r"-?\d+(\.\d+)?([eE][+-]?\d+)?"
_POINT_MAY_MARK_THOUSANDS = r"-?\d{1,3}(\.\d{3})?"


def regular_table(content: bytes) -> Table | None:
    """Return the table that the general reader would give, or None if the file is small or irregular."""
    if len(content) < SMALLEST_BYTES or b"\0" in content:
        return None
    line_count = count_lines(content)
    check_shape(line_count)
    try:
        return _read_if_regular(content, line_count)
    except (InputError, pa.ArrowInvalid):
        return None


def _read_if_regular(content: bytes, line_count: int) -> Table | None:
    top_lines = content[:TOP_BYTES].split(b"\n", TOP_LINES)[:-1]
    grid = grid_from_bytes(b"\n".join(top_lines))
    top = table_from_grid(grid)
    has_blank_columns = len(top.columns) != grid.cells.shape[1]
    if grid.delimiter in ("", " ") or has_blank_columns:
        return None
    check_shape(line_count, len(top.columns))

    first_row = top.columns[0].cells.index[0]
    start = sum(len(line) + 1 for line in top_lines[: first_row - 1])
    end = _end_of_rows(content)
    body = _parse(pa.py_buffer(content)[start:end], grid.delimiter, top.columns)

    rows = pd.RangeIndex(first_row, first_row + len(body))
    final_line_breaks = content.count(b"\n", end)
    is_one_row_a_line = rows[-1] - 1 + final_line_breaks == line_count
    may_have_blank_rows = all(cells.null_count for cells in body.columns)
    if not is_one_row_a_line or may_have_blank_rows:
        return None

    top.skipped["blank"] += max(0, final_line_breaks - 1)
    columns = [
        replace(column, cells=_as_series(cells, rows))
        for column, cells in zip(top.columns, body.columns, strict=True)
    ]
    return Table(columns, top.titles, top.skipped, top.favours_point)


def _end_of_rows(content: bytes) -> int:
    """Return the offset at which the file's final line breaks begin."""
    tail = content[-1000:]
    line_break_bytes = len(tail) - len(tail.rstrip(b"\r\n"))
    return len(content) - line_break_bytes


def _parse(body: pa.Buffer, delimiter: str, columns: list[Column]) -> pa.Table:
    types = {str(column.position): _arrow_type(column.cells) for column in columns}
    return pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(column_names=list(types)),
        pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types=types, null_values=MISSING, strings_can_be_null=True),
    )


def _arrow_type(cells: pd.Series) -> pa.DataType:
    """Choose a column's type from its top cells. A column that could be misread stays text."""
    text = cells[~cells.isin(MISSING)]
    if text.empty:
        return pa.large_string()
    if text.str.fullmatch(ISO).all():
        return pa.timestamp("us")
    if text.str.fullmatch(_INTEGER).all():
        return pa.int64()
    is_point_ambiguous = text.str.fullmatch(_POINT_MAY_MARK_THOUSANDS).all()
    if text.str.fullmatch(_PLAIN_NUMBER).all() and not is_point_ambiguous:
        return pa.float64()
    return pa.large_string()


def _as_series(cells: pa.ChunkedArray, rows: pd.Index) -> pd.Series:
    if pa.types.is_large_string(cells.type):
        return pd.Series(cells, index=rows, dtype="str").fillna("").str.strip()
    return pd.Series(cells.to_numpy(), index=rows, copy=False)
