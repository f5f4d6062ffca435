"""Finding the close among a table's columns, by name or else by shape."""

import numpy as np

from regimecast.data.parsing import names
from regimecast.data.parsing.dates import read_dates
from regimecast.data.parsing.numerals import read_numbers
from regimecast.data.parsing.tables import Column, listing
from regimecast.data.series.reading import ReadOptions
from regimecast.errors import InputError

_CALENDAR = ("year", "quarter", "month", "day")


class SeveralColumns(InputError):
    def __init__(self, columns: list[Column]) -> None:
        super().__init__(
            f"several columns could be the series: choose one of {listing(columns)} with --column"
        )
        self.names = [column.name for column in columns]

    def __reduce__(self) -> tuple[type, tuple[str, ...]]:
        return InputError, self.args


def value_column(
    columns: list[Column], dates: list[Column], options: ReadOptions, notes: list[str]
) -> Column:
    if len(columns) == 1:
        return columns[0]
    numeric = [column for column in columns if column.kind == "number"]
    prices = [column for column in numeric if not _is_bookkeeping(column)] or numeric
    # A close that holds no numbers is an error to report, not a reason to model the volume.
    named = [column for column in numeric if _rank(column)] or [c for c in columns if _rank(c) > 1]
    candidates = _best_named(named, prices, notes) if named else prices
    if not candidates:
        raise InputError(f"no column holds numbers{f' among {listing(columns)}' if columns else ''}")
    if all(column.cells.equals(candidates[0].cells) for column in candidates[1:]):
        if not named and len(numeric) > 1:
            notes.append(f"No column is named as a close, so {names.quoted(candidates[0].name)} was read.")
        return candidates[0]
    if dates and (close := _close_of_bars(candidates, dates[0], options)):
        notes.append(f"Column {names.quoted(close.name)} was taken for the close of the bars, by its shape.")
        return close
    raise SeveralColumns(candidates)


def _rank(column: Column) -> int:
    return names.closeness(column.headers[0]) if column.headers else 0


def _best_named(named: list[Column], prices: list[Column], notes: list[str]) -> list[Column]:
    """The best-named columns, with any that hold another instrument: "SPX Close" does not outrank "VIX"."""
    best = max(named, key=_rank)
    if len(named) > 1:
        fullest = max(column.filled.size for column in named)
        if best.filled.size < fullest / 2:
            notes.append(f"Column {names.quoted(best.name)} was passed over, as it is mostly empty.")
            return _best_named([column for column in named if column is not best], prices, notes)
    subject = names.subject(best.headers[0])

    def is_rival(column: Column) -> bool:
        own = names.subject(column.headers[0]) if column.headers else set()
        return bool(subject and own and own != subject) and not names.NOT_THE_CLOSE.search(
            names.plain(column.name)
        )

    equals = [column for column in named if _rank(column) == _rank(best)]
    return sorted({*equals, *filter(is_rival, prices)}, key=lambda column: column.position)


def _is_bookkeeping(column: Column) -> bool:
    words = names.plain(column.name)
    is_year = column.probe.str.fullmatch(r"(1[789]|2[01])\d\d([.,]\d+)?").all()
    if is_year and (names.is_date_name(words) or "fraction" in words):  # a second way to date the rows
        return True
    return bool(names.BOOKKEEPING.search(words)) or words in _CALENDAR or column.counts_rows


def _close_of_bars(columns: list[Column], date: Column, options: ReadOptions) -> Column | None:
    """Among four prices, the high and low enclose the others, and each open is near the close before it."""
    if len(columns) < 4:
        return None
    try:
        moments = read_dates(date.cells.iloc[:1000], options.date_order, [])
        prices = [read_numbers(column.cells.iloc[:1000], options.decimal) for column in columns[:4]]
    except InputError:
        return None
    bars = np.column_stack(prices)[moments.to_numpy().argsort(kind="stable")]
    bars = bars[np.isfinite(bars).all(axis=1)]
    if len(bars) < 10:
        return None
    low, one, other, high = bars.mean(axis=0).argsort()
    inner = bars[:, [one, other]]
    if ((bars[:, [low]] <= inner) & (inner <= bars[:, [high]])).mean() < 0.98:
        return None
    for opening, closing in ((one, other), (other, one)):
        overnight = np.abs(bars[1:, opening] - bars[:-1, closing]).mean()
        if overnight < 0.7 * np.abs(bars[1:, closing] - bars[:-1, opening]).mean():
            return columns[closing]
    return None
