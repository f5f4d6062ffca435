"""Comparing two versions of a series: in their dates, in their values, and in the steps that a model sees."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from regimecast.data.series.ticks import tick
from regimecast.data.series.transforms import Transform

_RESCALING_WINDOW = 21


@dataclass(frozen=True, eq=False)
class Overlap:
    """The values of two series on the dates that both have."""

    old: pd.Series
    new: pd.Series

    @classmethod
    def of(cls, old: pd.Series, new: pd.Series) -> Self:
        return cls(*old.align(new, join="inner"))

    def __len__(self) -> int:
        return len(self.old)

    @property
    def dates(self) -> pd.Index:
        return self.old.index

    @property
    def distances(self) -> pd.Series:
        return (self.new - self.old).abs()

    @property
    def ratios(self) -> pd.Series:
        """Return each new value over the old one, on the dates where that is finite."""
        ratios = self.new / self.old
        return ratios[np.isfinite(ratios)]

    def where(self, is_kept: pd.Series) -> "Overlap":
        """Keep the marked dates."""
        return Overlap(self.old[is_kept], self.new[is_kept])

    def agrees(self, rtol: float, atol: float = 1e-8) -> np.ndarray:
        """Mark the dates on which the new value is within these tolerances of the old one."""
        return np.isclose(self.new, self.old, rtol=rtol, atol=atol)

    def is_unchanged(self, may_be_rescaled: bool) -> bool:
        """Tell whether every new value is the old one, but for any common factor and the rounding of both."""
        factor = (self.old / self.new).median() if may_be_rescaled else 1.0
        rounding = 0.0 if factor == 1 else np.nan_to_num(tick(self.old) + factor * tick(self.new))
        return bool(Overlap(self.old, factor * self.new).agrees(rtol=1e-5, atol=rounding).all())

    def corrections(self, may_be_rescaled: bool) -> pd.Series:
        """Return the relative change of each value that changed.

        A dividend or a split rescales all earlier adjusted prices. If the series `may_be_rescaled`, a factor
        that the values share is no correction, and nor is rounding them afresh.
        """
        factor = 1.0
        if may_be_rescaled and len(self) > 2:
            factor = (self.new / self.old).median()
        rounding = 0.0 if factor == 1 else tick(self.new)
        rescaled = Overlap(factor * self.old, self.new)
        changes = rescaled.new / rescaled.old - 1
        return changes[~rescaled.agrees(rtol=1e-6, atol=rounding)]


def rescale(values: pd.Series, factors: pd.Series) -> pd.Series:
    """Multiply each value by the factor of its own date, or else of the next date that has one."""
    return values * factors.reindex(values.index, method="bfill").fillna(1.0)


@dataclass(frozen=True, eq=False)
class StepComparison:
    """The modelled steps of two series, on the dates where either has one."""

    old: pd.Series
    new: pd.Series
    differs: np.ndarray  # A step that only one of them has differs too.

    @classmethod
    def of(cls, old: pd.Series, new: pd.Series, transform: Transform, tolerance: float) -> Self:
        """Transform both series, and mark where they differ by over the `tolerance` and any rounding."""
        columns = {"old": modelled_steps(old, transform), "new": modelled_steps(new, transform)}
        steps = pd.concat(columns, axis="columns", sort=True).dropna(how="all")
        tolerances = np.full(len(steps), tolerance)
        if transform.is_for_prices:
            tolerances += _rounding_of_returns(old, new).reindex(steps.index).fillna(0).to_numpy()
        distances = (steps["old"] - steps["new"]).abs().to_numpy()
        is_same = distances <= tolerances
        return cls(steps["old"], steps["new"], ~is_same)

    def __len__(self) -> int:
        return len(self.old)

    @property
    def differences(self) -> pd.Series:
        return self.old - self.new

    @property
    def differing_dates(self) -> pd.Index:
        return self.old.index[self.differs]


def modelled_steps(series: pd.Series, transform: Transform) -> pd.Series:
    """Transform a series without screening it. A value that has no logarithm is taken as missing."""
    if transform.takes_log:
        series = series.where(series > 0)
    return transform.apply(series)


def _rounding_of_returns(old: pd.Series, new: pd.Series) -> pd.Series:
    """Return how far rounding can move each return where prices were rescaled, and NaN elsewhere.

    Rescaled prices are rounded afresh, which moves the returns of low prices visibly.
    """
    relative_errors = (tick(old) / old + tick(new) / new).abs() / 2
    factors = (new / old).rolling(_RESCALING_WINDOW, center=True, min_periods=1).median()
    is_rescaled = (factors - 1).abs() > 1e-9
    return (relative_errors + relative_errors.shift()).where(is_rescaled)
