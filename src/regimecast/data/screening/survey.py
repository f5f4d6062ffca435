"""What deserves a look, whether or not it is set aside: long gaps, stale runs and suspect jumps."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from regimecast.data.series.cadences import DAY, cadence
from regimecast.data.series.findings import Finding, Kind
from regimecast.data.series.spans import spans

LONGEST_HOLIDAY_DAYS = 5
SHORTEST_STALE_RUN = 5
SUSPECT_MOVE = 15  # in typical moves of the steps around it
NEIGHBOURHOOD = 61


def survey(series: pd.Series, most: int = 5) -> dict[Kind, tuple[int, list[Finding]]]:
    """For each kind of finding: how many there are, and the worst few."""
    steps = cadence(series.index)
    values = series.to_numpy()
    days = np.diff(series.index.to_numpy()) / np.timedelta64(1, "D") if steps.step_seconds else np.empty(0)
    gaps = np.flatnonzero(days > max(LONGEST_HOLIDAY_DAYS, 1.6 * (steps.step_seconds or 0) / DAY))
    starts, ends = spans(values)
    starts, ends = np.array([starts, ends])[:, ends - starts + 1 >= SHORTEST_STALE_RUN]
    sizes = _move_sizes(values)
    jumps = np.flatnonzero(sizes > SUSPECT_MOVE)

    def worst(
        kind: Kind,
        firsts: np.ndarray,
        lasts: np.ndarray,
        severity: np.ndarray,
        detail: Callable[[int, int], str],
    ) -> dict[Kind, tuple[int, list[Finding]]]:
        ends = np.c_[firsts, lasts][np.argsort(-severity, kind="stable")[:most]]
        found = [Finding(kind, detail(i, j), *steps.labels(series.index[[i, j]])) for i, j in ends]
        return {kind: (len(firsts), found)}

    return (
        worst("gap", gaps, gaps + 1, days[gaps], lambda i, _: f"{days[i]:,.0f} days")
        | worst(
            "stale run",
            starts,
            ends,
            ends - starts,
            lambda i, j: f"{values[i]:g} for {steps.count(j - i + 1)}",
        )
        | worst("jump", jumps, jumps + 1, sizes[jumps], lambda i, j: f"{values[i]:g} to {values[j]:g}")
    )


def _move_sizes(values: np.ndarray) -> np.ndarray:
    """Each move over the typical move near it, so that a turbulent month is not a month of suspects."""
    moves = pd.Series(np.abs(np.diff(values)))
    typical = moves.where(moves > 0).rolling(NEIGHBOURHOOD, center=True, min_periods=5).median()
    return (moves / typical).fillna(0).to_numpy()
