"""Capping the few steps that lie far beyond all the others, so that they cannot own a regime."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy import ndarray

# A "change" is capped at a large ordinary one, and a "shock" at the limit itself, so that a GARCH variance
# still leaps. A "level" is capped at its ordinary extremes, and a "step" is the move of a level.
type Kind = Literal["change", "shock", "level", "step"]

_FEWEST_VALUES = 20
# An extreme value is over twice the third largest of the rest.
_REFERENCE_RANK = 3
_TIMES_THE_REFERENCE = 2.0
_LIMIT_SDS = {"change": 8.0, "shock": 8.0, "step": 12.0, "level": 6.0}
_CAP_SDS = 4.0


class _Side(NamedTuple):
    """A pair of distances from the median. A value beyond the `limit` is replaced by the `cap`."""

    limit: float
    cap: float


@dataclass(frozen=True)
class Cap:
    """The limits beyond which a value is extreme, and the values that then replace it."""

    kind: Kind
    lower_limit: float = -np.inf
    lower_cap: float = -np.inf
    upper_limit: float = np.inf
    upper_cap: float = np.inf

    @classmethod
    def of(cls, values: ndarray, kind: Kind) -> "Cap":
        """Return the cap that suits these values. For the kind "step", they are the levels themselves."""
        sample = np.diff(values) if kind == "step" else values
        sample = sample[np.isfinite(sample)]
        if len(sample) < _FEWEST_VALUES:
            return cls(kind)
        centre = float(np.median(sample))
        deviations = sample - centre
        most_outliers = int(np.clip(len(sample) // 100, 4, 20))
        # A level may be far more spread out on one side than on the other.
        if kind == "level":
            below = _find_side(-deviations[deviations <= 0], most_outliers, kind)
            above = _find_side(deviations[deviations >= 0], most_outliers, kind)
        else:
            below = _find_side(np.abs(deviations), most_outliers, kind)
            above = below
        return cls(
            kind,
            lower_limit=centre - below.limit,
            lower_cap=centre - below.cap,
            upper_limit=centre + above.limit,
            upper_cap=centre + above.cap,
        )

    def along(self, values: ndarray) -> tuple[ndarray, "Cap"]:
        """Cap the values in order, and return them with the cap as it stands after them.

        The cap widens wherever the values before an extreme one show that such sizes have become ordinary.
        No value depends on a later one.
        """
        capped = values.copy()
        cap = self
        previous = np.r_[np.nan, values[:-1]]
        for row in np.flatnonzero(self._is_extreme(values, previous)).tolist():
            if cap._is_extreme(values[row], previous[row]):
                cap = cap.widened(values[:row])
                capped[row] = cap.applied(values[row], previous[row])
        return capped, cap

    def widened(self, history: ndarray) -> "Cap":
        """Return the wider, on each side, of this cap and the one that suits `history`."""
        suited = Cap.of(history, self.kind)
        cap = self
        if -np.inf < suited.lower_limit < self.lower_limit:
            cap = replace(cap, lower_limit=suited.lower_limit, lower_cap=suited.lower_cap)
        if self.upper_limit < suited.upper_limit < np.inf:
            cap = replace(cap, upper_limit=suited.upper_limit, upper_cap=suited.upper_cap)
        return cap

    def applied(self, values: ndarray, previous: float) -> ndarray:
        """Cap each of `values` as though it followed the value `previous`."""
        origin = previous if self.kind == "step" else 0.0
        sizes = values - origin
        capped = np.where(sizes < self.lower_limit, origin + self.lower_cap, values)
        return np.where(sizes > self.upper_limit, origin + self.upper_cap, capped)

    def _is_extreme(self, values: ndarray, previous: ndarray) -> ndarray:
        sizes = values - previous if self.kind == "step" else values
        return (sizes < self.lower_limit) | (sizes > self.upper_limit)


def _find_side(distances: ndarray, most_outliers: int, kind: Kind) -> _Side:
    """Set the limit and the cap by the `distances` from the median that are not outliers.

    The outliers are the largest group that all lie beyond the limit of the rest. As in Rosner's test, one
    outlier cannot then hide another, nor change how another is treated.
    """
    ascending = np.sort(distances)
    counts = np.arange(1, len(ascending) + 1)
    if kind != "level":
        # Steps with no move do not count, or a peg's cap would be so small that it passed for rounding.
        counts = np.cumsum(ascending > 0).clip(min=1)
    # Entry n of each of these is of the distances that remain without the n largest.
    largest = ascending[::-1]
    sds = np.sqrt(np.cumsum(ascending**2) / counts)[::-1]
    references = largest[_REFERENCE_RANK - 1 :]

    def limit_without(count: int) -> float:
        # Where nearly every value is the same, nothing shows what is ordinary.
        if not references[count]:
            return np.inf
        return max(_TIMES_THE_REFERENCE * references[count], _LIMIT_SDS[kind] * sds[count])

    outliers = 0
    for count in range(most_outliers, 0, -1):
        if largest[count - 1] > limit_without(count):
            outliers = count
            break
    limit = limit_without(outliers)
    if kind == "level":
        return _Side(limit, cap=largest[outliers])
    if kind == "shock":
        return _Side(limit, cap=limit)
    return _Side(limit, cap=max(references[outliers], _CAP_SDS * sds[outliers]))
