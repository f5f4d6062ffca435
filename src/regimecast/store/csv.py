"""Tables as CSV that spreadsheets open safely."""

import pandas as pd

from regimecast.data import cadence

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def _as_text(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell


def safe_csv(table: pd.DataFrame, index: bool) -> bytes:
    table = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map({cell: _as_text(cell) for cell in table[name].dropna().unique()})
    return table.rename(columns=_as_text).to_csv(index=index, lineterminator="\n").encode()


def to_csv(table: pd.DataFrame) -> bytes:
    """A table by date. Only `value` is written in full; the other numbers are rounded to ten places."""
    table = table.round({name: 10 for name in table if not name.startswith("value")})  # type: ignore[attr-defined]
    dates, levels = table.index.get_level_values(-1), list(table.index.names)
    table = table.reset_index().assign(
        **{str(levels[-1]): cadence(dates.unique().sort_values()).labels(dates)}
    )
    return safe_csv(table, index=False)
