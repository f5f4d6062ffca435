"""What screening found, in words."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from regimecast.data.screening.screen import BAD_CHANGES, BAD_VALUES, DOUBT, NO_STEP, NO_VALUE, reasons_of
from regimecast.data.series.cadences import cadence
from regimecast.data.series.reading import Reading
from regimecast.data.series.spans import spans
from regimecast.wording import counted

_SENTENCES = {
    NO_STEP: "Set aside: {rows} {when} for times when the market was shut, filled with the value before.",
    NO_VALUE: "No value for {steps} {when}. The regimes move on unseen, and no change is taken across it.",
    "bad print": "Set aside as a bad print: {value} {when}, an extreme outlier after {before}.",
    "unconfirmed": "Set aside until a later row confirms it: {value} {when}, an extreme outlier.",
    "other units": "Set aside as being in other units: {rows} {when}, starting at {value}.",
    "not positive": "Set aside as not positive, so that it has no logarithm: {value} {when}.",
    "frozen": "Set aside as a frozen feed: {identical} identical values in a row, repeated {when}.",
    "split": "Set aside as a split: the change from {before} to {value} {when}.",
    "change of units": "Set aside as a change of units: the change from {before} to {value} {when}.",
    "undoing": "Set aside as the undoing of a bad print: the change from {before} to {value} {when}.",
    DOUBT: "Kept: the change from {before} to {value} {when}. The data cannot tell if it is a split.",
}


@dataclass(frozen=True)
class Flag:
    reason: str
    set_aside: bool
    dates: list[str]
    detail: str


def flags(reading: Reading) -> list[Flag]:
    """One for each stretch of rows. Filled rows share one, and so do single missing steps."""
    reasons, series = reasons_of(reading), reading.series
    strays = [each for each in reading.findings if each.kind == "stray date"]
    found = [Flag(each.kind, True, [str(each.start)], each.detail) for each in strays]
    if reasons.empty:
        return found
    filled, rest = reasons[reasons == NO_STEP], reasons[reasons != NO_STEP]
    steps = series.index.union(rest.index).drop(filled.index)
    stretches, singles, rhythm = [filled], list[pd.Series](), cadence(steps)
    for reason, own in rest.groupby(rest):
        joined = reason not in (*BAD_CHANGES, DOUBT)
        for first, last in zip(
            *spans(steps.get_indexer(own.index) - joined * np.arange(len(own))), strict=True
        ):
            (singles if reason == NO_VALUE and first == last else stretches).append(
                own.iloc[first : last + 1]
            )
    stretches += [pd.concat(singles)] if singles else []
    for stretch in sorted((each for each in stretches if len(each)), key=lambda each: each.index[-1]):
        dates, row = rhythm.labels(stretch.index), int(series.index.searchsorted(stretch.index[0]))
        detail = _SENTENCES[reason := stretch.iloc[0]].format(
            when=f"at {dates[0]}" if len(dates) == 1 else f"from {dates[0]} to {dates[-1]}",
            value=f"{series.iloc[row]:.8g}",
            before=f"{series.iloc[max(row - 1, 0)]:.8g}",
            rows=counted(len(dates), "row"),
            steps=counted(len(dates), rhythm.unit),
            identical=len(dates) + 1,
        )
        found.append(Flag(reason, reason not in (NO_VALUE, DOUBT), dates, detail))
    return found


def newest_set_aside(reading: Reading) -> list[str]:
    """Why the newest row is not in the answer, if it is not."""
    reasons = reasons_of(reading)
    steps = reading.series.index.drop(reasons.index[reasons == NO_STEP])
    if (reason := reasons.get(steps[-1])) not in (*BAD_VALUES, *BAD_CHANGES):
        return []
    detail = [each.detail for each in flags(reading) if each.reason == reason][-1]
    return [f"The newest value is left out of the answer. {detail}"]
