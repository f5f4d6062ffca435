"""Screening a reading: what is excluded on proof, and what is kept in doubt."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from regimecast.data.screening import reasons, splits
from regimecast.data.screening.calendars import missing_steps
from regimecast.data.screening.jumps import log_ratios, usual_sds
from regimecast.data.screening.powers_of_ten import find_powers_of_ten
from regimecast.data.screening.repeats import find_dead_feeds, is_filled
from regimecast.data.series.declarations import is_declared
from regimecast.data.series.reading import Reading
from regimecast.data.series.sizes import check_observations
from regimecast.data.series.spans import spans
from regimecast.data.series.transforms import Transform, is_positive_but_for_accidents
from regimecast.errors import InputError

_SMALLEST_JUMP_SDS = 8


def screen(
    reading: Reading, transform: Transform, hindsight_to: Any = None, keep_all: bool | None = None
) -> Reading:
    """Each row after the date `hindsight_to` is judged by the rows up to it alone."""
    is_automatic = not (keep_all or reading.options.keep_all)
    screening = _Screening(reading, transform, hindsight_to, reading.unthinned)
    if is_automatic:
        screening.exclude_filled_rows()
    screening.find_missing_steps()
    screening.follow_declarations()
    if is_automatic:
        screening.exclude_dead_feeds()
        screening.exclude_impossible_values()
    if transform.name != "already-returns":
        moves = screening.exclude_splits(by_the_file=is_automatic)
        if is_automatic:
            screening.judge_jumps(moves)
    found = pd.concat(screening.found).rename_axis(reading.series.index.name)
    found = found[~found.index.duplicated(keep="last")].sort_index()
    ratios = pd.Series(screening.ratios, dtype=float).sort_index().rename_axis(found.index.name)
    return replace(
        reading,
        screening=found if len(found) else None,
        split_ratios=ratios if len(ratios) else None,
        bridges_gaps=True,
    )


def reasons_of(reading: Reading) -> pd.Series:
    """Its screening, within the dates that it still has."""
    index = reading.series.index
    everything = pd.Series([], index[:0], dtype="str") if reading.screening is None else reading.screening
    return everything.loc[index[0] : index[-1]]


@dataclass
class _Screening:
    """Each stage works on the `values` that the stages before it have left."""

    reading: Reading
    transform: Transform
    hindsight_to: Any
    values: pd.Series
    found: list[pd.Series] = field(default_factory=list)  # reasons by date. A later one overrules
    ratios: dict[Any, float] = field(default_factory=dict)  # of splits and changes of units, by date

    def exclude_filled_rows(self) -> None:
        repeats = self._repeats()
        if self._are_returns:
            repeats |= self.values.to_numpy() == 0
        is_shut = is_filled(self.values.index, repeats, self._known)
        self._exclude(is_shut & ~self._is_real(), reasons.NO_STEP)

    def find_missing_steps(self) -> None:
        steps = self.values.index if self.reading.daily is None else self.reading.series.index
        missing = missing_steps(steps, self.reading.blanks)
        check_observations(len(steps) + len(missing))
        self._note(missing, reasons.NO_VALUE)

    def follow_declarations(self) -> None:
        options = self.reading.options
        if options.splits and self.transform.is_level:
            raise InputError(
                f"a split needs a model of changes, and {self.reading.title} is modelled as a level: "
                "use --transform log-return"
            )
        is_excluded = is_declared(options.exclude, self.values.index) & ~self._is_real()
        if self._are_returns:
            is_excluded |= is_declared(options.splits, self.values.index)
        if is_excluded.all():
            raise InputError(f"--exclude leaves nothing of {self.reading.title}")
        self._exclude(is_excluded, reasons.AS_ASKED)

    def exclude_dead_feeds(self) -> None:
        is_traded = splits.verdicts_of(self.reading, self.values.index)["verdict"] == reasons.TRADED
        repeats = self._repeats() & ~is_traded.to_numpy()
        if self._are_returns:  # a strategy in cash earns exactly nothing
            repeats &= self.values.to_numpy() != 0
        found = self._unless_real(find_dead_feeds(repeats, self._known))
        self._note(found.index[found == reasons.POSSIBLE_DEAD_FEED], reasons.POSSIBLE_DEAD_FEED)
        self._exclude(self.values.index.isin(found.index[found == reasons.FROZEN]), reasons.FROZEN)

    def exclude_impossible_values(self) -> None:
        values = self.values.to_numpy()
        if self.transform.takes_log and is_positive_but_for_accidents(values[: self._known]):
            self._exclude(values <= 0, reasons.NOT_POSITIVE)

    def exclude_splits(self, by_the_file: bool) -> pd.Series:
        """Exclude the proven splits, and give the log ratios of the values as they are without them."""
        moves = log_ratios(self.values)
        evidence = splits.verdicts_of(self.reading, moves.index)
        is_split = np.zeros(len(moves), bool)
        is_split[splits.declared_rows(self.reading.options.splits, self.values)] = True
        if by_the_file and self.transform.takes_difference:
            is_split |= splits.proven_splits(self.reading, evidence) & ~self._is_real()
        self._note(moves.index[is_split], reasons.SPLIT)
        ratios = evidence["ratio"][is_split]
        if self.reading.daily is not None:  # a split of unknown size costs its period only that day's move
            ratios = ratios.fillna(np.exp(-moves))
        if self._is_price:
            self.ratios |= ratios.dropna().to_dict()
        return moves.mask(is_split, (moves + np.log(ratios)).fillna(0))

    def judge_jumps(self, moves: pd.Series) -> None:
        index = moves.index
        verdicts = splits.verdicts_of(self.reading, index)["verdict"]
        is_shown_real = (verdicts == reasons.TRADED).to_numpy() | self._is_real()
        may_have_splits = self._is_price and splits.may_have_splits(self.reading)
        if not self.transform.takes_log:  # on the way to zero, an ordinary step may have any ratio
            steps = self.values.diff()
            is_ordinary = steps.abs() < _SMALLEST_JUMP_SDS * usual_sds(steps)
            moves = moves.mask(is_ordinary, moves.clip(-1, 1))
        powers = find_powers_of_ten(moves, is_shown_real, self._is_price, may_have_splits, self._known)
        found = powers.reasons
        if may_have_splits:
            for row in splits.possible_splits(moves, self._known):
                is_explained = pd.notna(verdicts.iloc[row]) or found.get(row - 1) in reasons.BAD_VALUES
                if not is_explained and found.get(row) in (None, reasons.POSSIBLE_CHANGE_OF_UNITS):
                    found[row] = reasons.POSSIBLE_SPLIT
        judged = self._unless_real(found)
        self.found.append(judged)
        self.ratios |= {index[row]: x for row, x in powers.ratios.items() if index[row] in judged.index}

    def _unless_real(self, by_row: dict[int, str]) -> pd.Series:
        """The reasons by date, less each stretch that holds a date which the user has declared real."""
        rows = np.array(sorted(by_row), int)
        found = pd.Series([by_row[row] for row in rows], self.values.index[rows], dtype="str")
        if found.empty or not self.reading.options.real:
            return found
        firsts, lasts = spans(rows - np.arange(len(rows)))
        is_real = np.logical_or.reduceat(self._is_real()[rows], firsts)
        return found[~is_real.repeat(lasts - firsts + 1)]

    @property
    def _are_returns(self) -> bool:
        return self.transform.name == "already-returns"

    @property
    def _is_price(self) -> bool:
        return self.transform.name == "log-return"

    @property
    def _known(self) -> int:
        """How many of the values may be judged with hindsight."""
        if self.hindsight_to is None:
            return len(self.values)
        return int(self.values.index.searchsorted(self.hindsight_to, "right"))

    def _is_real(self) -> np.ndarray:
        return is_declared(self.reading.options.real, self.values.index)

    def _repeats(self) -> np.ndarray:
        values = self.values.to_numpy()
        return np.r_[False, values[1:] == values[:-1]]

    def _note(self, dates: pd.Index, reason: str) -> None:
        self.found.append(pd.Series(reason, dates, dtype="str"))

    def _exclude(self, rows: np.ndarray, reason: str) -> None:
        self._note(self.values.index[rows], reason)
        self.values = self.values[~rows]
