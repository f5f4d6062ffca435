"""Where new data differ from a history, and whether that is a revision or another series."""

import numpy as np
import pandas as pd

from regimecast.data import Transform, spans
from regimecast.data.series.ticks import tick
from regimecast.model import centre_and_spread

_TOLERANCE = 0.01  # of the transformed series' spread
_FEW, _SMALL_CORRECTION = 4, 0.03


class Comparer:
    def __init__(self, history: pd.Series, transform: Transform) -> None:
        self.transform, self.is_price = transform, transform.name == "log-return"
        self.spread = centre_and_spread(self._modelled(history).dropna().to_numpy())[1]

    def _modelled(self, series: pd.Series) -> pd.Series:
        return self.transform.apply(series.where(series > 0) if self.transform.takes_log else series)

    def steps(self, ours: pd.Series, theirs: pd.Series) -> tuple[pd.DataFrame, np.ndarray]:
        """Both on the transformed scale, and where they differ by more than noise."""
        steps = pd.concat({"old": self._modelled(ours), "new": self._modelled(theirs)}, axis=1, sort=True)
        steps = steps.dropna(how="all")
        tolerance = np.full(len(steps), _TOLERANCE * self.spread)
        if self.is_price:
            # Rescaled prices are rounded afresh, which moves the returns of low prices visibly.
            rounding = (tick(ours) / ours + tick(theirs) / theirs).abs() / 2
            rescaled = (theirs / ours).rolling(21, center=True, min_periods=1).median().sub(1).abs() > 1e-9
            tolerance += (
                (rounding + rounding.shift()).where(rescaled).reindex(steps.index).fillna(0).to_numpy()
            )
        return steps, ~((steps["old"] - steps["new"]).abs().to_numpy() <= tolerance)

    def is_revision(self, ours: pd.Series, theirs: pd.Series, is_whole: bool, is_other: bool) -> bool:
        """A few corrections, modest ones to part of the history, or slight ones to all of it. Or none."""
        steps, differs = self.steps(ours, theirs)
        corrected = self._corrections(ours, theirs)
        if not (differs.any() if len(steps) else len(corrected)):  # a single price has no return to compare
            return True
        is_small = bool((corrected.abs() < _SMALL_CORRECTION).all())
        if len(corrected) == 1 < len(ours) and (
            is_small or corrected.index[0] == ours.index[-1] or not is_other
        ):
            return True
        if steps.empty or (is_other and not is_whole):
            return False
        gaps = (steps["old"] - steps["new"]).abs() / self.spread
        if is_whole and gaps.pow(2).mean() < 0.1**2 and not self._moves_differ(steps, differs):
            return True
        firsts, lasts = spans(differs)
        is_few = (
            differs.sum() <= max(_FEW, 0.01 * len(steps)) and (lasts - firsts)[differs[firsts]].max() <= _FEW
        )
        is_modest = gaps[differs].median() < 0.5 and not self._moves_differ(steps, differs)
        return bool(differs.mean() <= 0.5 and (is_few or is_modest))

    def _corrections(self, ours: pd.Series, theirs: pd.Series) -> pd.Series:
        """The relative changes of the values that changed, a rescaling of all prices aside."""
        factor = (theirs / ours).median() if self.is_price and len(ours) > 2 else 1
        rounding = tick(theirs) * (factor != 1)
        return (theirs / (factor * ours) - 1)[~np.isclose(theirs, factor * ours, rtol=1e-6, atol=rounding)]

    def _moves_differ(self, steps: pd.DataFrame, differs: np.ndarray) -> bool:
        """A revised stretch still moves as it did. Another series, however near its level, does not."""
        moves = (steps.diff() if self.transform.is_level else steps)[differs].abs()
        gaps = (steps["old"] - steps["new"]).pipe(lambda x: x.diff() if self.transform.is_level else x)[
            differs
        ]
        return bool(
            differs.sum() > 2 * _FEW + 2
            and gaps.abs().mean() > 0.35 * moves["old"].mean()
            and gaps.abs().median() > 5 * _TOLERANCE * moves["old"].mean()
        )


def is_cut_short(value: float, whole: float) -> bool:
    """Whether `value` is what is left of `whole` when a file ends in the middle of it."""
    kept, digits = (f"{abs(x):.10g}".replace(".", "") for x in (value, whole))
    return value != whole and abs(value) < abs(whole) and digits.startswith(kept)
