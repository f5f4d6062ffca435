"""Deciding whether new data that differ from a history are a revision of it, or another series."""

import pandas as pd

from regimecast.data import Transform, spans
from regimecast.data.comparing import Overlap, StepComparison, modelled_steps
from regimecast.model import centre_and_spread

_TOLERANCE = 0.01  # in sds of the modelled history
_FEW_STEPS = 4
_SMALL_CORRECTION = 0.03  # as a share of the value


class RevisionJudge:
    """The rules for revisions of one history, whose spread sets the scale for differences."""

    def __init__(self, history: pd.Series, transform: Transform) -> None:
        self.transform = transform
        steps = modelled_steps(history, transform).dropna()
        _, self.spread = centre_and_spread(steps.to_numpy())

    def compare(self, old: pd.Series, new: pd.Series) -> StepComparison:
        """Find the modelled steps that differ by more than noise."""
        return StepComparison.of(old, new, self.transform, _TOLERANCE * self.spread)

    def is_revision(self, overlap: Overlap, is_whole: bool, is_other_source: bool) -> bool:
        """Tell whether the new values are the old ones, unchanged or plausibly corrected.

        A revision makes a few corrections, modest ones to part of the history, or slight ones to all of it.
        `is_whole` says that the new data reach back to the start of the history.
        """
        steps = self.compare(overlap.old, overlap.new)
        corrections = overlap.corrections(may_be_rescaled=self.transform.is_for_prices)
        # A single price has no return to compare, so its value decides.
        is_changed = steps.differs.any() if len(steps) else len(corrections) > 0
        if not is_changed:
            return True
        if len(corrections) == 1 and len(overlap) > 1:
            is_small = abs(corrections.iloc[0]) < _SMALL_CORRECTION
            is_newest = corrections.index[0] == overlap.dates[-1]
            if is_small or is_newest or not is_other_source:
                return True
        if len(steps) == 0 or (is_other_source and not is_whole):
            return False

        distances = steps.differences.abs() / self.spread
        moves_alike = not self._moves_differ(steps)
        is_slight = distances.pow(2).mean() < 0.1**2
        if is_whole and is_slight and moves_alike:
            return True
        if steps.differs.mean() > 0.5:
            return False
        is_modest = distances[steps.differs].median() < 0.5
        return _are_few_and_scattered(steps) or bool(is_modest and moves_alike)

    def _moves_differ(self, steps: StepComparison) -> bool:
        """Tell whether the steps that differ also move differently.

        A revised stretch still moves as it did. Another series does not, however near its level is.
        """
        if steps.differs.sum() <= 2 * _FEW_STEPS + 2:
            return False
        old_moves = steps.old
        differences = steps.differences
        if self.transform.is_level:
            old_moves = old_moves.diff()
            differences = differences.diff()
        usual_move = old_moves[steps.differs].abs().mean()
        distances = differences[steps.differs].abs()
        is_far_on_average = distances.mean() > 0.35 * usual_move
        is_mostly_beyond_noise = distances.median() > 5 * _TOLERANCE * usual_move
        return bool(is_far_on_average and is_mostly_beyond_noise)


def _are_few_and_scattered(steps: StepComparison) -> bool:
    """Tell whether few steps differ, and none in a long stretch. At least one must differ."""
    if steps.differs.sum() > max(_FEW_STEPS, 0.01 * len(steps)):
        return False
    firsts, lasts = spans(steps.differs)
    extents = (lasts - firsts)[steps.differs[firsts]]
    return bool(extents.max() <= _FEW_STEPS)
