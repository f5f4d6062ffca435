"""What a table's other columns say about the jumps of its close: that one is a split, or that it is real."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from regimecast.data.parsing import names, numerals
from regimecast.data.parsing.tables import Column, Table
from regimecast.data.screening.jumps import log_ratios, usual_sds
from regimecast.data.screening.reasons import NO_SPLIT, SPLIT, TRADED
from regimecast.data.screening.splits import EXACT_MATCH, distance_from_a_split
from regimecast.data.series.cadences import SATURDAY
from regimecast.errors import InputError

_SPLIT = re.compile(r"split|\bfacpr\b|desdobramento|分割")
_CUMULATIVE_FACTOR = re.compile(r"\bcfacpr\b|\b(adj\w*|cum\w*) ?factor\b|复权因子")
_CHANGE = re.compile(r"change|\b(chg|pct|var\w*|veranderung|zmiana)\b|涨跌|漲跌|前日比|등락|대비")
_RETURN = re.compile(r"\b(retx?|dlyret|returns?|pct change)\b")
_PREVIOUS_CLOSE = re.compile(r"\b(prev\w*|prior|pre ?close|yesterday|vortag)\b|昨收|前收|前日終値")
_VOLUME = re.compile(r"\b(vol|volume|volumen|wolumen|volumi|umsatz|объем)\b|成交量|出来高|거래량")
_HIGH = re.compile(r"\b(high|hoch|maximo|massimo|haut|najwyzszy|максимум)\b|最高|高値|고가")
_LOW = re.compile(r"\b(low|tief|minimo|bas|najnizszy|минимум)\b|最低|安値|저가")
_MULTIPLES = {"K": 1e3, "M": 1e6, "B": 1e9}

_SMALLEST_SPLIT, _SMALLEST_JUMP = np.log(1.08), np.log(1.25)
_HEAVY_VOLUME, _HEAVY_TURNOVER, _WIDE_RANGE = 5.0, 3.0, 2.5  # in medians of the days before
_DAYS_BEFORE = 20
_LEAST_RANGE = 0.1  # as a share of the jump that it is to explain
_SHORTEST_FLAT_SPELL = 4


def find_evidence(
    table: Table, close: Column, prices: pd.Series, rows: pd.Index, decimal: str | None
) -> pd.DataFrame | None:
    """The `verdict` on each jump that the table has one for, and the `ratio` of a split if it is known.

    `rows` are the table's row numbers of `prices`.
    """
    if not close.headers or not names.closeness(close.headers[0]) or len(table.columns) < 3:
        return None
    moves = log_ratios(prices)
    is_flat = moves.abs().rolling(_SHORTEST_FLAT_SPELL).max() == 0
    if not (is_flat.any() or (moves.abs() >= _SMALLEST_SPLIT).any()):
        return None
    bars = _Bars(table, close, prices, moves, rows, decimal)
    is_jump = moves.abs() >= _SMALLEST_JUMP
    verdicts = pd.Series(None, prices.index, dtype="str")
    ratios = pd.Series(np.nan, prices.index)
    if not names.ADJUSTED.search(names.plain(close.headers[0])):
        # The surest proof comes last, so it overrules the others.
        for log_split_ratios in (*bars.by_vendors_change(), *bars.by_split_column(), *bars.by_adjustment()):
            is_split = log_split_ratios.abs() >= _SMALLEST_SPLIT
            verdicts[is_jump & (log_split_ratios.abs() < _SMALLEST_SPLIT)] = NO_SPLIT
            verdicts[is_split] = SPLIT
            ratios[is_split] = np.exp(log_split_ratios.replace(np.inf, np.nan))
    if is_jump.any():
        verdicts[is_jump & (verdicts != SPLIT) & bars.is_heavily_traded()] = TRADED
    if is_flat.any():
        verdicts[is_flat & bars.has_fresh_volume()] = TRADED
    found = pd.DataFrame({"verdict": verdicts, "ratio": ratios.where(verdicts == SPLIT)})
    return found.dropna(subset="verdict") if verdicts.notna().any() else None


@dataclass(frozen=True, eq=False)
class _Bars:
    """The columns beside a close. Each `by_` method yields log split ratios by date.

    Those are zero where there was no split, infinite for one of unknown size, and NaN where it cannot say.
    """

    table: Table
    close: Column
    prices: pd.Series
    moves: pd.Series  # log ratios of the prices
    rows: pd.Index
    decimal: str | None

    def by_adjustment(self) -> Iterator[pd.Series]:
        """An adjusted close beside the raw one, or the running factor between them, moves at a split."""
        for column in self._beside():
            name = names.plain(column.headers[0])
            if _CUMULATIVE_FACTOR.search(name):
                yield self._against_the_move(log_ratios(self._numbers(column)))
            elif names.closeness(name) and names.ADJUSTED.search(name):
                yield self._against(log_ratios(self._numbers(column)))

    def by_vendors_change(self) -> Iterator[pd.Series]:
        """A vendor's change, or previous close, allows for a split. Its unit is the one that fits."""
        for column in self._beside():
            name = names.plain(column.headers[0])
            is_change = _CHANGE.search(name) or "%" in column.headers[0]
            if not (is_change or _RETURN.search(name) or _PREVIOUS_CLOSE.search(name)):
                continue
            given = self._numbers(column)
            percent, fraction = 1 + given / 100, 1 + given
            for growth in (percent, fraction, self.prices / (self.prices - given), self.prices / given):
                found = self._against(np.log(growth.where((growth > 0) & np.isfinite(growth))))
                # Across rows that the file lacks, a real move would pass for a split.
                found = found.where(self._is_adjacent() | (distance_from_a_split(found) < EXACT_MATCH))
                # Users work returns out from these very closes, so agreement proves nothing.
                yield found.where(found.abs() >= _SMALLEST_SPLIT) if _RETURN.search(name) else found

    def by_split_column(self) -> Iterator[pd.Series]:
        """Yahoo lists splits beside closes that allow for them, so the close must have jumped too."""
        for column in self._named(_SPLIT):
            stated = self._stated_ratios(column)
            is_marked = stated > 0
            if (stated[is_marked] == 1).all() and is_marked.mean() < 0.1:  # a flag, with no ratio
                yield pd.Series(np.inf, stated.index).where(is_marked & (self.moves.abs() >= _SMALLEST_JUMP))
                continue
            if names.plain(column.headers[0]) == "facpr":  # CRSP gives the new shares for each old one
                stated = stated + 1
            found = self._against_the_move(np.log(stated.where(stated > 0)).fillna(0))
            is_clear = self.moves.abs() > 4 * usual_sds(self.moves)
            if (is_clear & (found.abs() >= _SMALLEST_SPLIT)).any():
                yield found.where(found != 0)  # blanks may mean that the vendor does not know

    def is_heavily_traded(self) -> pd.Series:
        """Heavy volume or a wide range shows a real move. A split alone multiplies the shares traded."""
        found = pd.Series(False, self.prices.index)
        for column in self._named(_VOLUME)[:1]:
            volume = _in_recent_medians(self._volumes(column))
            found |= (volume >= _HEAVY_VOLUME) & (volume * np.exp(self.moves) >= _HEAVY_TURNOVER)
        for high, low in zip(self._named(_HIGH)[:1], self._named(_LOW)[:1], strict=False):
            highs, lows = self._numbers(high), self._numbers(low)
            widths = np.log((highs / lows).where((lows > 0) & (highs > lows)))
            found |= (_in_recent_medians(widths) >= _WIDE_RANGE) & (widths >= _LEAST_RANGE * self.moves.abs())
            # A close that left its own bar behind is a bad print, however busy the day.
            outside = np.log((self.prices / self.prices.clip(lows, highs)).where(lambda ratio: ratio > 0))
            found &= ~(outside.diff().abs() > self.moves.abs() / 2)
        return found

    def has_fresh_volume(self) -> pd.Series:
        """A dead feed repeats its volume, or has none. A share under a takeover bid goes on trading."""
        for column in self._named(_VOLUME):
            volumes = self._volumes(column)
            return (volumes > 0) & (volumes != volumes.shift())
        return pd.Series(False, self.prices.index)

    def _against(self, true_moves: pd.Series) -> pd.Series:
        """How far `true_moves` exceed the close's, provided that they agree on nine rows in ten."""
        gaps = true_moves - self.moves
        usable = gaps[self.moves != 0].dropna().abs()
        agrees = len(usable) >= 10 and (usable <= self.moves.abs()[usable.index].median() / 4).mean() >= 0.9
        return gaps if agrees else gaps * np.nan

    def _against_the_move(self, stated: pd.Series) -> pd.Series:
        """Vendors quote a ratio either way up. It counts only where it explains most of the move."""
        signed = -np.sign(self.moves) * stated.abs()
        return signed.where((stated == 0) | ((self.moves + signed).abs() < signed.abs() / 2))

    def _is_adjacent(self) -> np.ndarray:
        """Whether each row follows the one before with no trading day between them."""
        index = self.prices.index
        if not isinstance(index, pd.DatetimeIndex):
            return np.diff(index, prepend=0) == 1
        days = index.to_numpy().astype("M8[D]")
        trades_every_day = (index.day_of_week >= SATURDAY).mean() > 0.2
        gaps = np.r_[0, np.busday_count(days[:-1], days[1:], "1111111" if trades_every_day else "1111100")]
        return gaps <= max(1, 1.2 * np.median(gaps))

    def _beside(self) -> list[Column]:
        """The other columns that are of the same instrument."""
        subject = names.subject(self.close.headers[0])
        tickers = {c.headers[1:] for c in self.table.columns if c.headers[:1] == self.close.headers[:1]}
        return [
            column
            for column in self.table.columns
            if column.headers
            and column.position != self.close.position
            and (len(tickers) == 1 or column.headers[1:] == self.close.headers[1:])
            and subject <= set(names.plain(column.headers[0]).split())
        ]

    def _named(self, pattern: re.Pattern[str]) -> list[Column]:
        return [column for column in self._beside() if pattern.search(names.plain(column.headers[0]))]

    def _numbers(self, column: Column, cells: pd.Series | None = None) -> pd.Series:
        """By date. A column that cannot be read is no evidence, and no reason to refuse the close."""
        cells = column.cells[self.rows] if cells is None else cells
        with suppress(InputError):
            numbers = numerals.read_numbers(cells, self.decimal, [self.close.probe], self.table.favours_point)
            return numbers.set_axis(self.prices.index)
        return self.prices * np.nan

    def _volumes(self, column: Column) -> pd.Series:
        """They may be abbreviated, as in 9.87K."""
        cells = column.cells[self.rows]
        if cells.dtype.kind in "iuf":
            return self._numbers(column)
        text = cells.astype("str")
        multiples = text.str[-1].map(_MULTIPLES).fillna(1).to_numpy(float)
        return multiples * self._numbers(column, text.str.rstrip("".join(_MULTIPLES)))

    def _stated_ratios(self, column: Column) -> pd.Series:
        """They may be written as 2, 2:1 or 2 for 1, or only flagged as true."""
        text = column.cells[self.rows].astype("str").str.replace(r"(?i)^(true|yes|y|x)$", "1", regex=True)
        parts = text.str.extract(r"^([\d.,]+)\s*(?::|/|-?for-?)\s*([\d.,]+)")
        quotients = self._numbers(column, parts[0]) / self._numbers(column, parts[1])
        return quotients.fillna(self._numbers(column, text))


def _in_recent_medians(values: pd.Series) -> pd.Series:
    usual = values.where(values > 0).rolling(_DAYS_BEFORE, min_periods=5).median().shift()
    return values / usual
