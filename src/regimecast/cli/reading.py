"""The options that say how to read a source, and how much of it."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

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
    ticker: Annotated[str | None, _option("--ticker", "NAME", "The security, in a file that holds many.")] = (
        None
    )
    encoding: Annotated[str | None, _option("--encoding", "NAME", "The text's encoding, such as cp1250.")] = (
        None
    )
    every: Annotated[
        str | None, _option("--every", "PERIOD", "Keep the last value of each week, or of each month.")
    ] = None
    keep_all: Annotated[
        bool | None,
        typer.Option(
            "--keep-all/--screen",
            help="Set nothing aside as a bad print, a split or a filled row. Default: screen.",
            rich_help_panel="Reading",
            show_default=False,
        ),
    ] = None

    @property
    def options(self) -> "ReadOptions":
        from regimecast.data import ReadOptions

        return ReadOptions(**vars(self))


@dataclass(frozen=True)
class WhatToRead(HowToRead):
    start: Annotated[str | None, _option("--start", "DATE", "Leave out data before this date.")] = None
    end: Annotated[str | None, _option("--end", "DATE", "Leave out data after this date.")] = None

    def read(self, source: str, spec: "Spec") -> "Reading":
        from regimecast.api.inputs import read_for

        reading = read_for(spec, source, self.options)
        notes = [finding.detail for finding in reading.findings if finding.kind != "stray date"]
        for note in () if reading.is_sample else notes:  # a summary ends with the sample's notice
            tell(note)
        return reading
