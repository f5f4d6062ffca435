"""Finding the close among a table's columns, by name or else by shape."""

from typing import Any

import numpy as np

from regimecast.data.parsing import names
from regimecast.data.parsing.dates.reading import read_dates
from regimecast.data.parsing.numerals import read_numbers
from regimecast.data.parsing.tables import Column, list_columns
from regimecast.data.series.reading import ReadOptions
from regimecast.errors import InputError

_CALENDAR_NAMES = ("year", "quarter", "month", "day")
_YEAR_WITH_ANY_FRACTION = r"(1[789]|2[01])\d\d([.,]\d+)?"
_PROBED_BARS = 1000
_FEWEST_BARS = 10


class SeveralColumns(InputError):
    """A table in which more than one column could be the series."""

    def __init__(self, columns: list[Column]) -> None:
        self.names = [column.name for column in columns]
        super().__init__(
            f"several columns could be the series: choose one of {list_columns(columns)} with --column",
            option="column",
            choices=self.names,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # The columns are not kept, so the error crosses to another process as its base class.
        return InputError, self.args, vars(self)


def choose_value_column(
    columns: list[Column], dates: list[Column], options: ReadOptions, notes: list[str]
) -> Column:
    """Choose the column that holds the series, or raise `SeveralColumns` if that is open."""
    if len(columns) == 1:
        return columns[0]
    numeric = [column for column in columns if column.kind == "number"]
    prices = [column for column in numeric if not _is_bookkeeping(column)] or numeric
    named = [column for column in numeric if _name_rank(column)]
    if not named:
        # A close that holds no numbers is an error to report, not a reason to model the volume.
        named = [column for column in columns if _name_rank(column) > names.PRICE_RANK]
    candidates = _best_named(named, prices, notes) if named else prices
    if not candidates:
        among = f" among {list_columns(columns)}" if columns else ""
        raise InputError(f"no column holds numbers{among}")

    first = candidates[0]
    if all(column.cells.equals(first.cells) for column in candidates[1:]):
        if not named and len(numeric) > 1:
            notes.append(f"No column is named as a close, so {names.quoted(first.name)} was read.")
        return first

    close = _close_by_shape(candidates, dates[0], options) if dates else None
    if close is None:
        raise SeveralColumns(candidates)
    notes.append(f"Column {names.quoted(close.name)} was taken for the close of the bars, by its shape.")
    return close


def _name_rank(column: Column) -> int:
    return names.closeness(column.headers[0]) if column.headers else 0


def _best_named(named: list[Column], prices: list[Column], notes: list[str]) -> list[Column]:
    """Return the best-named columns, with those of other instruments: "SPX Close" does not outrank "VIX"."""
    best = max(named, key=_name_rank)
    if len(named) > 1:
        most_filled = max(column.filled.size for column in named)
        if best.filled.size < most_filled / 2:
            notes.append(f"Column {names.quoted(best.name)} was passed over, as it is mostly empty.")
            others = [column for column in named if column is not best]
            return _best_named(others, prices, notes)
    instrument = names.instrument_words(best.headers[0])
    candidates = {column for column in named if _name_rank(column) == _name_rank(best)}
    candidates |= {column for column in prices if _is_price_of_another(column, instrument)}
    return sorted(candidates, key=lambda column: column.position)


def _is_price_of_another(column: Column, instrument: set[str]) -> bool:
    """Tell whether the column could be the close of some other instrument."""
    if not instrument or not column.headers:
        return False
    own_instrument = names.instrument_words(column.headers[0])
    if not own_instrument or own_instrument == instrument:
        return False
    return not names.NOT_THE_CLOSE.search(names.plain(column.name))


def _is_bookkeeping(column: Column) -> bool:
    """Tell whether a column of numbers holds volumes, codes, row numbers or parts of the date."""
    name = names.plain(column.name)
    holds_years = column.probe.str.fullmatch(_YEAR_WITH_ANY_FRACTION).all()
    if holds_years and (names.is_date_name(name) or "fraction" in name):
        return True
    return bool(names.BOOKKEEPING.search(name)) or name in _CALENDAR_NAMES or column.counts_rows


def _close_by_shape(columns: list[Column], date: Column, options: ReadOptions) -> Column | None:
    """Find the close among four prices, if they are the open, high, low and close in some order.

    The high and the low enclose the other two, and each open is near the close before it.
    """
    if len(columns) < 4:
        return None
    try:
        times = read_dates(date.cells.iloc[:_PROBED_BARS], options.date_order, notes=[])
        prices = [read_numbers(column.cells.iloc[:_PROBED_BARS], options.decimal) for column in columns[:4]]
    except InputError:
        return None
    oldest_first = times.to_numpy().argsort(kind="stable")
    bars = np.column_stack(prices)[oldest_first]
    bars = bars[np.isfinite(bars).all(axis=1)]
    if len(bars) < _FEWEST_BARS:
        return None

    low, lower_middle, upper_middle, high = bars.mean(axis=0).argsort()
    middle_prices = bars[:, [lower_middle, upper_middle]]
    is_enclosed = (bars[:, [low]] <= middle_prices) & (middle_prices <= bars[:, [high]])
    if is_enclosed.mean() < 0.98:
        return None
    for opening, closing in ((lower_middle, upper_middle), (upper_middle, lower_middle)):
        close_to_next_open = np.abs(bars[1:, opening] - bars[:-1, closing]).mean()
        open_to_next_close = np.abs(bars[1:, closing] - bars[:-1, opening]).mean()
        if close_to_next_open < 0.7 * open_to_next_close:
            return columns[closing]
    return None
