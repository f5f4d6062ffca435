"""Joining newly read data to a run's history, without losing or silently mixing any."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from regimecast.data import DAY, Finding, Reading
from regimecast.data.series.screening import tick
from regimecast.data.series.sizes import check_observations
from regimecast.errors import InputError
from regimecast.model import Problem, centre_and_spread

_TOLERANCE = 0.01  # of the transformed series' spread
_SHORTEST_PERIOD = 5 * DAY
_MOST_UNMATCHED, _MOST_DROPPED = 0.1, 0.01  # shares of the overlap's dates


@dataclass(frozen=True, eq=False)
class Splice:
    reading: Reading
    revised: pd.Index  # the steps of the old history that changed, appeared or went
    notes: tuple[str, ...]


def splice(old: Problem, new: Reading, insist: bool = False) -> Splice:
    """`insist` accepts a whole history from the run's own source even if most of it has changed."""
    history, label = old.reading.series, old.observations.cadence.label
    fresh = _comparable(old, new)
    is_other_source = new.source is not None and (new.source, new.column) != (
        old.reading.source,
        old.reading.column,
    )
    is_whole = new.series.index[0] <= history.index[0]
    _require_same_dates(old, fresh, _MOST_DROPPED if is_whole and is_other_source else _MOST_UNMATCHED)
    _require_same_values(old, fresh, is_whole, is_other_source, insist)

    # A whole history from another source stands alone. Otherwise rows that the new data lack are kept.
    lacking = history.drop(fresh.index, errors="ignore").drop(_unfinished(old, fresh), errors="ignore")
    kept = lacking.iloc[:0] if is_whole and is_other_source else lacking
    joined = pd.concat([_rescaled(old, kept, fresh), fresh]).sort_index().rename(history.name)
    check_observations(len(joined))

    notes = []
    if holes := int((kept.index > fresh.index[0]).sum()):
        notes.append(f"The new data lack {holes:,} of the run's dates, whose values were kept.")
    lasting = tuple(finding for finding in old.reading.findings if finding.kind == "spliced")
    if is_other_source and is_whole:
        notes.append("The whole history now comes from the new source, which later updates will read.")
        notes += [f"It lacks {len(lacking):,} of the run's dates, which are dropped."] * bool(len(lacking))
        lasting = ()
    elif is_other_source:
        notes.append(f"Spliced: from {label(fresh.index[0])} on, the values come from another source.")
        lasting += (Finding("spliced", notes[-1], label(fresh.index[0])),)
    elif old.reading.source and (len(kept) or new.source is None):
        lasting += (Finding("kept", "Kept in the run: observations that the source may no longer hold."),)
    origin = new if new.source else replace(old.reading, findings=())
    reading = replace(origin, series=joined, labels=old.reading.labels, findings=lasting + origin.findings)
    return Splice(reading, _differences(old, joined.loc[: history.index[-1]]), tuple(notes))


def _comparable(old: Problem, new: Reading) -> pd.Series:
    """The new data from the run's first date on, if they reach its last."""
    history, fresh, label = old.reading.series, new.series, old.observations.cadence.label
    if fresh.index.name != history.index.name:
        raise InputError("the run and the new data must both have dates, or neither")
    if fresh.index[-1] < history.index[-1]:
        raise InputError(
            f"the new data end at {label(fresh.index[-1])}, before the run's {label(history.index[-1])}: "
            "they look truncated, so the run is unchanged"
        )
    if fresh.index[0] > history.index[-1]:
        raise InputError(
            f"the new data start at {label(fresh.index[0])}, after the run's {label(history.index[-1])}: "
            "they must overlap it, to show that they are the same series with nothing missing"
        )
    return fresh.loc[history.index[0] :]


def _unfinished(old: Problem, fresh: pd.Series) -> pd.Index:
    """Some vendors date a week or month in progress by its latest day, and move that date as it goes."""
    index, step = old.reading.series.index, old.observations.cadence.step_seconds or 0
    if step < _SHORTEST_PERIOD:
        return index[:0]
    is_superseded = (fresh.index[fresh.index.searchsorted(index[-1])] - index[-1]).total_seconds() < step
    return index[-1:] if is_superseded else index[:0]


def _require_same_dates(old: Problem, fresh: pd.Series, most_lacking: float) -> None:
    ours, theirs = old.reading.series.loc[fresh.index[0] :], fresh.loc[: old.reading.series.index[-1]]
    common = len(ours.index.intersection(theirs.index))
    lacking, extra = len(ours) - common, len(theirs) - common
    if (
        not common
        or lacking > max(2, most_lacking * len(ours))
        or extra > max(2, _MOST_UNMATCHED * len(ours))
    ):
        raise InputError(
            f"the new data and the run differ in {lacking + extra:,} dates where they overlap: "
            "the data look broken or have another spacing, so the run is unchanged"
        )


def _require_same_values(
    old: Problem, fresh: pd.Series, is_whole: bool, is_other: bool, insist: bool
) -> None:
    """A revision is a few corrections, or modest ones to part of the history, or slight ones to all of it."""
    ours, theirs = old.reading.series.align(fresh, join="inner")
    steps, differs = _compare(old, ours, theirs)
    if steps.empty:  # a single price has no return to compare
        differs = ~np.isclose(ours, theirs, rtol=1e-6, atol=0)
    if not differs.any():
        return
    if len(steps) and (is_whole or not is_other):
        gaps = (steps["old"] - steps["new"]).abs() / centre_and_spread(old.hmm.values)[1]
        is_modest = differs.sum() <= max(4, 0.01 * len(steps)) or gaps[differs].median() < 2
        if (differs.mean() <= 0.5 and is_modest) or (is_whole and gaps.pow(2).mean() < 0.1**2):
            return
        if insist and is_whole and not is_other:
            return
    raise InputError(
        f"the new data disagree with the run on {differs.sum():,} of {len(differs):,} overlapping steps, "
        "so they are not joined to it: if they are right, fit them afresh"
    )


def _rescaled(old: Problem, kept: pd.Series, fresh: pd.Series) -> pd.Series:
    """A dividend or split rescales all earlier adjusted prices. Kept rows follow the next common date."""
    if old.spec.transform != "log-return":
        return kept
    ratios = (fresh / old.reading.series).where(fresh > 0).replace(np.inf, np.nan).dropna()
    # A rescaling holds from one date to the next, and a corrected price does not.
    ratios = ratios[::-1].rolling(3, min_periods=1).median()[::-1]
    return kept * ratios.reindex(kept.index, method="bfill").fillna(1.0)


def _differences(old: Problem, overlap: pd.Series) -> pd.Index:
    steps, differs = _compare(old, old.reading.series, overlap)
    return steps.index[differs]


def _compare(old: Problem, ours: pd.Series, theirs: pd.Series) -> tuple[pd.DataFrame, np.ndarray]:
    """Both on the transformed scale, and where they differ by more than noise."""
    apply = old.observations.transform.apply
    steps = pd.concat({"old": apply(ours), "new": apply(theirs)}, axis="columns", sort=True)
    tolerance = np.full(len(steps), _TOLERANCE * centre_and_spread(old.hmm.values)[1])
    if old.spec.transform == "log-return":
        # Rescaled prices are rounded afresh, which moves the returns of low prices visibly.
        rounding = (tick(ours) / ours + tick(theirs) / theirs).abs() / 2
        rescaled = (theirs / ours).rolling(21, center=True, min_periods=1).median().sub(1).abs() > 1e-9
        tolerance += (rounding + rounding.shift()).where(rescaled).reindex(steps.index).fillna(0).to_numpy()
    return steps, ~((steps["old"] - steps["new"]).abs().to_numpy() <= tolerance)
