"""Reading a file, whose format is told by its first bytes and not by its name."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from regimecast import limits
from regimecast.data.formats.archives import ZIP, unpacked
from regimecast.data.formats.bulk import regular_table
from regimecast.data.formats.delimited import grid_from_bytes
from regimecast.data.formats.grids import table_from_grid
from regimecast.data.formats.parquet import table_from_parquet
from regimecast.data.formats.workbooks import table_from_workbook
from regimecast.data.parsing.extraction import extract
from regimecast.data.parsing.tables import Table
from regimecast.data.series.reading import Reading, ReadOptions
from regimecast.data.series.sizes import check_bytes
from regimecast.errors import InputError, with_flags

WORKBOOK_SIGNATURES = (ZIP, b"\xd0\xcf\x11\xe0")


def read_file(
    path: Path, options: ReadOptions, series_in: Callable[[Table, ReadOptions, str], Reading] = extract
) -> Reading:
    name = Path(path.stem).stem if path.suffix.lower() in (".gz", ".zip") else path.stem
    try:
        check_bytes(size := path.stat().st_size)
        with path.open("rb") as file:
            content = file.read(size or limits.MAX_FILE_BYTES + 1)  # a pipe has no size to check beforehand
        check_bytes(len(content))
        reading = series_in(table_from_bytes(content, options.sheet, options.encoding), options, name)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        error.args = (f"{path.name}: {with_flags(error)}",)
        raise
    # Links are not resolved: "latest.csv" may point to a newer file at the next update.
    return replace(reading, source=os.path.abspath(path) if path.is_file() else None)  # noqa: PTH100


def table_from_bytes(content: bytes, sheet: str | None = None, encoding: str | None = None) -> Table:
    content = unpacked(content, sheet)
    if content.startswith(WORKBOOK_SIGNATURES):
        return table_from_workbook(content, sheet)
    if content.startswith(b"PAR1"):
        return table_from_parquet(content)
    if encoding:
        try:
            content = content.decode(encoding).removeprefix("\ufeff").encode("utf-8-sig")
        except LookupError:
            raise InputError(f"there is no text encoding {encoding!r}") from None
        except ValueError as error:
            raise InputError(f"the file is not in {encoding}: {error}") from None
    return regular_table(content) or table_from_grid(grid_from_bytes(content))
