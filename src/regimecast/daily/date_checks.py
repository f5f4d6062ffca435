"""Checks that the dates of new data carry on from a run's history. Each raises an error if they do not."""

import numpy as np
import pandas as pd

from regimecast.data import DAY, cadence
from regimecast.data.series.cadences import CALENDAR_UNITS
from regimecast.errors import InputError

# These are shares of the history's dates in the overlap.
_MOST_UNMATCHED = 0.1
_MOST_DROPPED = 0.01

# These are numbers of rows.
_ALWAYS_ALLOWED = 2
_MOST_WITHDRAWN = 5
_FEWEST_FOR_A_CADENCE = 3


def require_to_reach_the_end(history: pd.Index, fresh: pd.Index, may_withdraw: bool) -> None:
    """Refuse new dates that start after the history's last, or end before it.

    If the source `may_withdraw` rows, they may end a few rows early.
    """
    label = cadence(history).label
    withdrawn = int((history > fresh[-1]).sum())
    are_few = withdrawn <= _MOST_WITHDRAWN
    if withdrawn and not (may_withdraw and are_few):
        message = (
            f"the new data end at {label(fresh[-1])}, before the run's {label(history[-1])}: "
            "they look truncated, so the run is unchanged"
        )
        if are_few:
            message += ". If the source withdrew those rows, --refit follows it"
        raise InputError(message)
    if fresh[0] > history[-1]:
        raise InputError(
            f"the new data start at {label(fresh[0])}, after the run's {label(history[-1])}: "
            "they must overlap it, to show that they are the same series with nothing missing"
        )


def require_same_dates(history: pd.Index, fresh: pd.Index, replaces_history: bool) -> None:
    """Refuse new dates that differ much from the history's where they overlap.

    Data that replace the history may lack fewer, since the dates that they lack are dropped.
    """
    old = history[(history >= fresh[0]) & (history <= fresh[-1])]
    new = fresh[fresh <= history[-1]]
    common = len(old.intersection(new))
    lacking = len(old) - common
    extra = len(new) - common
    share_that_may_lack = _MOST_DROPPED if replaces_history else _MOST_UNMATCHED
    most_lacking = max(_ALWAYS_ALLOWED, share_that_may_lack * len(old))
    most_extra = max(_ALWAYS_ALLOWED, _MOST_UNMATCHED * len(old))
    if not common or lacking > most_lacking or extra > most_extra:
        raise InputError(
            f"the new data and the run differ in {lacking + extra:,} dates where they overlap: "
            "the data look broken, or are spaced or dated differently, so the run is unchanged. "
            "If they are right, fit them afresh"
        )


def require_same_cadence(history: pd.Index, fresh: pd.Index) -> None:
    """Refuse rows after the history's end that come much more or much less often than its own."""
    added = fresh[fresh > history[-1]]
    old = cadence(history)
    new = cadence(history[-1:].append(added))
    if not (old.step_seconds and new.step_seconds):
        return
    # A long weekend makes a daily step four times as long.
    largest_ratio = 2.5 if old.step_seconds > DAY else 4.5
    is_like_step = 0.4 < new.step_seconds / old.step_seconds < largest_ratio
    has_other_step = len(added) >= _FEWEST_FOR_A_CADENCE and not is_like_step
    has_gained_times = len(added) > 1 and old.resolution == "D" and new.resolution != "D"
    if has_other_step or has_gained_times:
        raise InputError(
            f"the run has a value each {old.unit}, but the new rows one each {new.unit}, "
            "so the run is unchanged"
        )


def require_one_a_period(history: pd.Index, joined: pd.Index) -> None:
    """Refuse daily rows that reach a weekly or slower run one at a time.

    A single short step is only a period in progress, so it takes two.
    """
    steps = cadence(history)
    if steps.unit not in CALENDAR_UNITS:
        return
    last_gaps = np.diff(joined[-3:].to_numpy()) / np.timedelta64(1, "s")
    half_a_step = (steps.step_seconds or 0) / 2
    if (last_gaps < half_a_step).all():
        raise InputError(
            f"the run has a value each {steps.unit}, but the new data end with three in one, "
            "so the run is unchanged"
        )
