"""CSV, TSV and other delimited text, as a grid of cells."""

import csv
import io
import re
from collections import Counter
from itertools import zip_longest

import chardet
import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from regimecast.data.formats.grids import Grid
from regimecast.data.series.sizes import check_shape
from regimecast.errors import InputError

# A file of digits gives a detector little to go on, so it chooses among what spreadsheets write.
UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
ENCODINGS = (*UNICODE, "cp1252", "cp1251", "gb18030", "cp932", "cp949")
DELIMITERS = (",", ";", "\t", "|")
SNIFFED_LINES, SNIFFED_CHARACTERS = 150, 50_000


def count_lines(content: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n"))) or content.count(b"\r")


def text_from_bytes(content: bytes) -> str:
    encoding = chardet.detect(_telling_bytes(content), include_encodings=ENCODINGS)["encoding"]
    if encoding is None and b"\0" in content:
        raise InputError("it holds NUL bytes, so it is damaged or is not a text, Excel or Parquet file")
    if encoding is None:
        raise InputError("this is not a text, Excel or Parquet file")
    text = content.decode(encoding, errors="replace")
    _refuse_nul(text)
    return text


def _refuse_nul(text: str) -> None:
    """A crash leaves NUL bytes in the place of data, so the rows around them cannot be trusted."""
    position = text.find("\0")
    if position < 0:
        return
    line = len(text[: position + 1].splitlines())
    if text[position:].strip("\0\r\n"):
        raise InputError(f"line {line} holds a NUL byte, so the file is damaged: export it again")
    raise InputError(
        f"the file ends in NUL bytes from line {line}, as after a crash, so data may be missing: "
        "export it again, or delete that line"
    )


def grid_from_bytes(content: bytes) -> Grid:
    check_shape(count_lines(content))
    text = text_from_bytes(content)
    if re.match(r"\s*(<(!doctype|html|\?xml|head|body)|\{\s*\"|\[\s*[\[{])", text[:200], re.IGNORECASE):
        raise InputError("this is a web page, XML or JSON, not a table: save the data as CSV")
    return unpacked(_split(text))


def _telling_bytes(content: bytes) -> bytes:
    """The stretch around the first byte that is not ASCII. More rows of digits only mislead the detector."""
    first = int((np.frombuffer(content, np.uint8) > 127).argmax()) if content else 0
    start = max(0, first - 100) // 4 * 4  # keeps wide characters whole
    return content[start : start + 300]


def unpacked(grid: Grid) -> Grid:
    """Split a lone column whose cells are whole lines, as left by pasting CSV into a spreadsheet."""
    if grid.cells.shape[1] != 1 or not grid.cells.iloc[:5, 0].str.contains(r"[^\d\s][,;\t|]").any():
        return grid
    text = "\n".join(grid.cells.iloc[:, 0].tolist())
    _refuse_nul(text)
    return _split(text)


def _split(text: str) -> Grid:
    if not text or text.isspace():
        raise InputError("the file is empty")
    lines = text[:SNIFFED_CHARACTERS].splitlines()[:SNIFFED_LINES]
    sample = "\n".join(filter(str.strip, lines))
    dialect = clevercsv.Detector().detect(sample, delimiters=_possible_delimiters(sample))
    if dialect is None:
        raise InputError("no table was found: separate the columns with commas, semicolons or tabs")
    delimiter = dialect.delimiter or "\t"
    quote = dialect.quotechar or '"'
    if delimiter == " ":  # columns lined up with runs of spaces
        text, sample = (re.sub(r"(?m)^ +| +(?= |\r|$)", "", each) for each in (text, sample))
    elif f"{delimiter} {quote}" in sample:
        text, sample = (each.replace(f"{delimiter} {quote}", delimiter + quote) for each in (text, sample))
    try:
        widths = Counter(map(len, csv.reader(sample.split("\n"), delimiter=delimiter, quotechar=quote)))
        return _parse(text, delimiter, quote, max(1, widths.most_common(1)[0][0]))
    except (csv.Error, pa.ArrowInvalid):
        raise InputError(
            "the rows cannot be split into columns: look for a quote that is never closed"
        ) from None


def _possible_delimiters(sample: str) -> list[str]:
    """Written-out dates are full of spaces, so a space competes only where it plainly may separate."""
    others = sum(map(sample.count, DELIMITERS))
    return [*DELIMITERS, " "] if others < sample.count("\n") / 2 or "   " in sample else list(DELIMITERS)


def _parse(text: str, delimiter: str, quote: str, width: int) -> Grid:
    """Arrow splits the rows of the usual width; the few others are split singly and put back in place."""
    odd_rows: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd_rows[row.number] = row.text
        return "skip"

    labels = [str(i) for i in range(width)]
    table = pyarrow.csv.read_csv(
        io.BytesIO(text.encode()),
        pyarrow.csv.ReadOptions(column_names=labels, use_threads=False),  # threads lose the row numbers
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            quote_char=quote,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(labels, pa.large_string())),
    )
    rows = pd.RangeIndex(1, len(table) + len(odd_rows) + 1)
    cells = table.to_pandas().set_axis(range(width), axis=1).set_axis(rows.difference(list(odd_rows)))
    counts = pd.Series(width, index=rows)
    if odd_rows:
        split = [next(csv.reader([row], delimiter=delimiter, quotechar=quote)) for row in odd_rows.values()]
        counts.update(pd.Series([len(fields) for fields in split], list(odd_rows)))
        check_shape(len(rows), int(counts.max()))
        odd = pd.DataFrame(dict(enumerate(zip_longest(*split, fillvalue=""))), list(odd_rows), dtype="str")
        cells = pd.concat([cells, odd]).sort_index().fillna("")
    cells = pd.DataFrame({label: column.str.strip() for label, column in cells.items()})
    if quote in text:
        _refuse_swallowed_rows(cells)
    return Grid(cells, delimiter, counts)


def _refuse_swallowed_rows(cells: pd.DataFrame) -> None:
    """A quote that is never closed turns the rows after it into one cell, and nobody would count them."""
    for _, column in cells.items():
        if (swallowed := column.str.contains(r"[\r\n]\"?\d{1,4}[-/.]\d\d?[-/.]\d+[^\r\n]*[,;\t|]")).any():
            raise InputError(f"row {swallowed.idxmax()} opens a quote that is never closed")
