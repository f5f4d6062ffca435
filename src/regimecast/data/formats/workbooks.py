"""Excel workbooks, as tables."""

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from regimecast.data.formats.delimited import split_pasted_lines
from regimecast.data.formats.grids import Grid, table_from_grid
from regimecast.data.parsing.names import listed, quoted
from regimecast.data.parsing.tables import Table
from regimecast.data.series.sizes import MAX_CELLS, check_bytes, check_shape
from regimecast.errors import InputError

DECLARED_CORNER = re.compile(rb'dimension ref="\w+:(?P<column>[A-Z]+)(?P<row>\d+)"')
FILLED_CELL = re.compile(rb'[<:]c r="(?P<column>[A-Z]+)(?P<row>\d+)"[^>/]*>')
COUNTS_FROM_1904 = re.compile(rb'date1904="(1|true)"')
# Calamine does not say which cells are percentages, and a duration out of its range makes it panic.
PERCENT_OR_DURATION = re.compile(
    rb'formatCode="[^"]*(%|\[[hms]+\])|cellXfs .*numFmtId="(9|10|46)"', re.DOTALL
)
FORMAT_LITERALS = re.compile(r'"[^"]*"|\\.')

type Rows = Sequence[Sequence[Any]]


def table_from_workbook(content: bytes, sheet: str | None) -> Table:
    """Read the sheet that is asked for, or else the only one that holds a series."""
    try:
        workbook = _Workbook(content)
        if sheet is not None:
            return workbook.table(_find_sheet(workbook, sheet))
        if len(workbook.sheet_names) == 1:
            return workbook.table(workbook.sheet_names[0])
        return _only_table_with_a_series(workbook)
    except (CalamineError, zipfile.BadZipFile, zlib.error, OSError) as error:
        raise InputError(f"the workbook is damaged or locked ({quoted(error)})") from None


class _Workbook:
    """An open workbook. Calamine reads it where it can, since openpyxl is ten times slower."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.is_xlsx = content.startswith(b"PK")
        self.epoch = 1900
        self.needs_formats = False
        if self.is_xlsx:
            self._inspect_archive()
        self.calamine = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [sheet for sheet in self.calamine.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.sheet_names = [sheet.name for sheet in sheets]
        self.visible_names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

    def _inspect_archive(self) -> None:
        """Check the sizes, and learn the epoch of the dates and whether the number formats matter."""
        with zipfile.ZipFile(io.BytesIO(self.content)) as archive:
            unpacked_bytes = sum(member.file_size for member in archive.infolist())
            check_bytes(unpacked_bytes, "unpacked, the workbook")
            for name in archive.namelist():
                if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                    _check_extent(archive.read(name))
                elif name == "xl/workbook.xml" and COUNTS_FROM_1904.search(archive.read(name)):
                    self.epoch = 1904
                elif name == "xl/styles.xml":
                    self.needs_formats = bool(PERCENT_OR_DURATION.search(archive.read(name)))

    def table(self, name: str) -> Table:
        """Read the sheet of that name."""
        sheet = self.calamine.get_sheet_by_name(name, load_merged_cells=False)
        rows = self._rows_by_calamine(sheet, name)
        if rows is None:
            rows = self._rows_by_openpyxl(sheet, name)
        top, _ = sheet.start or (0, 0)
        row_numbers = pd.RangeIndex(top + 1, top + 1 + len(rows))
        texts = [[_as_text(cell) for cell in row] for row in rows]
        grid = Grid(pd.DataFrame(texts, index=row_numbers, dtype="str"))
        table = table_from_grid(split_pasted_lines(grid))
        return replace(table, titles=(*table.titles, name), epoch=self.epoch)

    def _rows_by_calamine(self, sheet: CalamineSheet, name: str) -> Rows | None:
        """Return the sheet's values, or None if openpyxl must read them."""
        if self.needs_formats:
            return None
        try:
            return sheet.to_python()
        except (KeyboardInterrupt, SystemExit, MemoryError):
            raise
        except BaseException:  # A panic in Rust is not an Exception.
            if self.is_xlsx:
                return None
            raise InputError(
                f"sheet {quoted(name)} has a date or time out of range: save it as xlsx"
            ) from None

    def _rows_by_openpyxl(self, sheet: CalamineSheet, name: str) -> Rows:
        """Return the sheet's values, with percentages as they are displayed."""
        from openpyxl import load_workbook

        top, left = sheet.start or (0, 0)
        bottom, right = sheet.end or (0, 0)
        # Openpyxl warns of each cell that is out of range, and reads it as an error value.
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(io.BytesIO(self.content), read_only=True, data_only=True)
            rows = book[name].iter_rows(
                min_row=top + 1, max_row=bottom + 1, min_col=left + 1, max_col=right + 1
            )
            columns = [_displayed_values(column) for column in zip(*rows, strict=True)]
        return list(zip(*columns, strict=True))


def _displayed_values(column: Sequence[Any]) -> list[Any]:
    """Return the values of a column of openpyxl's cells, with each percentage as text such as "1.5%"."""
    numbers = {row: cell for row, cell in enumerate(column) if type(cell.value) in (int, float)}
    percentage_rows = {row for row, cell in numbers.items() if _is_percent_format(cell.number_format)}
    if len(percentage_rows) > len(numbers) / 2:
        # Rows that were added below a column of percentages may lack its format.
        percentage_rows |= {row for row, cell in numbers.items() if abs(cell.value) < 1}
    values = []
    for row, cell in enumerate(column):
        if row in percentage_rows:
            values.append(f"{100 * cell.value:.15g}%")
        elif cell.value is None:
            values.append("")
        else:
            values.append(cell.value)
    return values


def _is_percent_format(number_format: str) -> bool:
    return "%" in FORMAT_LITERALS.sub("", number_format)


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return str(cell).strip().removesuffix(" 00:00:00")


def _check_extent(sheet: bytes) -> None:
    """Refuse a sheet with a cell in a far corner. It is loaded as one block, and would exhaust the memory."""
    corner = DECLARED_CORNER.search(sheet[:2000])
    if corner and _column_number(corner["column"]) * int(corner["row"]) <= MAX_CELLS:
        return
    last_row = 0
    column_letters = {b"A"}
    for cell in FILLED_CELL.finditer(sheet):
        last_row = max(last_row, int(cell["row"]))
        column_letters.add(cell["column"])
    last_column = max(_column_number(letters) for letters in column_letters)
    check_shape(last_row, last_column)


def _column_number(letters: bytes) -> int:
    """Convert a column's letters to its number: A is 1, and AA is 27."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _find_sheet(workbook: _Workbook, wanted: str) -> str:
    """Return the name of the sheet that is so called, or else that is at that position from 1."""
    by_name = {name.casefold(): name for name in workbook.sheet_names}
    by_position = {str(position): name for position, name in enumerate(workbook.sheet_names, 1)}
    key = str(wanted).casefold()
    if key in by_name:
        return by_name[key]
    if key in by_position:
        return by_position[key]
    raise InputError(
        f"there is no sheet {quoted(wanted)}: the sheets are {listed(workbook.sheet_names)}",
        option="sheet",
        choices=workbook.sheet_names,
    )


def _only_table_with_a_series(workbook: _Workbook) -> Table:
    numeric_tables = {}
    for name in workbook.visible_names:
        try:
            table = workbook.table(name)
        except InputError:  # This is a cover page, or an empty sheet.
            continue
        if table.of_kind("number") and len(table.columns[0].cells) > 2:
            numeric_tables[name] = table
    dated_names = [name for name, table in numeric_tables.items() if table.of_kind("date")]
    candidates = dated_names or list(numeric_tables)
    if len(candidates) == 1:
        return numeric_tables[candidates[0]]
    problem = "several sheets hold a series" if candidates else "no sheet plainly holds a series"
    choices = candidates or workbook.sheet_names
    raise InputError(
        f"{problem}: choose one of {listed(choices)} with --sheet", option="sheet", choices=choices
    )
