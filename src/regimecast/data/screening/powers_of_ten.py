"""Slipped decimal points and changes of units. A jump by a power of ten is proof only once it is undone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from regimecast.data.screening import reasons
from regimecast.data.screening.jumps import SHORT_WINDOW, recent_sds, sizes_in_sds

_LOG_TEN = np.log(10)
_FEWEST_SDS = 15  # In a wilder series, an ordinary move may be near a power of ten by accident.
_ROWS_OF_ONE_SIGN = 250
_MOST_EPISODES = 6  # One more is allowed for each 1,000 rows.


class _Jump(NamedTuple):
    """A move by about a power of ten."""

    row: int
    exponent: int
    is_almost_exact: bool
    is_shown_real: bool  # by the day's trading, or by the user
    is_followed_by_turmoil: bool  # A change of units is not.


class PowersOfTen(NamedTuple):
    """The findings on jumps by powers of ten, by row."""

    reasons: dict[int, str]
    ratios: dict[int, float]  # the old price over the new, at each change of a price's units


def find_powers_of_ten(
    moves: pd.Series, is_shown_real: np.ndarray, is_price: bool, may_have_splits: bool, known: int
) -> PowersOfTen:
    """Screen `moves`, which are log ratios. A row after the first `known` is judged as when it was newest."""
    jumps = _find_jumps(moves, is_shown_real)
    judge = _Judge(jumps, is_price, may_have_splits)
    found = judge.reasons_among_first(known)
    for jump in jumps:
        row = jump.row
        if row >= known:
            reason_when_newest = judge.reasons_among_first(row + 1).get(row)
            if reason_when_newest:
                found[row] = reason_when_newest
        # The move of a value that waited is counted on the next row, so any doubt goes there too.
        has_waited = row >= known - 1 and found.get(row) == reasons.UNCONFIRMED
        if has_waited and row + 1 < len(moves):
            reason_a_row_later = judge.reasons_among_first(row + 2).get(row)
            if reason_a_row_later in reasons.DOUBTS:
                found[row + 1] = reason_a_row_later
    changes_of_units = [jump for jump in jumps if found.get(jump.row) == reasons.CHANGE_OF_UNITS]
    ratios = {jump.row: 10.0**-jump.exponent for jump in changes_of_units}
    return PowersOfTen(found, ratios)


def _find_jumps(moves: pd.Series, is_shown_real: np.ndarray) -> list[_Jump]:
    if not (moves.abs() > 0.8 * _LOG_TEN).any():
        return []
    exponents = (moves / _LOG_TEN).round()
    errors = (moves - exponents * _LOG_TEN).abs()
    sds = recent_sds(moves)
    is_near_a_power = (exponents != 0) & (errors <= (5 * sds).clip(0.05, 0.35))
    is_jump = is_near_a_power & _has_kept_its_sign(moves) & (sizes_in_sds(moves) >= _FEWEST_SDS)
    # An error comes without warning, whereas a real event may have begun on the step before.
    had_begun = moves.shift() * np.sign(moves) > 4 * sds
    is_almost_exact = (errors <= (3 * sds).clip(0.05, 0.25)) & ~had_begun
    is_followed_by_turmoil = moves.shift(-1).abs() > 8 * sds
    return [
        _Jump(
            row=row,
            exponent=int(exponents.iloc[row]),
            is_almost_exact=bool(is_almost_exact.iloc[row]),
            is_shown_real=bool(is_shown_real[row]),
            is_followed_by_turmoil=bool(is_followed_by_turmoil.iloc[row]),
        )
        for row in np.flatnonzero(is_jump).tolist()
    ]


def _has_kept_its_sign(moves: pd.Series) -> pd.Series:
    """Mark the rows before which the series has long kept clear of zero, where any ratio may turn up."""
    meets_zero = moves.iloc[1:].isna()
    recent_meetings = meets_zero.rolling(_ROWS_OF_ONE_SIGN, min_periods=1).sum()
    return recent_meetings.reindex(moves.index) == 0


@dataclass(frozen=True)
class _Judge:
    """The rules that say what a series' jumps by powers of ten are."""

    jumps: list[_Jump]
    is_price: bool
    may_have_splits: bool

    def reasons_among_first(self, count: int) -> dict[int, str]:
        """Return the reasons by row, going by the first `count` rows alone."""
        found: dict[int, str] = {}
        # The earliest jump is at the top of this stack.
        waiting = [jump for jump in reversed(self.jumps) if jump.row < count]
        episodes = 0
        while waiting:
            jump = waiting.pop()
            if waiting and self._is_undone_by(jump, waiting[-1]):
                undoing = waiting.pop()
                found |= self._reasons_if_undone(jump, undoing)
                if undoing.row > jump.row + 1:
                    episodes += 1
            elif not jump.is_shown_real:
                found |= self._reasons_if_lasting(jump, count)
            # So many episodes mean that the series' own levels lie that far apart.
            if not self.is_price and episodes > _MOST_EPISODES + count / 1000:
                return {}
        return found

    def _is_undone_by(self, jump: _Jump, later: _Jump) -> bool:
        if later.exponent != -jump.exponent:
            return False
        rows_apart = later.row - jump.row
        if rows_apart == 1 or not self.is_price:
            return True
        if jump.is_shown_real or later.is_shown_real:
            return False
        if abs(jump.exponent) > 1:
            return True
        # A share that falls by nine tenths may well have a reverse split of one for ten some months later.
        may_be_a_split = self.may_have_splits and rows_apart > reasons.LONGEST_UNASKED
        return jump.is_almost_exact and later.is_almost_exact and not may_be_a_split

    def _reasons_if_undone(self, jump: _Jump, undoing: _Jump) -> dict[int, str]:
        rows = range(jump.row, undoing.row)
        if len(rows) == 1:
            return {jump.row: reasons.BAD_PRINT}
        if jump.is_shown_real:
            return {}
        # The returns in between are the same in any units, so a price loses only the two jumps.
        if self.is_price:
            return dict.fromkeys((jump.row, undoing.row), reasons.CHANGE_OF_UNITS)
        if len(rows) <= reasons.LONGEST_UNASKED:
            return dict.fromkeys(rows, reasons.OTHER_UNITS)
        return dict.fromkeys(rows, reasons.POSSIBLE_OTHER_UNITS)

    def _reasons_if_lasting(self, jump: _Jump, count: int) -> dict[int, str]:
        is_newest = jump.row == count - 1
        if is_newest and jump.is_almost_exact:
            return {jump.row: reasons.UNCONFIRMED}
        if not is_newest and jump.is_followed_by_turmoil:
            return {}
        rows_before = range(jump.row)
        rows_after = range(jump.row, count)
        # A level can rise tenfold for real, as jobless claims did, but hardly a hundredfold.
        if not self.is_price and abs(jump.exponent) > 1 and len(rows_after) > SHORT_WINDOW:
            shorter_side = min(rows_after, rows_before, key=len)
            return dict.fromkeys(shorter_side, reasons.POSSIBLE_OTHER_UNITS)
        return {jump.row: reasons.POSSIBLE_CHANGE_OF_UNITS}
