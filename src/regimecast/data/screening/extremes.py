"""Capping the few steps that lie far beyond all the others, so that they cannot own a regime."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy import ndarray

# A "change" is capped at a large ordinary one, and a "shock" at the limit itself, so that a GARCH variance
# still leaps. A "level" is capped at its ordinary extremes, and a "step" is the move of a level.
type Kind = Literal["change", "shock", "level", "step"]

_FEWEST_VALUES = 20
_RANK, _TIMES_THAT_RANK = 3, 2.0
_LIMIT_SDS = {"change": 8.0, "shock": 8.0, "step": 12.0, "level": 6.0}
_CAP_SDS = 4.0


class _Side(NamedTuple):
    """A value beyond the `limit` is extreme, and is replaced by the `cap`."""

    limit: float
    cap: float


@dataclass(frozen=True)
class Cap:
    kind: Kind
    lower_limit: float = -np.inf
    lower_cap: float = -np.inf
    upper_limit: float = np.inf
    upper_cap: float = np.inf

    @classmethod
    def of(cls, values: ndarray, kind: Kind) -> "Cap":
        """The cap that suits these values, which for a step are the levels themselves."""
        sample = np.diff(values) if kind == "step" else values
        sample = sample[np.isfinite(sample)]
        if len(sample) < _FEWEST_VALUES:
            return cls(kind)
        centre = float(np.median(sample))
        deviations = sample - centre
        most = int(np.clip(len(sample) // 100, 4, 20))
        if kind == "level":  # which may be far more spread out on one side
            below = _side(-deviations[deviations <= 0], most, kind)
            above = _side(deviations[deviations >= 0], most, kind)
        else:
            below = above = _side(np.abs(deviations), most, kind)
        return cls(kind, centre - below.limit, centre - below.cap, centre + above.limit, centre + above.cap)

    def along(self, values: ndarray) -> tuple[ndarray, "Cap"]:
        """The capped values, and this cap as it stands after them.

        It widens wherever the values before an extreme one show that such sizes have become ordinary. No
        value depends on a later one.
        """
        capped, cap = values.copy(), self
        previous = np.r_[np.nan, values[:-1]]
        for row in np.flatnonzero(self._is_extreme(values, previous)).tolist():
            if cap._is_extreme(values[row], previous[row]):
                cap = cap.widened(values[:row])
                capped[row] = cap.applied(values[row], previous[row])
        return capped, cap

    def widened(self, history: ndarray) -> "Cap":
        """The wider, on each side, of this cap and the one that suits `history`."""
        own, cap = Cap.of(history, self.kind), self
        if -np.inf < own.lower_limit < cap.lower_limit:
            cap = replace(cap, lower_limit=own.lower_limit, lower_cap=own.lower_cap)
        if cap.upper_limit < own.upper_limit < np.inf:
            cap = replace(cap, upper_limit=own.upper_limit, upper_cap=own.upper_cap)
        return cap

    def applied(self, values: ndarray, previous: float) -> ndarray:
        """Each of `values` capped, were it to follow the value `previous`."""
        origin = previous if self.kind == "step" else 0.0
        capped = np.where(values - origin < self.lower_limit, origin + self.lower_cap, values)
        return np.where(values - origin > self.upper_limit, origin + self.upper_cap, capped)

    def _is_extreme(self, values: ndarray, previous: ndarray) -> ndarray:
        sizes = values - previous if self.kind == "step" else values
        return (sizes < self.lower_limit) | (sizes > self.upper_limit)


def _side(distances: ndarray, most: int, kind: Kind) -> _Side:
    """Peel off the largest number of `distances`, up to `most`, that all lie beyond the limit of the rest.

    As in Rosner's test, one outlier cannot then hide another, nor change how another is treated.
    """
    ordered = np.sort(distances)[::-1]
    # Steps with no move do not count, or a peg's cap would be so small that it passed for rounding.
    counts = np.arange(1, len(ordered) + 1) if kind == "level" else np.cumsum(ordered[::-1] > 0).clip(min=1)
    sds = np.sqrt(np.cumsum(ordered[::-1] ** 2) / counts)[::-1]

    def limit(peeled: int) -> float:
        reference = ordered[peeled + _RANK - 1]
        # Where nearly every value is the same, nothing shows what is ordinary.
        return max(_TIMES_THAT_RANK * reference, _LIMIT_SDS[kind] * sds[peeled]) if reference else np.inf

    peeled = next((count for count in range(most, 0, -1) if ordered[count - 1] > limit(count)), 0)
    if kind == "level":
        return _Side(limit(peeled), ordered[peeled])
    if kind == "shock":
        return _Side(limit(peeled), limit(peeled))
    return _Side(limit(peeled), max(ordered[peeled + _RANK - 1], _CAP_SDS * sds[peeled]))
