"""Excel workbooks, as tables."""

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from regimecast.data.formats.delimited import unpacked
from regimecast.data.formats.grids import Grid, table_from_grid
from regimecast.data.parsing.names import listed, quoted
from regimecast.data.parsing.tables import Table
from regimecast.data.series.sizes import MAX_CELLS, check_bytes, check_shape
from regimecast.errors import InputError

DECLARED_CORNER = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
FILLED_CELL = re.compile(rb'[<:]c r="([A-Z]+)(\d+)"[^>/]*>')
COUNTS_FROM_1904 = re.compile(rb'date1904="(1|true)"')
# Calamine does not say which cells are percentages, and a duration out of its range makes it panic.
PERCENT_OR_DURATION = re.compile(
    rb'formatCode="[^"]*(%|\[[hms]+\])|cellXfs .*numFmtId="(9|10|46)"', re.DOTALL
)
LITERALS = re.compile(r'"[^"]*"|\\.')  # in a number format


def table_from_workbook(content: bytes, sheet: str | None) -> Table:
    try:
        return _only_table(_Workbook(content), sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error, OSError) as error:
        raise InputError(f"the workbook is damaged or locked ({quoted(error)})") from None


class _Workbook:
    def __init__(self, content: bytes) -> None:
        self.content, self.is_xlsx, self.epoch, self.needs_formats = (
            content,
            content.startswith(b"PK"),
            1900,
            False,
        )
        if self.is_xlsx:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                check_bytes(sum(part.file_size for part in archive.infolist()), "unpacked, the workbook")
                for name in archive.namelist():
                    if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                        _check_extent(archive.read(name))
                    elif name == "xl/workbook.xml" and COUNTS_FROM_1904.search(archive.read(name)):
                        self.epoch = 1904
                    elif name == "xl/styles.xml":
                        self.needs_formats = bool(PERCENT_OR_DURATION.search(archive.read(name)))
        self.quick = CalamineWorkbook.from_filelike(io.BytesIO(content))

    def table(self, name: str) -> Table:
        sheet = self.quick.get_sheet_by_name(name, load_merged_cells=False)
        (top, left), (bottom, right) = sheet.start or (0, 0), sheet.end or (0, 0)
        rows: Sequence[Sequence[Any]] | None = None
        try:
            rows = None if self.needs_formats else sheet.to_python()
        except (KeyboardInterrupt, SystemExit, MemoryError):
            raise
        except BaseException:  # a panic in Rust is no Exception
            if not self.is_xlsx:
                raise InputError(
                    f"sheet {quoted(name)} has a date or time out of range: save it as xlsx"
                ) from None
        if rows is None:
            rows = self._formatted(name, top + 1, bottom + 1, left + 1, right + 1)
        texts = [[_text(cell) for cell in row] for row in rows]
        cells = pd.DataFrame(texts, index=pd.RangeIndex(top + 1, top + 1 + len(rows)), dtype="str")
        table = table_from_grid(unpacked(Grid(cells)))
        return replace(table, titles=(*table.titles, name), epoch=self.epoch)

    def _formatted(self, name: str, *corners: int) -> list[list[Any]]:
        """By openpyxl, which is ten times slower."""
        from openpyxl import load_workbook

        def shown(column: Sequence[Any]) -> list[Any]:
            """Rows that were added below a column of percentages may lack its format."""
            numbers = [cell for cell in column if type(cell.value) in (int, float)]
            marked = {id(cell) for cell in numbers if "%" in LITERALS.sub("", cell.number_format)}
            if len(marked) > len(numbers) / 2:
                marked |= {id(cell) for cell in numbers if abs(cell.value) < 1}
            return [
                f"{100 * x.value:.15g}%" if id(x) in marked else "" if x.value is None else x.value
                for x in column
            ]

        with warnings.catch_warnings(action="ignore"):  # of each cell out of range, which reads as an error
            sheet = load_workbook(io.BytesIO(self.content), read_only=True, data_only=True)[name]
            columns = map(shown, zip(*sheet.iter_rows(*corners), strict=True))
            return list(map(list, zip(*columns, strict=True)))


def _check_extent(sheet: bytes) -> None:
    """A sheet is loaded as one dense block, so a stray cell in a far corner would exhaust the memory."""
    declared = DECLARED_CORNER.search(sheet[:2000])
    if declared and _column_number(declared[1]) * int(declared[2]) <= MAX_CELLS:
        return
    rows, letters = 0, {b"A"}
    for cell in FILLED_CELL.finditer(sheet):
        rows = max(rows, int(cell[2]))
        letters.add(cell[1])
    check_shape(rows, max(map(_column_number, letters)))


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)


def _only_table(workbook: _Workbook, wanted: str | None) -> Table:
    sheets = [sheet for sheet in workbook.quick.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    every = [sheet.name for sheet in sheets]
    if wanted is not None:
        by_name = {str(i): name for i, name in enumerate(every, 1)} | {n.casefold(): n for n in every}
        if (name := by_name.get(str(wanted).casefold())) is None:
            raise InputError(f"there is no sheet {quoted(wanted)}: the sheets are {listed(every)}")
        return workbook.table(name)
    if len(every) == 1:
        return workbook.table(every[0])
    tables = {}
    for name in (sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible):
        with suppress(InputError):  # a cover page, or an empty sheet
            table = workbook.table(name)
            if table.of_kind("number") and len(table.columns[0].cells) > 2:
                tables[name] = table
    tables = {name: table for name, table in tables.items() if table.of_kind("date")} or tables
    if len(tables) != 1:
        found = "several sheets hold" if tables else "no sheet plainly holds"
        raise InputError(f"{found} a series: choose one of {listed(list(tables) or every)} with --sheet")
    return tables.popitem()[1]


def _text(cell: object) -> str:
    return (
        str(cell).removesuffix(".0")
        if isinstance(cell, float)
        else str(cell).strip().removesuffix(" 00:00:00")
    )
