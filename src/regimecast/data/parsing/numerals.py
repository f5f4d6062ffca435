"""Reading a column of numbers. The decimal mark is decided from all of them."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from regimecast.data.parsing.names import quoted
from regimecast.data.series.reading import Ambiguous

MISSING = (
    r"(?i)[-.?*\x{2013}\x{2014}]*|n\.?/?[ad]\.?|nan|nat|null|none|nil|missing|<na>|\\n|#n/a.*|#[\w/]+[!?]|#+"
)
_CODES = "USD|EUR|GBP|GBp|GBX|JPY|CHF|CAD|AUD|NZD|CNY|HKD|SGD|INR|KRW|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|TRY|RUB"
DECORATION = rf"[A-Z]{{0,2}}\p{{Sc}}|{_CODES}|zł|Kč|kr\.?|Rs\.?|円|元|원|%|\p{{Cf}}"
_EXPONENT = r"(?:[eE][+-]?\d+)?"
_LEAD = r"[1-9]\d{0,2}"
NUMBER = {
    ".": rf"[+-]?(?:(?:\d+|{_LEAD}(?:(?:,\d\d)*(?:,\d{{3}})+|(?: \d{{3}})+))(?:\.\d*)?|\.\d+){_EXPONENT}",
    ",": rf"[+-]?(?:(?:\d+|{_LEAD}(?:(?:\.\d{{3}})+|(?: \d{{3}})+))(?:,\d*)?|,\d+){_EXPONENT}",
}
MOST_CELLS_ASKED = 50_000  # about the decimal mark, spread over the column
PLAIN = rf"(?:[+-]?\d+(?:\.\d*)?{_EXPONENT})?"


def is_missing(text: pd.Series) -> pd.Series:
    return text.str.fullmatch(f"(?:{MISSING})")


def is_number(text: pd.Series) -> pd.Series:
    return _bare(text).str.fullmatch(f"(?:{NUMBER['.']}|{NUMBER[',']})")


def read_numbers(
    cells: pd.Series, decimal: str | None, neighbours: Iterable[pd.Series] = (), favours_point: bool = True
) -> pd.Series:
    """Floats; NaN where a cell holds none. `neighbours` are asked if the column does not show its mark."""
    if cells.dtype.kind in "iuf":
        return cells.astype("float64")
    cells = cells.astype("str").fillna("")
    is_plain = bool(cells.str.fullmatch(PLAIN).all())
    text = cells if is_plain else _bare(cells)
    mark = decimal or _decimal_mark(text, neighbours, favours_point)
    if is_plain and mark == ".":
        text = text.where(text != "")
    else:
        text = text.where(text.str.fullmatch(NUMBER[mark]))
        text = text.str.replace(f"[ {'.' if mark == ',' else ','}]", "", regex=True).str.replace(",", ".")
    return pd.Series(np.asarray(pc.cast(pa.array(text), pa.float64())), index=cells.index)


def _bare(text: pd.Series) -> pd.Series:
    """Digits, marks and a leading sign, without currency or typography."""
    cells = pc.utf8_normalize(pa.array(text), "NFKC")
    for pattern, replacement in (
        (DECORATION, ""),
        (r"[\x{2212}\x{2013}]", "-"),
        (r"['\x{2019}]", " "),
        (r"^\s*(?:\(\s*(.*\d)\s*\)|(.*\d)-|-\s+(.*))\s*$", r"-\1\2\3"),
    ):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return pd.Series(pc.utf8_trim_whitespace(cells), index=text.index, dtype="str")


def _decimal_mark(text: pd.Series, neighbours: Iterable[pd.Series], favours_point: bool) -> str:
    if mark := _shown_mark(text):
        return mark
    open_cells = text[text.str.fullmatch(r"[+-]?\d+[.,]\d{3}")]
    if open_cells.empty:
        return "."
    shown = {_shown_mark(_bare(cells)) for cells in neighbours} - {None}
    if len(shown) == 1:
        return str(shown.pop())
    has_comma = open_cells.str.contains(",", regex=False).any()
    # 987 beside 1,012 can only be a thousands mark: a series does not jump a thousandfold and back.
    if text.str.fullmatch(r"[5-9]\d\d").any() and open_cells.str.match(r"1[.,]").any():
        return "." if has_comma else ","
    if favours_point and not has_comma:
        return "."
    example = open_cells.iloc[0]
    raise Ambiguous(
        f"{quoted(example)} in row {open_cells.index[0]} may be {re.sub('[.,]', '', example)} or a "
        "thousandth of that: use --decimal . or --decimal , to say which is the decimal mark",
        "decimal",
    )


def _shown_mark(text: pd.Series) -> str | None:
    """The mark under which more cells are numbers."""
    text = text.iloc[:: 1 + len(text) // MOST_CELLS_ASKED]
    lead = int(text.str.fullmatch(NUMBER["."]).sum()) - int(text.str.fullmatch(NUMBER[","]).sum())
    return None if lead == 0 else "." if lead > 0 else ","
