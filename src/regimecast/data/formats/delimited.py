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
SNIFFED_LINES = 150
SNIFFED_CHARACTERS = 50_000

_MARKUP_OR_JSON = re.compile(r"\s*(<(!doctype|html|\?xml|head|body)|\{\s*\"|\[\s*[\[{])", re.IGNORECASE)
_PADDING_SPACES = re.compile(r"(?m)^ +| +(?= |\r|$)")
_DELIMITER_AFTER_A_WORD = r"[^\d\s][,;\t|]"
_DATED_ROW_WITHIN_A_CELL = r"[\r\n]\"?\d{1,4}[-/.]\d\d?[-/.]\d+[^\r\n]*[,;\t|]"


def count_lines(content: bytes) -> int:
    """Count the line feeds, or the carriage returns if there are none."""
    is_line_feed = np.frombuffer(content, np.uint8) == ord("\n")
    line_feeds = int(np.count_nonzero(is_line_feed))
    return line_feeds or content.count(b"\r")


def text_from_bytes(content: bytes) -> str:
    """Detect the encoding of a text file, and decode it."""
    encoding = chardet.detect(_encoding_sample(content), include_encodings=ENCODINGS)["encoding"]
    if encoding is None and b"\0" in content:
        raise InputError("it holds NUL bytes, so it is damaged or is not a text, Excel or Parquet file")
    if encoding is None:
        raise InputError("this is not a text, Excel or Parquet file")
    text = content.decode(encoding, errors="replace")
    _refuse_nul(text)
    return text


def grid_from_bytes(content: bytes) -> Grid:
    """Split a delimited text file into cells."""
    check_shape(count_lines(content))
    text = text_from_bytes(content)
    if _MARKUP_OR_JSON.match(text[:200]):
        raise InputError("this is a web page, XML or JSON, not a table: save the data as CSV")
    return split_pasted_lines(_grid_from_text(text))


def split_pasted_lines(grid: Grid) -> Grid:
    """Split a lone column whose cells are whole lines, as left by pasting CSV into a spreadsheet."""
    if grid.cells.shape[1] != 1:
        return grid
    lines = grid.cells.iloc[:, 0]
    if not lines.iloc[:5].str.contains(_DELIMITER_AFTER_A_WORD).any():
        return grid
    text = "\n".join(lines.tolist())
    _refuse_nul(text)
    return _grid_from_text(text)


def _encoding_sample(content: bytes) -> bytes:
    """Return the bytes around the first that is not ASCII. More rows of digits only mislead the detector."""
    if not content:
        return content
    is_beyond_ascii = np.frombuffer(content, np.uint8) > 127
    start = max(0, int(is_beyond_ascii.argmax()) - 100)
    start -= start % 4  # This keeps wide characters whole.
    return content[start : start + 300]


def _refuse_nul(text: str) -> None:
    """Refuse text with NUL bytes. A crash leaves them in place of data, so nearby rows cannot be trusted."""
    position = text.find("\0")
    if position < 0:
        return
    line = len(text[: position + 1].splitlines())
    has_text_after = bool(text[position:].strip("\0\r\n"))
    if has_text_after:
        raise InputError(f"line {line} holds a NUL byte, so the file is damaged: export it again", row=line)
    raise InputError(
        f"the file ends in NUL bytes from line {line}, as after a crash, so data may be missing: "
        "export it again, or delete that line",
        row=line,
    )


def _grid_from_text(text: str) -> Grid:
    if not text or text.isspace():
        raise InputError("the file is empty")
    top_lines = text[:SNIFFED_CHARACTERS].splitlines()[:SNIFFED_LINES]
    sample = "\n".join(line for line in top_lines if line.strip())
    dialect = clevercsv.Detector().detect(sample, delimiters=_possible_delimiters(sample))
    if dialect is None:
        raise InputError("no table was found: separate the columns with commas, semicolons or tabs")
    delimiter = dialect.delimiter or "\t"
    quote = dialect.quotechar or '"'

    spaced_quote = f"{delimiter} {quote}"
    if delimiter == " ":  # The columns are lined up with runs of spaces.
        text = _PADDING_SPACES.sub("", text)
        sample = _PADDING_SPACES.sub("", sample)
    elif spaced_quote in sample:
        text = text.replace(spaced_quote, delimiter + quote)
        sample = sample.replace(spaced_quote, delimiter + quote)

    try:
        width = _usual_width(sample, delimiter, quote)
        return _parse(text, delimiter, quote, width)
    except (csv.Error, pa.ArrowInvalid):
        raise InputError(
            "the rows cannot be split into columns: look for a quote that is never closed"
        ) from None


def _possible_delimiters(sample: str) -> list[str]:
    """List the delimiters to try. Written dates are full of spaces, so a space is tried only with cause."""
    delimiter_count = sum(sample.count(delimiter) for delimiter in DELIMITERS)
    has_few_delimiters = delimiter_count < sample.count("\n") / 2
    has_runs_of_spaces = "   " in sample
    if has_few_delimiters or has_runs_of_spaces:
        return [*DELIMITERS, " "]
    return list(DELIMITERS)


def _usual_width(sample: str, delimiter: str, quote: str) -> int:
    """Return the commonest number of fields in a row."""
    rows = csv.reader(sample.split("\n"), delimiter=delimiter, quotechar=quote)
    widths = Counter(len(row) for row in rows)
    commonest, _ = widths.most_common(1)[0]
    return max(1, commonest)


def _parse(text: str, delimiter: str, quote: str, width: int) -> Grid:
    """Split the rows of the usual width with Arrow. Split the few others singly, and put them in place."""
    table, ragged_lines = _read_with_arrow(text, delimiter, quote, width)
    ragged_rows = list(ragged_lines)
    rows = pd.RangeIndex(1, len(table) + len(ragged_rows) + 1)
    cells = table.to_pandas()
    cells = cells.set_axis(range(width), axis="columns")
    cells = cells.set_axis(rows.difference(ragged_rows), axis="index")
    field_counts = pd.Series(width, index=rows)

    if ragged_rows:
        records = [_split_line(line, delimiter, quote) for line in ragged_lines.values()]
        field_counts.update(pd.Series([len(record) for record in records], ragged_rows))
        check_shape(len(rows), int(field_counts.max()))
        padded_columns = zip_longest(*records, fillvalue="")
        ragged_cells = pd.DataFrame(dict(enumerate(padded_columns)), ragged_rows, dtype="str")
        cells = pd.concat([cells, ragged_cells]).sort_index().fillna("")

    cells = pd.DataFrame({label: column.str.strip() for label, column in cells.items()})
    if quote in text:
        _refuse_unclosed_quote(cells)
    return Grid(cells, delimiter, field_counts)


def _read_with_arrow(text: str, delimiter: str, quote: str, width: int) -> tuple[pa.Table, dict[int, str]]:
    """Return the rows that have `width` fields, and the text of every other row by its number."""
    ragged_lines: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged_lines[row.number] = row.text
        return "skip"

    labels = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        io.BytesIO(text.encode()),
        pyarrow.csv.ReadOptions(column_names=labels, use_threads=False),  # Threads lose the row numbers.
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            quote_char=quote,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(labels, pa.large_string())),
    )
    return table, ragged_lines


def _split_line(line: str, delimiter: str, quote: str) -> list[str]:
    reader = csv.reader([line], delimiter=delimiter, quotechar=quote)
    return next(reader)


def _refuse_unclosed_quote(cells: pd.DataFrame) -> None:
    """Refuse a quote that is never closed, which would silently turn the rows after it into one cell."""
    for _, column in cells.items():
        holds_rows = column.str.contains(_DATED_ROW_WITHIN_A_CELL)
        if holds_rows.any():
            row = column.index[holds_rows][0]
            raise InputError(f"row {row} opens a quote that is never closed", row=row)
