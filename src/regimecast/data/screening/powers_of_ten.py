"""Slipped decimal points and changes of units. A jump by a power of ten is proof only once it is undone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from regimecast.data.screening import reasons
from regimecast.data.screening.jumps import SHORT_WINDOW, recent_sds, usual_sds

_TEN = np.log(10)
_FEWEST_SDS = 15  # in a wilder series, a move of any size may be near a power of ten by chance
_SAME_SIGN = 250  # rows
_MOST_EPISODES = 6  # and one more for each 1,000 rows


class _Jump(NamedTuple):
    row: int
    exponent: int
    is_almost_exact: bool
    is_shown_real: bool  # by the day's trading, or by the user
    is_followed_by_turmoil: bool  # which a change of units is not


class PowersOfTen(NamedTuple):
    """What was found, by row."""

    reasons: dict[int, str]
    ratios: dict[int, float]  # of a price's changes of units


def find_powers_of_ten(
    moves: pd.Series, is_shown_real: np.ndarray, is_price: bool, may_have_splits: bool, known: int
) -> PowersOfTen:
    """Screen `moves`, which are log ratios. A row after the first `known` is judged as when it was newest."""
    judge = _Judge(_jumps(moves, is_shown_real), is_price, may_have_splits)
    found = judge.among_first(known)
    for row in (jump.row for jump in judge.jumps if jump.row >= known - 1):
        if row >= known and (reason := judge.among_first(row + 1).get(row)):
            found[row] = reason
        # The move of a value that waited is counted on the next row, so any doubt goes there too.
        has_waited = found.get(row) == reasons.UNCONFIRMED and row + 1 < len(moves)
        if has_waited and (reason := judge.among_first(row + 2).get(row)) in reasons.DOUBTS:
            found[row + 1] = reason
    ratios = {
        jump.row: 10.0**-jump.exponent
        for jump in judge.jumps
        if found.get(jump.row) == reasons.CHANGE_OF_UNITS
    }
    return PowersOfTen(found, ratios)


def _jumps(moves: pd.Series, is_shown_real: np.ndarray) -> list[_Jump]:
    if not (moves.abs() > 0.8 * _TEN).any():
        return []
    exponents = (moves / _TEN).round()
    errors = (moves - exponents * _TEN).abs()
    sds = recent_sds(moves)
    # Where a series comes near zero, any ratio may turn up.
    keeps_its_sign = moves.iloc[1:].isna().rolling(_SAME_SIGN, min_periods=1).sum().reindex(moves.index) == 0
    is_jump = (exponents != 0) & keeps_its_sign & (moves.abs() >= _FEWEST_SDS * usual_sds(moves))
    is_jump &= errors <= (5 * sds).clip(0.05, 0.35)
    # An error comes out of the blue, whereas an event may have begun on the step before.
    had_begun = moves.shift() * np.sign(moves) > 4 * sds
    is_almost_exact = (errors <= (3 * sds).clip(0.05, 0.25)) & ~had_begun
    facts = np.c_[is_almost_exact, is_shown_real, moves.shift(-1).abs() > 8 * sds]
    rows = np.flatnonzero(is_jump).tolist()
    return [_Jump(row, int(exponents.iloc[row]), *facts[row].tolist()) for row in rows]


@dataclass(frozen=True)
class _Judge:
    jumps: list[_Jump]
    is_price: bool
    may_have_splits: bool

    def among_first(self, count: int) -> dict[int, str]:
        """The reasons that the first `count` rows give."""
        found: dict[int, str] = {}
        waiting = [jump for jump in reversed(self.jumps) if jump.row < count]
        episodes = 0
        while waiting:
            jump = waiting.pop()
            if waiting and self._undoes(jump, waiting[-1]):
                undoing = waiting.pop()
                found |= self._undone(jump, undoing)
                episodes += undoing.row > jump.row + 1
            elif not jump.is_shown_real:
                found |= self._lasting(jump, count)
            if not self.is_price and episodes > _MOST_EPISODES + count / 1000:
                return {}  # the series' own levels lie that far apart
        return found

    def _undoes(self, jump: _Jump, later: _Jump) -> bool:
        rows = later.row - jump.row
        if later.exponent != -jump.exponent:
            return False
        if rows == 1 or not self.is_price:
            return True
        if jump.is_shown_real or later.is_shown_real:
            return False
        if abs(jump.exponent) > 1:
            return True
        # A share that falls by nine tenths may well have a reverse split of one for ten some months later.
        may_be_a_split = self.may_have_splits and rows > reasons.LONGEST_UNASKED
        return jump.is_almost_exact and later.is_almost_exact and not may_be_a_split

    def _undone(self, jump: _Jump, undoing: _Jump) -> dict[int, str]:
        rows = range(jump.row, undoing.row)
        if len(rows) == 1:
            return {jump.row: reasons.BAD_PRINT}
        if jump.is_shown_real:
            return {}
        if self.is_price:  # its returns in between are the same in any units
            return dict.fromkeys((jump.row, undoing.row), reasons.CHANGE_OF_UNITS)
        is_short = len(rows) <= reasons.LONGEST_UNASKED
        return dict.fromkeys(rows, reasons.OTHER_UNITS if is_short else reasons.POSSIBLE_OTHER_UNITS)

    def _lasting(self, jump: _Jump, count: int) -> dict[int, str]:
        if jump.row == count - 1 and jump.is_almost_exact:
            return {jump.row: reasons.UNCONFIRMED}
        if jump.is_followed_by_turmoil and jump.row < count - 1:
            return {}
        # A level can rise tenfold for real, as jobless claims did, but hardly a hundredfold.
        if not self.is_price and abs(jump.exponent) > 1 and count - jump.row > SHORT_WINDOW:
            rows = min(range(jump.row, count), range(jump.row), key=len)
            return dict.fromkeys(rows, reasons.POSSIBLE_OTHER_UNITS)
        return {jump.row: reasons.POSSIBLE_CHANGE_OF_UNITS}
