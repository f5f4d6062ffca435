"""From a series in its own units to the one that is modelled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from regimecast.data.series.cadences import cadence
from regimecast.errors import InputError


@dataclass(frozen=True)
class Transform:
    name: str
    is_level: bool = False
    takes_log: bool = False
    takes_difference: bool = False

    def apply(self, series: pd.Series) -> pd.Series:
        """The modelled series. A step between two observations carries the later one's date."""
        values = self.on_scale(series)
        return values.diff().dropna() if self.takes_difference else values

    def on_scale(self, series: pd.Series) -> pd.Series:
        """The values or their logs, before any difference is taken."""
        if not self.takes_log:
            return series.copy()
        self._check_positive(series)
        return pd.Series(np.log(series.where(series > 0)), name=series.name)

    def to_units(self, modelled: ArrayLike) -> np.ndarray:
        """Modelled levels in the series' own units. Returns and differences stay as they are."""
        return np.exp(modelled) if self.takes_log and self.is_level else np.asarray(modelled)

    def ahead(self, latest: float, modelled: np.ndarray) -> np.ndarray:
        """In the series' own units: modelled levels, or total changes from the `latest` value."""
        modelled = modelled.clip(max=500) if self.takes_log else modelled  # a wild path must not overflow
        if not self.takes_difference:
            return self.to_units(modelled)
        return latest * np.exp(modelled) if self.takes_log else latest + modelled

    def _check_positive(self, series: pd.Series) -> None:
        offending = series[series <= 0]
        if offending.empty or (self.takes_difference and is_positive_but_for_accidents(series.to_numpy())):
            return
        first = f"{offending.iloc[0]:g} at {cadence(series.index).label(offending.index[0])}"
        found = f"the series is {first}"
        if len(offending) > 1:
            found = f"{len(offending):,} are not, the first being {first}"
        instead = "level" if self.is_level else "difference"
        raise InputError(
            f"the {self.name} transform needs positive values, but {found}: use --transform {instead}"
        )


def is_positive_but_for_accidents(values: np.ndarray) -> bool:
    """True if non-positive values are as rare as oil's one negative close, or are a vendor's stray zeros."""
    offending = np.flatnonzero(values <= 0)
    if len(offending) <= max(min(2, len(values) // 5), len(values) // 500):
        return True
    if len(offending) > len(values) / 20 or values[offending].any():
        return False
    moves, before = np.abs(np.diff(values[values > 0])), values[offending - 1]
    # A rate or a count comes down to zero, where a price is suddenly there.
    return bool(moves.any() and before[before > 0].min(initial=np.inf) > 10 * np.median(moves[moves > 0]))


TRANSFORMS = {
    transform.name: transform
    for transform in (
        Transform("log", is_level=True, takes_log=True),
        Transform("level", is_level=True),
        Transform("log-return", takes_log=True, takes_difference=True),
        Transform("difference", takes_difference=True),
        Transform("already-returns"),
    )
}
