"""Screening a reading: what is excluded on proof, and what is kept in doubt."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from regimecast.data.screening import reasons, splits
from regimecast.data.screening.calendars import missing_steps
from regimecast.data.screening.jumps import log_ratios, sizes_in_sds
from regimecast.data.screening.powers_of_ten import find_powers_of_ten
from regimecast.data.screening.repeats import find_dead_feeds, is_filled
from regimecast.data.series import instruments
from regimecast.data.series.declarations import is_declared
from regimecast.data.series.reading import Reading
from regimecast.data.series.sizes import check_observations
from regimecast.data.series.spans import consecutive_spans, is_repeat
from regimecast.data.series.transforms import Transform, is_positive_but_for_accidents
from regimecast.errors import InputError

_SMALLEST_JUMP_SDS = 8


def screen(
    reading: Reading, transform: Transform, hindsight_to: Any = None, keep_all: bool | None = None
) -> Reading:
    """Return the reading with its screening by date, and the ratios of its known splits.

    Each row after the date `hindsight_to` is judged by the rows up to it alone.
    """
    is_automatic = not (keep_all or reading.options.keep_all)
    screening = _Screening(reading, transform, hindsight_to, reading.unthinned)
    if is_automatic:
        screening.exclude_filled_rows()
    screening.find_missing_steps()
    screening.follow_declarations()
    if is_automatic:
        screening.exclude_dead_feeds()
        screening.exclude_impossible_values()
    if not transform.is_for_returns:
        moves = screening.exclude_splits(use_evidence=is_automatic)
        if is_automatic:
            screening.judge_jumps(moves)

    index_name: Any = reading.series.index.name
    found = pd.concat(screening.found).rename_axis(index_name)
    found = found[~found.index.duplicated(keep="last")].sort_index()
    ratios = pd.Series(screening.ratios, dtype=float).sort_index().rename_axis(index_name)
    return replace(
        reading,
        screening=None if found.empty else found,
        split_ratios=None if ratios.empty else ratios,
        bridges_gaps=True,
    )


def reasons_of(reading: Reading) -> pd.Series:
    """Return screening's reasons by date, within the dates that the reading still has."""
    index = reading.series.index
    found = reading.screening
    if found is None:
        found = pd.Series([], index[:0], dtype="str")
    return found.loc[index[0] : index[-1]]


@dataclass
class _Screening:
    """A screening in progress. Each stage works on the `values` that the stages before it have left."""

    reading: Reading
    transform: Transform
    hindsight_to: Any
    values: pd.Series
    found: list[pd.Series] = field(default_factory=list)  # reasons by date, of which a later one overrules
    ratios: dict[Any, float] = field(default_factory=dict)  # of splits and changes of units, by date

    def exclude_filled_rows(self) -> None:
        values = self.values.to_numpy()
        repeats = is_repeat(values)
        if self.transform.is_for_returns:
            repeats |= values == 0
        is_shut = is_filled(self.values.index, repeats, self._known)
        self._exclude(is_shut & ~self._is_declared_real(), reasons.FILLED)

    def find_missing_steps(self) -> None:
        steps = self.values.index if self.reading.daily is None else self.reading.series.index
        missing = missing_steps(steps, self.reading.blanks)
        check_observations(len(steps) + len(missing))
        self._note(missing, reasons.MISSING)

    def follow_declarations(self) -> None:
        options = self.reading.options
        if options.splits and self.transform.is_level:
            raise InputError(
                f"a split needs a model of changes, and {self.reading.title} is modelled as a level: "
                "use --transform log-return"
            )
        is_excluded = is_declared(options.exclude, self.values.index) & ~self._is_declared_real()
        if self.transform.is_for_returns:
            is_excluded |= is_declared(options.splits, self.values.index)
        if is_excluded.all():
            raise InputError(f"--exclude leaves nothing of {self.reading.title}")
        self._exclude(is_excluded, reasons.AS_ASKED)

    def exclude_dead_feeds(self) -> None:
        values = self.values.to_numpy()
        is_traded = self._evidence()["verdict"] == reasons.TRADED
        repeats = is_repeat(values) & ~is_traded.to_numpy()
        # A strategy in cash earns exactly nothing, day after day.
        if self.transform.is_for_returns:
            repeats &= values != 0
        found = self._unless_declared_real(find_dead_feeds(repeats, self._known))
        doubted = found.index[found == reasons.POSSIBLE_DEAD_FEED]
        frozen = found.index[found == reasons.FROZEN]
        self._note(doubted, reasons.POSSIBLE_DEAD_FEED)
        self._exclude(self.values.index.isin(frozen), reasons.FROZEN)

    def exclude_impossible_values(self) -> None:
        values = self.values.to_numpy()
        if self.transform.takes_log and is_positive_but_for_accidents(values[: self._known]):
            self._exclude(values <= 0, reasons.NOT_POSITIVE)

    def exclude_splits(self, use_evidence: bool) -> pd.Series:
        """Exclude the proven splits, and return the log ratios of the values with those splits taken out."""
        moves = log_ratios(self.values)
        evidence = self._evidence()
        is_split = np.zeros(len(moves), bool)
        is_split[splits.declared_rows(self.reading.options.splits, self.values)] = True
        if use_evidence and self.transform.takes_difference:
            is_split |= splits.proven_splits(self.reading, evidence) & ~self._is_declared_real()
        self._note(moves.index[is_split], reasons.SPLIT)
        ratios = evidence["ratio"][is_split]
        # In a thinned series, a split of unknown size costs its period only that day's move.
        if self.reading.daily is not None:
            ratios = ratios.fillna(np.exp(-moves))
        if self.transform.is_for_prices:
            self.ratios |= ratios.dropna().to_dict()
        adjusted_moves = (moves + np.log(ratios)).fillna(0)
        return moves.mask(is_split, adjusted_moves)

    def judge_jumps(self, moves: pd.Series) -> None:
        """Find the powers of ten and the possible splits among `moves`, which are log ratios."""
        verdicts = self._evidence()["verdict"]
        is_shown_real = (verdicts == reasons.TRADED).to_numpy() | self._is_declared_real()
        is_price = self.transform.is_for_prices
        may_have_splits = is_price and instruments.may_have_splits(self.reading)
        # On the way to zero, an ordinary step may have any ratio.
        if not self.transform.takes_log:
            is_ordinary = sizes_in_sds(self.values.diff()) < _SMALLEST_JUMP_SDS
            moves = moves.mask(is_ordinary, moves.clip(-1, 1))
        powers = find_powers_of_ten(moves, is_shown_real, is_price, may_have_splits, self._known)
        by_row = dict(powers.reasons)
        if may_have_splits:
            for row in splits.possible_splits(moves, self._known):
                has_verdict = pd.notna(verdicts.iloc[row])
                follows_a_bad_value = by_row.get(row - 1) in reasons.BAD_VALUES
                is_undecided = by_row.get(row) in (None, reasons.POSSIBLE_CHANGE_OF_UNITS)
                if is_undecided and not has_verdict and not follows_a_bad_value:
                    by_row[row] = reasons.POSSIBLE_SPLIT
        found = self._unless_declared_real(by_row)
        self.found.append(found)
        for row, ratio in powers.ratios.items():
            date = moves.index[row]
            if date in found.index:
                self.ratios[date] = ratio

    def _unless_declared_real(self, by_row: dict[int, str]) -> pd.Series:
        """Return the reasons by date, less each stretch that holds a date which the user declared real."""
        rows = np.array(sorted(by_row), int)
        found = pd.Series([by_row[row] for row in rows], self.values.index[rows], dtype="str")
        if found.empty or not self.reading.options.real:
            return found
        is_real = self._is_declared_real()[rows]
        for first, last in zip(*consecutive_spans(rows), strict=True):
            stretch = slice(first, last + 1)
            is_real[stretch] = is_real[stretch].any()
        return found[~is_real]

    @property
    def _known(self) -> int:
        """Return how many of the values may be judged with hindsight."""
        if self.hindsight_to is None:
            return len(self.values)
        return int(self.values.index.searchsorted(self.hindsight_to, "right"))

    def _evidence(self) -> pd.DataFrame:
        return splits.evidence_on(self.reading, self.values.index)

    def _is_declared_real(self) -> np.ndarray:
        return is_declared(self.reading.options.real, self.values.index)

    def _note(self, dates: pd.Index, reason: str) -> None:
        self.found.append(pd.Series(reason, dates, dtype="str"))

    def _exclude(self, is_excluded: np.ndarray, reason: str) -> None:
        self._note(self.values.index[is_excluded], reason)
        self.values = self.values[~is_excluded]
