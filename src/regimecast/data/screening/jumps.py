"""Jumps that no market made: bad prints, splits and changes of units.

A jump is measured in the sd of the moves before it. It is set aside only if its size, or its undoing on the
next row, gives it away.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.data.series.transforms import Transform

_SD_OF_A_MEDIAN_MOVE, _WINDOWS, _FEWEST_MOVES = 1.48, (60, 10), 10
_SUSPECT, _SPIKE, _SPIKE_WITHOUT_LOGS, _UNHEARD_OF = 8.0, 15.0, 25.0, 30.0  # in sds
_LEAST_FOR_PRICES, _LEAST_FOR_OTHERS, _INCREDIBLE = np.log([1.25, 2, 3])  # ratios of neighbouring values
_INCREDIBLE_IF_UNHEARD_OF = np.log(1.8)
_CLOSE_MATCH = 0.03  # to a split's log-ratio
_POWERS_OF_TEN = np.log(10) * np.arange(1, 7)
_SPLITS = np.log([1.5, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50])


def find_jumps(values: ndarray, steps: ndarray, transform: Transform, known: int) -> dict[int, str]:
    """Reasons by row. `steps` numbers the rows. Each past the first `known` is judged as when newest."""
    if len(values) <= _FEWEST_MOVES:
        return {}
    jumps = _Jumps.of(values, steps, transform, known)
    found = jumps.among_first(known)
    for row in (max(known, t) for t in [known, *jumps.suspects]):
        while row < len(values) and row not in found and (reason := jumps.among_first(row + 1).get(row)):
            found[row], row = reason, row + 1
    for row in (t for t in jumps.suspects if transform.takes_difference and known - 1 <= t < len(values) - 1):
        if jumps.among_first(row + 2).get(row) == "bad print" and found.get(row) != "unconfirmed":
            found[row + 1] = "undoing"  # too late for the print itself
    return found


@dataclass(frozen=True, eq=False)
class _Jumps:
    """Arrays are by row, and describe the move into it."""

    values: ndarray
    moves: ndarray  # on the transform's scale
    sds: ndarray
    log_ratios: ndarray  # infinite at a zero or a change of sign
    relative_sds: ndarray
    suspects: list[int]
    is_price: bool
    takes_log: bool
    known: int

    @classmethod
    def of(cls, values: ndarray, steps: ndarray, transform: Transform, known: int) -> "_Jumps":
        moves = np.diff(np.log(values) if transform.takes_log else values, prepend=np.nan)
        sizes, before = pd.Series(np.abs(moves)).where(moves != 0), np.r_[np.nan, values[:-1]]
        medians = [sizes.rolling(n, min_periods=min(n // 2, _FEWEST_MOVES)).median() for n in _WINDOWS]
        usual = pd.Series(np.fmax(medians[0], medians[1])).shift().ffill().bfill().to_numpy()
        sds = _SD_OF_A_MEDIAN_MOVE * usual * np.sqrt(np.diff(steps, prepend=steps[0]))
        is_price = transform.takes_log and transform.takes_difference
        with np.errstate(all="ignore"):
            log_ratios = np.where(values * before > 0, np.log(values / before), np.inf)
            relative = sds if transform.takes_log else sds / np.abs(before)
        is_large = np.abs(log_ratios) >= (_LEAST_FOR_PRICES if is_price else _LEAST_FOR_OTHERS)
        suspects = np.flatnonzero(is_large & (np.abs(moves) >= _SUSPECT * sds)).tolist()
        return cls(values, moves, sds, log_ratios, relative, suspects, is_price, transform.takes_log, known)

    def among_first(self, count: int) -> dict[int, str]:
        """What the first `count` rows show."""
        found: dict[int, str] = {}
        resume, episodes = 0, 0
        for row in self.suspects:
            if not resume <= row < count:
                continue
            is_spike = row + 1 < count and self._is_spike(row)
            # Slipped decimal points are no series' nature.
            episodes += not (self._is_power_of_ten(row) and (is_spike or row == count - 1))
            if not self.is_price and episodes > 6 + count / 1000:
                return {}  # such jumps are this series' nature
            if is_spike:
                found[row], resume = "bad print", row + 2
            elif self.is_price and (reason := self._as_split(row)):
                found[row] = reason
            elif not self.is_price and (rows := self._in_other_units(row, count)):
                found |= dict.fromkeys(rows, "other units" if len(rows) > 1 else "bad print")
                resume = rows.stop + 1 if rows.start else count
            if row == count - 1 and self._needs_confirming(row, row in found):
                found[row] = "unconfirmed"
        return found

    @property
    def spike(self) -> float:
        return _SPIKE if self.takes_log else _SPIKE_WITHOUT_LOGS

    def _size(self, row: int) -> float:
        return abs(self.moves[row]) / self.sds[row]

    def _needs_confirming(self, row: int, has_a_reason: bool) -> bool:
        if has_a_reason:  # a slipped decimal point is likelier than a split of ten for one
            return self.is_price and self._is_power_of_ten(row)
        least = _INCREDIBLE_IF_UNHEARD_OF if self._size(row) >= _UNHEARD_OF else _INCREDIBLE
        return abs(self.log_ratios[row]) >= least and self._size(row) >= self.spike

    def _is_spike(self, row: int) -> bool:
        left = abs(self.moves[row] + self.moves[row + 1])
        is_undone = left <= min(8 * self.sds[row], abs(self.moves[row]) / 4)
        return is_undone and (self._size(row) >= self.spike or self._is_power_of_ten(row))

    def _is_power_of_ten(self, row: int) -> bool:
        recent = self.values[max(0, row - _WINDOWS[0]) : row + 1]
        off = np.abs(abs(self.log_ratios[row]) - _POWERS_OF_TEN).min()
        # In a series that comes near zero, any ratio may turn up.
        return (recent * recent[-1] > 0).all() and off <= np.clip(5 * self.relative_sds[row], 0.05, 0.35)

    def _in_other_units(self, row: int, count: int) -> range:
        """The rows up to the jump back, or else on the shorter side, if any."""
        if not self._is_power_of_ten(row):
            return range(0)
        ratio = self.log_ratios[row]
        back = np.flatnonzero(np.abs(self.log_ratios[row:count] + ratio) < abs(ratio) / 3)
        stop = row + back[0] if back.size else count
        after = np.abs(self.moves[row + 1 : min(stop, row + _FEWEST_MOVES)]) / self.sds[row]
        if not self.takes_log and len(after) > 2 and (after.mean() > np.exp(ratio / 2)) != (ratio > 0):
            return range(0)  # in other units, the moves would have changed size too
        # Rows that were taken as good cannot be taken back, so the side is chosen once.
        return range(row, stop) if back.size or min(count, self.known) - row <= row else range(row)

    def _as_split(self, row: int) -> str | None:
        ratio, size, sd = self.log_ratios[row], self._size(row), self.sds[row]
        if self._is_power_of_ten(row):
            return "change of units" if abs(ratio) > _SPLITS[-1] else "split"
        nearest = int(np.abs(abs(ratio) - _SPLITS).argmin())
        off = abs(abs(ratio) - _SPLITS[nearest])
        is_three_for_two = nearest == 0  # shares do lose a third in a day, so this must be a close match
        if off > max((2.5 if is_three_for_two else 4) * sd, _CLOSE_MATCH) or (is_three_for_two and ratio > 0):
            return None
        if is_three_for_two:
            is_split = size >= _SPIKE and off < _CLOSE_MATCH
        else:  # a very volatile share can halve
            is_split = size >= _SPIKE or off < _CLOSE_MATCH or nearest > 1
        return "split" if is_split else "possible split"
