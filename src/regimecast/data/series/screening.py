"""What in a clean series still deserves a look: long gaps, stale runs and suspect jumps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from regimecast.data.series.cadences import DAY, cadence
from regimecast.data.series.spans import spans

LONGEST_HOLIDAY_DAYS = 5
SHORTEST_STALE_RUN = 5
SUSPECT_MOVE = 15  # in typical moves of the steps around it
NEIGHBOURHOOD = 61


@dataclass(frozen=True)
class Finding:
    start: str
    end: str
    detail: str


@dataclass(frozen=True)
class Findings:
    count: int
    worst: list[Finding]


def inspect(series: pd.Series, most: int = 5) -> dict[str, Findings]:
    """For "gaps", "stale_runs" and "jumps": how many there are, and the worst few."""
    steps = cadence(series.index)
    values = series.to_numpy()
    days = np.diff(series.index.to_numpy()) / np.timedelta64(1, "D") if steps.step_seconds else np.empty(0)
    gaps = np.flatnonzero(days > max(LONGEST_HOLIDAY_DAYS, 1.6 * (steps.step_seconds or 0) / DAY))
    run_starts, run_lengths = _stale_runs(values)
    sizes = _move_sizes(values)
    jumps = np.flatnonzero(sizes > SUSPECT_MOVE)

    def worst(severity: np.ndarray) -> np.ndarray:
        return np.argsort(-severity, kind="stable")[:most]

    def finding(first: int, last: int, detail: str) -> Finding:
        return Finding(steps.label(series.index[first]), steps.label(series.index[last]), detail)

    longest = worst(run_lengths)
    return {
        "gaps": Findings(
            len(gaps), [finding(i, i + 1, f"{days[i]:,.0f} days") for i in gaps[worst(days[gaps])]]
        ),
        "stale_runs": Findings(
            len(run_starts),
            [
                finding(i, i + n - 1, f"{values[i]:g} for {steps.count(n)}")
                for i, n in zip(run_starts[longest], run_lengths[longest], strict=True)
            ],
        ),
        "jumps": Findings(
            len(jumps),
            [finding(i, i + 1, f"{values[i]:g} to {values[i + 1]:g}") for i in jumps[worst(sizes[jumps])]],
        ),
    }


def _stale_runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts, ends = spans(values)
    lengths = ends - starts + 1
    return starts[lengths >= SHORTEST_STALE_RUN], lengths[lengths >= SHORTEST_STALE_RUN]


def _move_sizes(values: np.ndarray) -> np.ndarray:
    """Each move over the typical move near it, so that a turbulent month is not a month of suspects."""
    moves = pd.Series(np.abs(np.diff(values)))
    typical = moves.where(moves > 0).rolling(NEIGHBOURHOOD, center=True, min_periods=5).median()
    return (moves / typical).fillna(0).to_numpy()
