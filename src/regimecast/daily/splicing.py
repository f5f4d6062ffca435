"""Joining newly read data to a run's history, without losing or silently mixing any."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from regimecast.daily.revisions import Comparer, is_cut_short
from regimecast.data import DAY, Finding, Reading, Transform, cadence, on_steps
from regimecast.data.parsing.extraction import without_strays
from regimecast.data.screening.reasons import BAD_VALUES
from regimecast.data.screening.screen import reasons_of
from regimecast.data.screening.splits import joined_evidence
from regimecast.data.series.cadences import CALENDAR_UNITS
from regimecast.data.series.sizes import check_observations
from regimecast.data.series.window import last_of_each
from regimecast.errors import InputError

_SHORTEST_PERIOD = 5 * DAY
_MOST_UNMATCHED, _MOST_DROPPED = 0.1, 0.01  # shares of the overlap's dates
_MOST_WITHDRAWN, _FEWEST_FOR_A_CADENCE = 5, 3


@dataclass(frozen=True, eq=False)
class Splice:
    reading: Reading
    revised: pd.Index  # the steps of the old history that changed, appeared or went
    notes: tuple[str, ...]


def splice(old: Reading, new: Reading, transform: Transform, insist: bool = False) -> Splice:
    """`insist` follows the run's own source, even where that has changed much or withdrawn rows."""
    history, label = _settled(old, new, transform), cadence(old.series.index).label
    is_other_source = new.source is not None and _origin(new) != _origin(old)
    is_whole, follows = new.series.index[0] <= history.index[0], insist and not is_other_source
    fresh, comparer = _comparable(history, new.series, follows), Comparer(history, transform)
    _require_same_dates(history, fresh, _MOST_DROPPED if is_whole and is_other_source else _MOST_UNMATCHED)
    _require_same_cadence(history, fresh)
    fresh = _uncut(history, fresh, comparer)
    ours, theirs = history.align(fresh, join="inner")
    reasons = reasons_of(old).reindex(ours.index)
    if not (is_set_aside := reasons.isin(BAD_VALUES)).all():  # the source is welcome to mend those
        ours, theirs = ours[~is_set_aside], theirs[~is_set_aside]
    if not (comparer.is_revision(ours, theirs, is_whole, is_other_source) or (follows and is_whole)):
        differs = comparer.steps(ours, theirs)[1]
        raise InputError(
            f"the new data disagree with the run on {max(differs.sum(), 1):,} of {max(len(differs), 1):,} "
            "overlapping steps, so they are not joined to it: if they are right, fit them afresh"
        )

    # A whole history from another source stands alone. Otherwise rows that the new data lack are kept.
    lacking = history.drop(fresh.index, errors="ignore").drop(_unfinished(history, fresh), errors="ignore")
    kept = lacking[lacking.index < fresh.index[0]] if follows or (is_whole and is_other_source) else lacking
    joined = pd.concat([_rescaled(history, kept, fresh) if comparer.is_price else kept, fresh])
    joined = joined.sort_index().rename(history.name)
    joined = last_of_each(joined, new.options.every) if new.options.every else joined
    check_observations(len(joined))
    _require_one_a_period(history, joined)

    notes = []
    if holes := int((kept.index > fresh.index[0]).sum()):
        notes.append(
            f"The new data lack {holes:,} of the run's dates, whose values were kept. A refit drops them."
        )
    elif follows and len(kept) < len(lacking):
        notes.append(f"The source lacks {len(lacking) - len(kept):,} of the run's dates, which are dropped.")
    lasting = tuple(finding for finding in old.findings if finding.kind == "spliced")
    if is_other_source and is_whole:
        notes.append("The whole history now comes from the new source, which later updates will read.")
        notes += [f"It lacks {len(lacking):,} of the run's dates, which are dropped."] * bool(len(lacking))
        lasting = ()
    elif is_other_source:
        notes.append(f"Spliced: from {label(fresh.index[0])} on, the values come from another source.")
        lasting += (Finding("spliced", notes[-1], label(fresh.index[0])),)
    elif old.source and (len(kept) or new.source is None):
        lasting += (Finding("kept", "Kept in the run: observations that the source may no longer hold."),)
    origin = new if new.source else replace(old, findings=())
    blanks = [each.blanks for each in (old, new) if each.blanks is not None]
    reading = replace(
        origin,
        series=joined,
        labels=old.labels,
        findings=lasting + tuple(each for each in origin.findings if each.kind != "unread end"),
        options=origin.options.screening_as(new.options),
        blanks=joined.index[:0].append(blanks),
        evidence=joined_evidence(old, new),
        daily=_daily(old, new, joined) if new.options.every else None,
    )
    steps, differs = comparer.steps(history, joined.loc[: history.index[-1]])
    return Splice(reading, steps.index[differs], tuple(notes))


def _daily(old: Reading, new: Reading, joined: pd.Series) -> pd.Series:
    """The daily closes behind a thinned series. The run's own follow any rescaling of its prices."""
    factors = (joined / old.series).replace([np.inf, -np.inf], np.nan).dropna()
    later = new.series if new.daily is None else new.daily
    earlier = old.unthinned[old.unthinned.index < later.index[0]]
    earlier = earlier * factors.reindex(earlier.index, method="bfill").fillna(1.0)
    every = pd.concat([earlier, later, joined])
    return every[~every.index.duplicated(keep="last")].sort_index()


def _origin(reading: Reading) -> tuple[str | None, ...]:
    return reading.source, reading.column, reading.options.ticker


def _settled(old: Reading, new: Reading, transform: Transform) -> pd.Series:
    """The run's rows, less those that are set aside at its end and that the new data speak for."""
    if new.series.index.name != old.series.index.name:
        raise InputError("the run and the new data must both have dates, or neither")
    history, last = without_strays(old.series)[0], on_steps(old, transform).index[-1]
    return history[(history.index <= last) | (history.index <= new.series.index[0])]


def _comparable(history: pd.Series, fresh: pd.Series, follows: bool) -> pd.Series:
    """The new data from the run's first date on, if they reach its last."""
    label, withdrawn = cadence(history.index).label, int((history.index > fresh.index[-1]).sum())
    if withdrawn > follows * _MOST_WITHDRAWN:
        advice = ". If the source withdrew those rows, --refit follows it" * (withdrawn <= _MOST_WITHDRAWN)
        raise InputError(
            f"the new data end at {label(fresh.index[-1])}, before the run's {label(history.index[-1])}: "
            f"they look truncated, so the run is unchanged{advice}"
        )
    if fresh.index[0] > history.index[-1]:
        raise InputError(
            f"the new data start at {label(fresh.index[0])}, after the run's {label(history.index[-1])}: "
            "they must overlap it, to show that they are the same series with nothing missing"
        )
    return fresh.loc[history.index[0] :]


def _uncut(history: pd.Series, fresh: pd.Series, comparer: Comparer) -> pd.Series:
    """A file may stop in the middle of a number, which is its oldest if it is newest first."""
    fresh, ratios = fresh.copy(), (fresh / history).dropna()
    for date, neighbours in ((fresh.index[0], ratios.iloc[1:4]), (fresh.index[-1], ratios.iloc[-4:-1])):
        if date in history.index:
            expected = history[date] * (neighbours.median() if comparer.is_price and len(neighbours) else 1)
            fresh[date] = expected if is_cut_short(fresh[date], expected) else fresh[date]
    return fresh


def _require_same_cadence(history: pd.Series, fresh: pd.Series) -> None:
    added = fresh.index[fresh.index > history.index[-1]]
    ours, theirs = cadence(history.index), cadence(history.index[-1:].append(added))
    if not (ours.step_seconds and theirs.step_seconds):
        return
    ratio = theirs.step_seconds / ours.step_seconds if len(added) >= _FEWEST_FOR_A_CADENCE else 1
    has_gained_times = ours.resolution == "D" != theirs.resolution and len(added) > 1
    if has_gained_times or not 0.4 < ratio < (2.5 if ours.step_seconds > DAY else 4.5):
        raise InputError(
            f"the run has a value each {ours.unit}, but the new rows one each {theirs.unit}, "
            "so the run is unchanged"
        )


def _require_one_a_period(history: pd.Series, joined: pd.Series) -> None:
    """Daily rows may come one an update. A single short step is only a period in progress."""
    steps, gaps = cadence(history.index), np.diff(joined.index[-3:].to_numpy())
    if steps.unit in CALENDAR_UNITS and (gaps / np.timedelta64(1, "s") < (steps.step_seconds or 0) / 2).all():
        raise InputError(
            f"the run has a value each {steps.unit}, but the new data end with three in one, "
            "so the run is unchanged"
        )


def _unfinished(history: pd.Series, fresh: pd.Series) -> pd.Index:
    """Some vendors date a week or month in progress by its latest day, and move that date as it goes."""
    index, step = history.index, cadence(history.index).step_seconds or 0
    if step < _SHORTEST_PERIOD or fresh.index[-1] < index[-1]:
        return index[:0]
    is_superseded = (fresh.index[fresh.index.searchsorted(index[-1])] - index[-1]).total_seconds() < step
    return index[-1:] if is_superseded else index[:0]


def _require_same_dates(history: pd.Series, fresh: pd.Series, most_lacking: float) -> None:
    ours, theirs = history.loc[fresh.index[0] : fresh.index[-1]], fresh.loc[: history.index[-1]]
    common = len(ours.index.intersection(theirs.index))
    lacking, extra = len(ours) - common, len(theirs) - common
    if (
        not common
        or lacking > max(2, most_lacking * len(ours))
        or extra > max(2, _MOST_UNMATCHED * len(ours))
    ):
        raise InputError(
            f"the new data and the run differ in {lacking + extra:,} dates where they overlap: "
            "the data look broken, or are spaced or dated differently, so the run is unchanged. "
            "If they are right, fit them afresh"
        )


def _rescaled(history: pd.Series, kept: pd.Series, fresh: pd.Series) -> pd.Series:
    """A dividend or split rescales all earlier adjusted prices. Kept rows follow the next common date."""
    ratios = (fresh / history).where(fresh > 0).replace(np.inf, np.nan).dropna()
    # A rescaling holds from one date to the next, and a corrected price does not.
    if len(ratios) < 3 and np.isclose(ratios, 1).any():
        return kept
    ratios = ratios[::-1].rolling(3, min_periods=1).median()[::-1]
    return kept * ratios.reindex(kept.index, method="bfill").fillna(1.0)
