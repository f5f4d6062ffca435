"""The quick way through a large, regular text file: learn its layout from the top, then parse it typed."""

from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from regimecast.data.formats.delimited import count_lines, grid_from_bytes
from regimecast.data.formats.grids import table_from_grid
from regimecast.data.parsing.dates import ISO
from regimecast.data.parsing.tables import Column, Table
from regimecast.data.series.sizes import check_shape
from regimecast.errors import InputError

SMALLEST_BYTES = 1_000_000
TOP_LINES, TOP_BYTES = 100, 200_000
MISSING = ["", ".", "null", "NaN", "nan", "NA", "N/A", "#N/A"]


def regular_table(content: bytes) -> Table | None:
    """The table that the cell-by-cell way would give; None at the first surprise, which that way handles."""
    if len(content) < SMALLEST_BYTES or b"\0" in content:
        return None
    check_shape(lines := count_lines(content))
    top_lines = content[:TOP_BYTES].split(b"\n", TOP_LINES)[:-1]
    try:
        grid = grid_from_bytes(b"\n".join(top_lines))
        top = table_from_grid(grid)
        if grid.delimiter in ("", " ") or len(top.columns) != grid.cells.shape[1]:
            return None
        check_shape(lines, len(top.columns))
        first_row = top.columns[0].cells.index[0]
        start, end = sum(len(line) + 1 for line in top_lines[: first_row - 1]), _end_of_rows(content)
        body = _parse(pa.py_buffer(content)[start:end], grid.delimiter, top.columns)
    except (InputError, pa.ArrowInvalid):
        return None
    rows = pd.RangeIndex(first_row, first_row + len(body))
    breaks_after = content.count(b"\n", end)
    has_blank_rows = all(cells.null_count for cells in body.columns)
    if rows[-1] - 1 + breaks_after != lines or has_blank_rows:
        return None
    top.skipped["blank"] += max(0, breaks_after - 1)
    columns = [
        replace(column, cells=_as_series(cells, rows))
        for column, cells in zip(top.columns, body.columns, strict=True)
    ]
    return Table(columns, top.titles, top.skipped, top.favours_point)


def _end_of_rows(content: bytes) -> int:
    tail = content[-1000:]
    return len(content) - len(tail) + len(tail.rstrip(b"\r\n"))


def _parse(body: pa.Buffer, delimiter: str, columns: list[Column]) -> pa.Table:
    types = {str(column.position): _type_of(column.cells) for column in columns}
    return pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(column_names=list(types)),
        pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types=types, null_values=MISSING, strings_can_be_null=True),
    )


def _type_of(text: pd.Series) -> pa.DataType:
    text = text[~text.isin(MISSING)]
    if text.empty:
        return pa.large_string()
    if text.str.fullmatch(ISO).all():
        return pa.timestamp("us")
    if text.str.fullmatch(r"-?\d{1,18}").all():
        return pa.int64()
    shows_its_point = not text.str.fullmatch(r"-?\d{1,3}(\.\d{3})?").all()
    is_plain = text.str.fullmatch(r"-?\d+(\.\d+)?([eE][+-]?\d+)?").all()
    return pa.float64() if is_plain and shows_its_point else pa.large_string()


def _as_series(cells: pa.ChunkedArray, rows: pd.Index) -> pd.Series:
    if pa.types.is_large_string(cells.type):
        return pd.Series(cells, index=rows, dtype="str").fillna("").str.strip()
    return pd.Series(cells.to_numpy(), index=rows, copy=False)
