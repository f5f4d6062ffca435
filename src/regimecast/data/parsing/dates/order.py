"""Reading a column of days under the one order of day, month and year that fits them all."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from regimecast.data.parsing.dates import days
from regimecast.data.parsing.names import quoted
from regimecast.data.series.cadences import DAY
from regimecast.data.series.reading import Ambiguous
from regimecast.errors import InputError

_OPPOSITE_ORDER = {"dmy": "mdy", "mdy": "dmy"}
_LONGEST_GAP = 20  # in median steps, between days that run evenly


class AmbiguousDateOrder(Ambiguous):
    """Dates that read in more than one order of day, month and year."""

    problem: str  # the cause without the advice, for callers that have no such option


def read_days(text: pd.Series, order: str | None, notes: list[str]) -> pd.Series:
    """Return the Unix seconds of each day's midnight, or NaN where a cell names no day."""
    by_order = {candidate: _read_in_order(text, candidate) for candidate in days.ORDERS}
    chosen = order or _infer_order(text, by_order, notes)
    seconds = by_order[chosen]
    if chosen in _OPPOSITE_ORDER:
        opposite = by_order[_OPPOSITE_ORDER[chosen]]
        contrary_cells = text[seconds.isna() & opposite.notna()]
        if contrary_cells.size:
            raise _contrary_order_error(contrary_cells, chosen, was_given=bool(order))

    readable = text[seconds.notna()]
    if readable.size and days.lacks_day_or_year(readable.iloc[0]):
        example = quoted(readable.iloc[0])
        if not _runs_evenly(seconds) or seconds.diff().abs().median() > 100 * DAY:
            raise InputError(f"dates such as {example} have no year: save them with one")
        notes.append(f"Dates such as {example} were read as a month and a year.")
    return seconds


def parse_distinct(text: pd.Series, parse: Callable[[str], float | None]) -> pd.Series:
    """Parse every cell to a float, calling `parse` once for each distinct text. None becomes NaN."""
    codes, distinct = text.factorize()
    parsed = np.array([parse(str(cell)) for cell in distinct.tolist()], dtype=np.float64)
    return pd.Series(parsed[codes], text.index)


def _read_in_order(text: pd.Series, order: str) -> pd.Series:
    def unix_seconds(cell: str) -> float | None:
        day = days.parse_day(cell, order)
        if day is None:
            return None
        return (day.toordinal() - days.UNIX_ORDINAL) * DAY

    return parse_distinct(text, unix_seconds)


def _infer_order(text: pd.Series, by_order: dict[str, pd.Series], notes: list[str]) -> str:
    """Choose the order that reads the most cells. Break a tie by which order's days run evenly."""
    most_read = max(seconds.count() for seconds in by_order.values())
    candidates: list[str] = []
    for order, seconds in by_order.items():
        if seconds.count() < most_read:
            continue
        repeats_a_candidate = any(seconds.equals(by_order[other]) for other in candidates)
        if not repeats_a_candidate:
            candidates.append(order)
    if len(candidates) == 1:
        return candidates[0]

    even_orders = [order for order in candidates if _runs_evenly(by_order[order])]
    if len(even_orders) == 1:
        notes.append(f"The dates were read as {even_orders[0]}, the only order in which they run evenly.")
        return even_orders[0]

    candidates = even_orders or candidates
    first = by_order[candidates[0]].fillna(0)
    second = by_order[candidates[1]].fillna(0)
    raise _ambiguous_order_error(text[first != second], candidates)


def _runs_evenly(seconds: pd.Series) -> bool:
    """Tell whether the days run one way, with no gap far longer than their usual step."""
    steps = np.diff(seconds.dropna().unique())
    if not steps.size:
        return True
    is_monotonic = (steps > 0).all() or (steps < 0).all()
    gaps = np.abs(steps)
    return bool(is_monotonic and gaps.max() <= _LONGEST_GAP * np.median(gaps))


def _ambiguous_order_error(ambiguous_cells: pd.Series, orders: list[str]) -> AmbiguousDateOrder:
    row = int(ambiguous_cells.index[0])
    problem = f"the dates read more than one way, such as {quoted(ambiguous_cells.iloc[0])} in row {row}"
    error = AmbiguousDateOrder(f"{problem}: use --date-order {' or '.join(orders)}", "date_order")
    error.problem = problem
    error.choices = tuple(orders)
    error.row = row
    return error


def _contrary_order_error(contrary_cells: pd.Series, order: str, was_given: bool) -> InputError:
    row = contrary_cells.index[0]
    example = f"row {row} has {quoted(contrary_cells.iloc[0])}"
    if was_given:
        return InputError(f"{example}, which --date-order {order} does not fit", option="date_order", row=row)
    return InputError(f"the dates mix day-first and month-first: most are {order}, but {example}", row=row)
