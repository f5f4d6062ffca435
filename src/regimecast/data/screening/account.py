"""What screening found, in words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from regimecast.data.screening import reasons
from regimecast.data.screening.screen import reasons_of
from regimecast.data.series.cadences import cadence
from regimecast.data.series.declarations import as_period
from regimecast.data.series.reading import Reading
from regimecast.data.series.spans import spans
from regimecast.wording import counted

_STEPS_IN_DOUBT = 10
_SENTENCES = {
    reasons.NO_STEP: "Excluded: {rows} {when} that only repeat a close while the market was shut.",
    reasons.NO_VALUE: "No value for {steps} {when}. The regimes move on unseen.",
    reasons.BAD_PRINT: "Excluded as a bad print: {value} {when}, a power of ten off its neighbours.",
    reasons.UNCONFIRMED: "Waiting for the next row: {value} {when} is a power of ten off {before}. "
    "If it is right, give --real {period}.",
    reasons.OTHER_UNITS: "Excluded as being in other units: {rows} {when}, starting at {value}.",
    reasons.NOT_POSITIVE: "Excluded as not positive, so that it has no logarithm: {value} {when}.",
    reasons.FROZEN: "Excluded as a dead feed: {identical} identical values in a row, repeated {when}. "
    "If they are right, give --real {period}.",
    reasons.AS_ASKED: "Excluded as asked: {rows} {when}.",
    reasons.SPLIT: "Excluded as a split: the jump from {before} to {value} {when}.",
    reasons.CHANGE_OF_UNITS: "Excluded as a change of units: the jump from {before} to {value} {when}.",
    reasons.POSSIBLE_SPLIT: "The jump from {before} to {value} {when} is treated as real, but might be a "
    "split. Say which with --split {period} or --real {period}.",
    reasons.POSSIBLE_CHANGE_OF_UNITS: "The jump from {before} to {value} {when} is treated as real, but is "
    "near a power of ten. If the units changed, convert them. If not, give --real {period}.",
    reasons.POSSIBLE_DEAD_FEED: "{identical} identical values in a row, repeated {when}, are treated as "
    "real, but might be a dead feed. Say which with --exclude {period} or --real {period}.",
    reasons.POSSIBLE_OTHER_UNITS: "{rows} {when} seem to be in other units, a power of ten off the rest. "
    "Convert them, or give --exclude {period} or --real {period}.",
    reasons.EXTREME: "Kept, but capped while estimating the regimes so that it cannot own one: the move from "
    "{before} to {value} {when}.",
}
_OF_ONE_JUMP = (
    *reasons.BAD_CHANGES,
    reasons.POSSIBLE_SPLIT,
    reasons.POSSIBLE_CHANGE_OF_UNITS,
    reasons.EXTREME,
)


@dataclass(frozen=True)
class Flag:
    reason: str
    set_aside: bool
    dates: list[str]
    detail: str
    action: str | None  # "excluded", "capped" or neither


def flags(reading: Reading, capped: pd.Index | None = None) -> list[Flag]:
    """One flag for each stretch of rows, and one for each of the steps that a model has `capped`."""
    strays = [each for each in reading.findings if each.kind == reasons.STRAY_DATE]
    found = [Flag(each.kind, True, [str(each.start)], each.detail, reasons.EXCLUDED) for each in strays]
    stretches = list(_stretches(reading))
    if capped is not None:
        stretches += [pd.Series(reasons.EXTREME, capped[[n]]) for n in range(len(capped))]
    if not stretches:
        return found
    teller = _Teller(reading)
    return found + [teller.flag(stretch) for stretch in sorted(stretches, key=lambda each: each.index[-1])]


def screening_table(reading: Reading, capped: pd.Index) -> pd.DataFrame:
    """By date: the `value`, the `reason` and the `action`. A capped step that is in doubt names the doubt."""
    found = reasons_of(reading)
    found = found.reindex(found.index.union(capped), fill_value=reasons.EXTREME).rename_axis(
        str(found.index.name)
    )
    actions = found.map(reasons.action_of).astype("str").mask(found.index.isin(capped), reasons.CAPPED)
    return pd.DataFrame({"value": reading.unthinned.reindex(found.index), "reason": found, "action": actions})


def _stretches(reading: Reading) -> Iterator[pd.Series]:
    """Filled rows make one stretch between them, and so do single missing steps."""
    found = reasons_of(reading)
    if found.empty:
        return
    filled, rest = found[found == reasons.NO_STEP], found[found != reasons.NO_STEP]
    if len(filled):
        yield filled
    steps = reading.unthinned.index.union(rest.index).drop(filled.index)
    singles = []
    for reason, own in rest.groupby(rest):
        positions = steps.get_indexer(own.index)
        keys = positions if reason in _OF_ONE_JUMP else positions - np.arange(len(own))
        for first, last in zip(*spans(keys), strict=True):
            if reason == reasons.NO_VALUE and first == last:
                singles.append(own.iloc[[first]])
            else:
                yield own.iloc[first : last + 1]
    if singles:
        yield pd.concat(singles)


class _Teller:
    def __init__(self, reading: Reading) -> None:
        found = reasons_of(reading)
        self.values, self.thinned = reading.unthinned, reading.series
        self.good = self.values.drop(found.index[found.isin(reasons.BAD_VALUES)])
        self.steps = cadence(
            reading.series.index.drop(found.index[found == reasons.NO_STEP], errors="ignore")
        )
        self.is_thinned = reading.daily is not None

    def flag(self, stretch: pd.Series) -> Flag:
        reason, first = stretch.iloc[0], stretch.index[0]
        dates = self.steps.labels(stretch.index)
        earlier = self.thinned if self.is_thinned and reason == reasons.EXTREME else self.good
        before = earlier.iloc[max(int(earlier.index.searchsorted(first)) - 1, 0)]
        detail = _SENTENCES[reason].format(
            when=f"at {dates[0]}" if len(dates) == 1 else f"from {dates[0]} to {dates[-1]}",
            period=as_period(dates),
            value=f"{self.values.loc[:first].iloc[-1]:.8g}",
            before=f"{before:.8g}",
            rows=counted(len(dates), "row"),
            steps=counted(len(dates), self.steps.unit),
            identical=len(dates) + 1,
        )
        action = reasons.action_of(reason)
        return Flag(reason, action == reasons.EXCLUDED, dates, detail, action)


def newest_set_aside(reading: Reading) -> list[str]:
    """Why the newest row is not in the answer, unless that is the user's own wish."""
    found = reasons_of(reading)
    rows = reading.unthinned.index.drop(found.index[found == reasons.NO_STEP])
    reason = found.get(rows[-1])
    if reason not in reasons.BAD_VALUES or reason == reasons.AS_ASKED:
        return []
    detail = [each.detail for each in flags(reading) if each.reason == reason][-1]
    return [f"The newest value is left out of the answer. {detail}"]


def recent_doubts(reading: Reading, steps: pd.Index) -> list[str]:
    """The doubts that bear on the answer: a jump under ten `steps` old, or a flat spell that goes on."""
    found = []
    for stretch in _stretches_in_doubt(reading):
        age = len(steps) - 1 - int(steps.searchsorted(stretch.index[-1]))
        if age < (1 if stretch.iloc[0] == reasons.POSSIBLE_DEAD_FEED else _STEPS_IN_DOUBT):
            found.append(_Teller(reading).flag(stretch).detail)
    return found


def doubts_between(reading: Reading, first: object, last: object, *kinds: str) -> list[Flag]:
    """The doubts of these `kinds` that end between two dates."""
    return [
        _Teller(reading).flag(stretch)
        for stretch in _stretches_in_doubt(reading)
        if stretch.iloc[0] in kinds and first <= stretch.index[-1] <= last
    ]


def _stretches_in_doubt(reading: Reading) -> list[pd.Series]:
    if not reasons_of(reading).isin(reasons.DOUBTS).any():
        return []
    return [stretch for stretch in _stretches(reading) if stretch.iloc[0] in reasons.DOUBTS]
