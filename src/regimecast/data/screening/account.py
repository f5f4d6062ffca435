"""What screening found, in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from regimecast.data.screening import reasons
from regimecast.data.screening.screen import reasons_of
from regimecast.data.series.cadences import cadence
from regimecast.data.series.declarations import as_period
from regimecast.data.series.reading import Reading
from regimecast.data.series.spans import consecutive_spans
from regimecast.wording import counted

_STEPS_IN_DOUBT = 10
_SENTENCES = {
    reasons.FILLED: "Excluded: {rows} {when} that only repeat a close while the market was shut.",
    reasons.MISSING: "No value for {steps} {when}. The regimes move on unseen.",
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
    """A finding of screening on one row or a stretch of rows, with a sentence that describes it."""

    reason: str
    set_aside: bool
    dates: list[str]
    detail: str
    action: str | None  # "excluded", "capped" or neither


def flags(reading: Reading, capped: pd.Index | None = None) -> list[Flag]:
    """Return one flag for each stretch of rows, and one for each of the steps that a model has `capped`."""
    found = [
        Flag(finding.kind, True, [str(finding.start)], finding.detail, reasons.EXCLUDED)
        for finding in reading.findings
        if finding.kind == reasons.STRAY_DATE
    ]
    stretches = list(_stretches(reading))
    if capped is not None:
        stretches += [pd.Series(reasons.EXTREME, capped[[n]]) for n in range(len(capped))]
    if not stretches:
        return found
    stretches.sort(key=lambda stretch: stretch.index[-1])
    writer = _FlagWriter(reading)
    return found + [writer.flag(stretch) for stretch in stretches]


def screening_table(reading: Reading, capped: pd.Index) -> pd.DataFrame:
    """Tabulate the `value`, `reason` and `action` by date. A capped step that is in doubt names the doubt."""
    screened = reasons_of(reading)
    dates = screened.index.union(capped)
    found = screened.reindex(dates, fill_value=reasons.EXTREME).rename_axis(str(screened.index.name))
    actions = found.map(reasons.action_of).astype("str")
    actions = actions.mask(found.index.isin(capped), reasons.CAPPED)
    values = reading.unthinned.reindex(found.index)
    return pd.DataFrame({"value": values, "reason": found, "action": actions})


def newest_set_aside(reading: Reading) -> list[str]:
    """Say why the newest row is left out of the answer, if it is and the user did not ask for that."""
    found = reasons_of(reading)
    filled = found.index[found == reasons.FILLED]
    newest = reading.unthinned.index.drop(filled)[-1]
    reason = found.get(newest)
    if reason not in reasons.BAD_VALUES or reason == reasons.AS_ASKED:
        return []
    details = [flag.detail for flag in flags(reading) if flag.reason == reason]
    return [f"The newest value is left out of the answer. {details[-1]}"]


def recent_doubts(reading: Reading, steps: pd.Index) -> list[str]:
    """Describe the doubts that bear on the answer: a jump under ten `steps` old, or an ongoing flat spell."""
    details = []
    for stretch in _stretches_in_doubt(reading):
        age = len(steps) - 1 - int(steps.searchsorted(stretch.index[-1]))
        is_flat_spell = stretch.iloc[0] == reasons.POSSIBLE_DEAD_FEED
        steps_in_doubt = 1 if is_flat_spell else _STEPS_IN_DOUBT
        if age < steps_in_doubt:
            details.append(_FlagWriter(reading).flag(stretch).detail)
    return details


def doubts_between(reading: Reading, first: object, last: object, *kinds: str) -> list[Flag]:
    """Return the doubts of these `kinds` that end between two dates."""
    return [
        _FlagWriter(reading).flag(stretch)
        for stretch in _stretches_in_doubt(reading)
        if stretch.iloc[0] in kinds and first <= stretch.index[-1] <= last
    ]


def _stretches_in_doubt(reading: Reading) -> list[pd.Series]:
    if not reasons_of(reading).isin(reasons.DOUBTS).any():
        return []
    return [stretch for stretch in _stretches(reading) if stretch.iloc[0] in reasons.DOUBTS]


def _stretches(reading: Reading) -> Iterator[pd.Series]:
    """Yield the reasons by date for each stretch of consecutive steps that have the same reason.

    All filled rows make one stretch, and so do all single missing steps. Each jump is a stretch of its own.
    """
    found = reasons_of(reading)
    if found.empty:
        return
    filled = found[found == reasons.FILLED]
    rest = found[found != reasons.FILLED]
    if len(filled):
        yield filled
    steps = reading.unthinned.index.union(rest.index).drop(filled.index)
    single_missing_steps = []
    for reason, rows in rest.groupby(rest):
        if reason in _OF_ONE_JUMP:
            yield from (rows.iloc[[n]] for n in range(len(rows)))
            continue
        firsts, lasts = consecutive_spans(steps.get_indexer(rows.index))
        for first, last in zip(firsts, lasts, strict=True):
            stretch = rows.iloc[first : last + 1]
            if reason == reasons.MISSING and len(stretch) == 1:
                single_missing_steps.append(stretch)
            else:
                yield stretch
    if single_missing_steps:
        yield pd.concat(single_missing_steps)


class _FlagWriter:
    """A writer of flags for the stretches of one reading."""

    def __init__(self, reading: Reading) -> None:
        found = reasons_of(reading)
        excluded = found.index[found.isin(reasons.BAD_VALUES)]
        filled = found.index[found == reasons.FILLED]
        self.reading = reading
        self.values = reading.unthinned
        self.trusted_values = self.values.drop(excluded)
        self.cadence = cadence(reading.series.index.drop(filled, errors="ignore"))

    def flag(self, stretch: pd.Series) -> Flag:
        reason = stretch.iloc[0]
        first = stretch.index[0]
        dates = self.cadence.labels(stretch.index)
        when = f"at {dates[0]}" if len(dates) == 1 else f"from {dates[0]} to {dates[-1]}"
        value = self.values.loc[:first].iloc[-1]
        detail = _SENTENCES[reason].format(
            when=when,
            period=as_period(dates),
            value=f"{value:.8g}",
            before=f"{self._value_before(first, reason):.8g}",
            rows=counted(len(dates), "row"),
            steps=counted(len(dates), self.cadence.unit),
            identical=len(dates) + 1,
        )
        action = reasons.action_of(reason)
        return Flag(reason, action == reasons.EXCLUDED, dates, detail, action)

    def _value_before(self, date: Any, reason: str) -> float:
        # Daily closes are screened, but it is the weekly or monthly steps that are capped.
        is_thinned_step = reason == reasons.EXTREME and self.reading.daily is not None
        values = self.reading.series if is_thinned_step else self.trusted_values
        row = int(values.index.searchsorted(date))
        return values.iloc[max(row - 1, 0)]
