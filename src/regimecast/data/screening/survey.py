"""What deserves a look, whether or not it is set aside: long gaps, stale runs and suspect jumps."""

import numpy as np
import pandas as pd

from regimecast.data.screening.calendars import LONGEST_USUAL_GAP
from regimecast.data.screening.jumps import sizes_in_hindsight
from regimecast.data.series.cadences import Cadence, cadence, gaps_in_days
from regimecast.data.series.findings import Finding, Kind
from regimecast.data.series.spans import spans

_LONGEST_HOLIDAY_DAYS = 5
_SHORTEST_STALE_RUN = 5
_SUSPECT_MOVE = 15  # in medians of the moves around it

# This is the number of findings of one kind, with the worst few of them.
type Tally = tuple[int, list[Finding]]


def survey(series: pd.Series, most: int = 5) -> dict[Kind, Tally]:
    """Count the findings of each kind, and list up to `most` of the worst."""
    steps = cadence(series.index)
    return {
        "gap": _gaps(series, steps, most),
        "stale run": _stale_runs(series, steps, most),
        "jump": _jumps(series, steps, most),
    }


def _gaps(series: pd.Series, steps: Cadence, most: int) -> Tally:
    if not steps.step_seconds:
        return 0, []
    days = gaps_in_days(series.index)
    is_long = days > max(_LONGEST_HOLIDAY_DAYS, LONGEST_USUAL_GAP * steps.step_days)
    findings = []
    for row in _worst(is_long, days, most):
        start, end = steps.labels(series.index[[row, row + 1]])
        findings.append(Finding("gap", f"{days[row]:,.0f} days", start, end))
    return int(is_long.sum()), findings


def _stale_runs(series: pd.Series, steps: Cadence, most: int) -> Tally:
    values = series.to_numpy()
    firsts, lasts = spans(values)
    lengths = lasts - firsts + 1
    is_stale = lengths >= _SHORTEST_STALE_RUN
    findings = []
    for run in _worst(is_stale, lengths, most):
        start, end = steps.labels(series.index[[firsts[run], lasts[run]]])
        detail = f"{values[firsts[run]]:g} for {steps.count(lengths[run])}"
        findings.append(Finding("stale run", detail, start, end))
    return int(is_stale.sum()), findings


def _jumps(series: pd.Series, steps: Cadence, most: int) -> Tally:
    values = series.to_numpy()
    sizes = sizes_in_hindsight(pd.Series(np.diff(values))).to_numpy()
    is_suspect = sizes > _SUSPECT_MOVE
    findings = []
    for row in _worst(is_suspect, sizes, most):
        start, end = steps.labels(series.index[[row, row + 1]])
        findings.append(Finding("jump", f"{values[row]:g} to {values[row + 1]:g}", start, end))
    return int(is_suspect.sum()), findings


def _worst(is_found: np.ndarray, severities: np.ndarray, most: int) -> list[int]:
    """List the positions of the `most` severe findings, worst first."""
    positions = np.flatnonzero(is_found)
    order = np.argsort(-severities[positions], kind="stable")
    return positions[order[:most]].tolist()
