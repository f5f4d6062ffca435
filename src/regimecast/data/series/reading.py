"""What goes into a read, and what comes out."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from regimecast.data.series.declarations import FLAGS, as_declarations
from regimecast.data.series.findings import Finding
from regimecast.data.series.periods import Bound
from regimecast.errors import InputError

CHOICES = {
    "date_order": ("dmy", "mdy", "ymd"),
    "decimal": (".", ","),
    "duplicates": ("first", "last"),
    "every": ("week", "month"),
}


class Ambiguous(InputError):
    """A file that reads more than one way, as the reading `option` would settle."""

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option


@dataclass(frozen=True)
class ReadOptions:
    """What to take from a source, and answers to what it may leave open."""

    column: str | None = None  # columns and sheets go by name, or by position from 1
    date_column: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    duplicates: str | None = None
    sheet: str | None = None
    ticker: str | None = None
    encoding: str | None = None
    every: str | None = None
    start: Bound = None
    end: Bound = None
    keep_all: bool | None = None  # exclude and cap nothing that the user has not declared
    splits: tuple[str, ...] | None = None  # these three are as `declarations` spells them
    real: tuple[str, ...] | None = None
    exclude: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        for name in FLAGS:
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, as_declarations(given, name) or None)
        if both := set(self.real or ()) & {*(self.splits or ()), *(self.exclude or ())}:
            raise InputError(f"{min(both)} cannot be both real and a split or excluded")
        for name, allowed in CHOICES.items():
            value = getattr(self, name)
            if value is not None and value not in allowed:
                choices = " or ".join(map(repr, allowed))
                raise InputError(f"--{name.replace('_', '-')} must be {choices}, not {value!r}")

    @classmethod
    def of(cls, **options: Any) -> Self:
        """From a caller's keywords."""
        known = [each.name for each in fields(cls)]
        if unknown := [name for name in options if name not in known]:
            raise InputError(f"there is no option {unknown[0]!r}: the options are {', '.join(known)}")
        integers: dict[str, Any] = {name: int(x) for name, x in options.items() if isinstance(x, np.integer)}
        return cls(**options | integers)

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    @property
    def declarations(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FLAGS}

    def screening_as(self, later: "ReadOptions") -> Self:
        """These options with the `later` ones' choices on screening added. The later word on a date wins."""
        overruled = {period for periods in later.declarations.values() for period in periods or ()}
        merged: dict[str, Any] = {}
        for name, periods in self.declarations.items():
            added = later.declarations[name] or ()
            merged[name] = sorted({*(set(periods or ()) - overruled), *added})
        return replace(self, keep_all=self.keep_all if later.keep_all is None else later.keep_all, **merged)

    @property
    def lasting(self) -> Self:
        """As a run stores them. Its updates go on past the end."""
        return replace(self, start=None if self.start is None else str(self.start), end=None)


@dataclass(frozen=True, eq=False)
class Reading:
    """A clean series, with an account of how it was obtained."""

    series: pd.Series  # finite float64; an ascending, unique index named "date" (no time zone) or "step"
    source: str | None = None  # what can be read again; None for data in memory
    column: str | None = None
    labels: tuple[str, ...] = ()  # every name the series goes by
    skipped: dict[str, int] = field(default_factory=dict)  # rows left out, by reason
    findings: tuple[Finding, ...] = ()
    symbols: tuple[str, ...] = ()  # if the source holds words: the values are positions in this
    options: ReadOptions = ReadOptions()  # what it takes to read the source the same way again
    blanks: pd.Index | None = None  # the dates of rows that have no value
    screening: pd.Series | None = None  # by date: why a row is no observation, or a step has no row
    zone: tuple[float, ...] = ()  # the offsets from UTC that its times had, in seconds, if they said
    evidence: pd.DataFrame | None = None  # by date: the `verdict` of other columns on a jump, and any `ratio`
    daily: pd.Series | None = None  # where `series` is thinned: every day's close
    split_ratios: pd.Series | None = None  # by date, where screening knows it: the old price over the new
    bridges_gaps: bool = True  # changes count across short gaps, which they did not in runs before format 5

    @property
    def unthinned(self) -> pd.Series:
        """The rows that are screened."""
        if self.daily is None or self.series.empty:
            return self.series
        return self.daily.loc[self.series.index[0] : self.series.index[-1]]

    @property
    def notes(self) -> list[str]:
        return [finding.detail for finding in self.findings]

    @property
    def is_sample(self) -> bool:
        return any(finding.kind == "sample" for finding in self.findings)

    @property
    def is_pieced_together(self) -> bool:
        """Updates built this history up, and the source alone would not give it again."""
        return any(finding.kind in ("spliced", "kept") for finding in self.findings)

    @property
    def clock(self) -> str:
        """The time zone of its times, as far as the source said."""
        if self.zone == (0.0,) or any("shown in UTC" in note for note in self.notes):
            return "UTC"
        offsets = " or ".join(f"UTC{seconds / 3600:+g}" for seconds in self.zone)
        return f"local time, {offsets}" if offsets else "the source's own clock"

    @property
    def title(self) -> str:
        """The series' name, with the sheet, ticker and column that were picked out of its file."""
        name = str(self.series.name)
        picked = (
            self.options.sheet,
            self.options.ticker,
            None if self.options.column is None else self.column,
        )
        parts = [str(part) for part in picked if part and str(part) != name]
        return f"{name} ({', '.join(parts)})" if parts else name
