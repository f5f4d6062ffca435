"""The source argument and the reading options that the commands share."""

from typing import Annotated, Any

import typer


def _option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Reading", show_default=False)


Source = Annotated[
    str, typer.Argument(help="A CSV, text, Excel or Parquet file, yahoo:^VIX, cboe:VIX or fred:VIXCLS.")
]
Column = Annotated[
    str | None, _option("--column", "NAME", "The values, by name or position from 1. Default: the close.")
]
DateColumn = Annotated[str | None, _option("--date-column", "NAME", "The dates, by name or position from 1.")]
DateOrder = Annotated[str | None, _option("--date-order", "ORDER", "How to read 01/02/03: dmy, mdy or ymd.")]
DecimalMark = Annotated[str | None, _option("--decimal", "MARK", "The decimal mark: '.' or ','.")]
Duplicates = Annotated[
    str | None, _option("--duplicates", "WHICH", "The row to keep when a date has two values: first or last.")
]
Sheet = Annotated[str | None, _option("--sheet", "NAME", "A workbook's sheet, by name or position from 1.")]
