"""The options that say how to read a source, and how much of it."""

from dataclasses import dataclass, fields
from functools import partial
from typing import TYPE_CHECKING, Annotated

from regimecast.cli.options import in_panel
from regimecast.cli.output import tell

if TYPE_CHECKING:
    from regimecast.data import Reading, ReadOptions
    from regimecast.model import Spec

_option = partial(in_panel, "Reading")


@dataclass(frozen=True)
class HowToRead:
    column: Annotated[
        str | None, _option("--column", "NAME", "The values, by name or position from 1. Default: the close.")
    ] = None
    date_column: Annotated[
        str | None, _option("--date-column", "NAME", "The dates, by name or position from 1.")
    ] = None
    date_order: Annotated[
        str | None, _option("--date-order", "ORDER", "How to read 01/02/03: dmy, mdy or ymd.")
    ] = None
    decimal: Annotated[str | None, _option("--decimal", "MARK", "The decimal mark: '.' or ','.")] = None
    duplicates: Annotated[
        str | None,
        _option("--duplicates", "WHICH", "The row to keep when a date has two values: first or last."),
    ] = None
    sheet: Annotated[
        str | None, _option("--sheet", "NAME", "A workbook's sheet, by name or position from 1.")
    ] = None

    @property
    def options(self) -> "ReadOptions":
        from regimecast.data import ReadOptions

        return ReadOptions(**{field.name: getattr(self, field.name) for field in fields(ReadOptions)})


@dataclass(frozen=True)
class WhatToRead(HowToRead):
    start: Annotated[str | None, _option("--start", "DATE", "Leave out data before this date.")] = None
    end: Annotated[str | None, _option("--end", "DATE", "Leave out data after this date.")] = None

    def read(self, source: str, spec: "Spec") -> "Reading":
        from regimecast.api.inputs import read_for
        from regimecast.data import between

        reading = between(read_for(spec, source, self.options), self.start, self.end)
        for note in () if reading.is_sample else reading.notes:  # a summary ends with the sample's notice
            tell(note)
        return reading
