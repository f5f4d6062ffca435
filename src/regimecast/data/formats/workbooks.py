"""Excel workbooks, as tables."""

import io
import re
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import reduce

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


def table_from_workbook(content: bytes, sheet: str | None) -> Table:
    try:
        if content.startswith(b"PK"):
            _check_unpacked_size(content)
        return _only_table(CalamineWorkbook.from_filelike(io.BytesIO(content)), sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error, OSError) as error:
        raise InputError(f"the workbook is damaged or locked ({quoted(error)})") from None


def _check_unpacked_size(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if not any(name.startswith("xl/") for name in archive.namelist()):
            raise InputError("this archive is not an Excel workbook: unpack it, or save it as xlsx or CSV")
        check_bytes(sum(part.file_size for part in archive.infolist()), "unpacked, the workbook")
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                _check_extent(archive.read(name))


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


def _only_table(workbook: CalamineWorkbook, wanted: str | None) -> Table:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    every = [sheet.name for sheet in sheets]
    if wanted is not None:
        by_name = {str(i): name for i, name in enumerate(every, 1)} | {n.casefold(): n for n in every}
        if (name := by_name.get(str(wanted).casefold())) is None:
            raise InputError(f"there is no sheet {quoted(wanted)}: the sheets are {listed(every)}")
        return _table(workbook, name)
    if len(every) == 1:
        return _table(workbook, every[0])
    tables = {}
    for name in (sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible):
        with suppress(InputError):  # a cover page, or an empty sheet
            table = _table(workbook, name)
            if table.of_kind("number") and len(table.columns[0].cells) > 2:
                tables[name] = table
    tables = {name: table for name, table in tables.items() if table.of_kind("date")} or tables
    if len(tables) != 1:
        found = "several sheets hold" if tables else "no sheet plainly holds"
        raise InputError(f"{found} a series: choose one of {listed(list(tables) or every)} with --sheet")
    return tables.popitem()[1]


def _table(workbook: CalamineWorkbook, name: str) -> Table:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    rows = [[_text(cell) for cell in row] for row in sheet.to_python()]
    first_row = 1 + (sheet.start or (0, 0))[0]
    cells = pd.DataFrame(rows, index=pd.RangeIndex(first_row, first_row + len(rows)), dtype="str")
    table = table_from_grid(unpacked(Grid(cells)))
    return replace(table, titles=(*table.titles, name))


def _text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()
