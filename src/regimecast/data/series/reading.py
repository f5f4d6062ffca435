"""What goes into a read, and what comes out."""

from dataclasses import dataclass, field, fields
from typing import Self

import pandas as pd

from regimecast.data.series.findings import Finding
from regimecast.errors import InputError

CHOICES = {"date_order": ("dmy", "mdy", "ymd"), "decimal": (".", ","), "duplicates": ("first", "last")}


@dataclass(frozen=True)
class ReadOptions:
    """Answers to what a file may leave open. Columns and sheets go by name, or by position from 1."""

    column: str | None = None
    date_column: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    duplicates: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name, allowed in CHOICES.items():
            value = getattr(self, name)
            if value is not None and value not in allowed:
                choices = " or ".join(map(repr, allowed))
                raise InputError(f"--{name.replace('_', '-')} must be {choices}, not {value!r}")

    @classmethod
    def of(cls, **options: str | None) -> Self:
        """From a caller's keywords."""
        known = [each.name for each in fields(cls)]
        if unknown := [name for name in options if name not in known]:
            raise InputError(f"there is no option {unknown[0]!r}: the options are {', '.join(known)}")
        return cls(**options)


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
    def title(self) -> str:
        """The series' name, with the sheet and column that were picked out of its file."""
        name = str(self.series.name)
        picked = (self.options.sheet, None if self.options.column is None else self.column)
        parts = [str(part) for part in picked if part and str(part) != name]
        return f"{name} ({', '.join(parts)})" if parts else name
