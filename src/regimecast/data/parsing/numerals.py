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
PLAIN = rf"(?:[+-]?\d+(?:\.\d*)?{_EXPONENT})?"
MOST_CELLS_SAMPLED = 50_000  # to decide the decimal mark

_THOUSANDS_MARKS = {".": "[ ,]", ",": "[ .]"}  # by decimal mark
_AMBIGUOUS_NUMBER = r"[+-]?\d+[.,]\d{3}"
_DASHES = r"[\x{2212}\x{2013}]"
_APOSTROPHES = r"['\x{2019}]"
_ACCOUNTING_NEGATIVE = r"^\s*(?:\(\s*(.*\d)\s*\)|(.*\d)-|-\s+(.*))\s*$"  # (1.5), 1.5- or - 1.5


def is_missing(text: pd.Series) -> pd.Series:
    """Tell which cells are empty or say that there is no value."""
    return text.str.fullmatch(f"(?:{MISSING})")


def is_number(text: pd.Series) -> pd.Series:
    """Tell which cells are numbers under either decimal mark."""
    return _strip_decoration(text).str.fullmatch(f"(?:{NUMBER['.']}|{NUMBER[',']})")


def read_numbers(
    cells: pd.Series, decimal: str | None, neighbours: Iterable[pd.Series] = (), favours_point: bool = True
) -> pd.Series:
    """Return the cells as floats, with NaN where one holds no number.

    If neither `decimal` nor the cells tell the decimal mark, the `neighbours` in other columns may.
    """
    if cells.dtype.kind in "iuf":
        return cells.astype("float64")
    text = cells.astype("str").fillna("")
    is_plain = bool(text.str.fullmatch(PLAIN).all())
    if not is_plain:
        text = _strip_decoration(text)
    mark = decimal or _infer_decimal_mark(text, neighbours, favours_point)
    if is_plain and mark == ".":
        text = text.where(text != "")
    else:
        text = text.where(text.str.fullmatch(NUMBER[mark]))
        text = text.str.replace(_THOUSANDS_MARKS[mark], "", regex=True)
        text = text.str.replace(",", ".")
    numbers = pc.cast(pa.array(text), pa.float64())
    return pd.Series(np.asarray(numbers), index=cells.index)


def _strip_decoration(text: pd.Series) -> pd.Series:
    """Remove currencies and typography, which leaves digits, marks and a leading sign."""
    cells = pc.utf8_normalize(pa.array(text), "NFKC")
    cells = pc.replace_substring_regex(cells, DECORATION, "")
    cells = pc.replace_substring_regex(cells, _DASHES, "-")
    cells = pc.replace_substring_regex(cells, _APOSTROPHES, " ")
    cells = pc.replace_substring_regex(cells, _ACCOUNTING_NEGATIVE, r"-\1\2\3")
    return pd.Series(pc.utf8_trim_whitespace(cells), index=text.index, dtype="str")


def _infer_decimal_mark(text: pd.Series, neighbours: Iterable[pd.Series], favours_point: bool) -> str:
    own_mark = _evident_mark(text)
    if own_mark is not None:
        return own_mark
    ambiguous_cells = text[text.str.fullmatch(_AMBIGUOUS_NUMBER)]
    if ambiguous_cells.empty:
        return "."

    neighbours_marks = set()
    for cells in neighbours:
        mark = _evident_mark(_strip_decoration(cells))
        if mark is not None:
            neighbours_marks.add(mark)
    if len(neighbours_marks) == 1:
        return neighbours_marks.pop()

    has_comma = ambiguous_cells.str.contains(",", regex=False).any()
    # 987 beside 1,012 can only be a thousands mark: a series does not jump a thousandfold and back.
    crosses_a_thousand = text.str.fullmatch(r"[5-9]\d\d").any() and ambiguous_cells.str.match(r"1[.,]").any()
    if crosses_a_thousand:
        return "." if has_comma else ","
    if favours_point and not has_comma:
        return "."
    raise _ambiguous_mark_error(ambiguous_cells)


def _evident_mark(text: pd.Series) -> str | None:
    """Return the decimal mark under which more cells are numbers, or None if there is a tie."""
    stride = 1 + len(text) // MOST_CELLS_SAMPLED
    sample = text.iloc[::stride]
    count_with_point = sample.str.fullmatch(NUMBER["."]).sum()
    count_with_comma = sample.str.fullmatch(NUMBER[","]).sum()
    if count_with_point == count_with_comma:
        return None
    return "." if count_with_point > count_with_comma else ","


def _ambiguous_mark_error(ambiguous_cells: pd.Series) -> Ambiguous:
    example = ambiguous_cells.iloc[0]
    row = int(ambiguous_cells.index[0])
    digits = re.sub("[.,]", "", example)
    error = Ambiguous(
        f"{quoted(example)} in row {row} may be {digits} or a thousandth of that: "
        "use --decimal . or --decimal , to say which is the decimal mark",
        "decimal",
    )
    error.choices = (".", ",")
    error.row = row
    return error
