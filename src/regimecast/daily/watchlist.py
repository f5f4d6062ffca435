"""Where each series of a watchlist stands: the contents of `watch.json` and `watch.csv`."""

import re
from dataclasses import asdict, dataclass, field
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from regimecast.data import public_name
from regimecast.diagnostics.verdict import REMEDY
from regimecast.errors import InputError, with_flags
from regimecast.store.csv import safe_csv
from regimecast.store.folder import Folder
from regimecast.store.verdict import standing
from regimecast.wording import printable

_DIRECTORIES = re.compile(r"""(?<![^\s'"(])(?:[A-Za-z]:|~|\.\.?)?(?:[/\\]+[^/\\\s'"]+)+[/\\]+""")

STANDINGS = ("error", "unreliable", "check the data", "stale", "sound")

type Action = Literal["fitted", "updated", "refitted", "unchanged", "failed"]


@dataclass(frozen=True)
class Row:
    """After an error, the answer is that of the last good run, if there was one."""

    source: str
    verdict: Literal["sound", "unreliable", "error"]
    action: Action
    error: str | None
    name: str | None = None
    regime: str | None = None
    probability: float | None = None  # filtered
    steps: int | None = None
    step: str | None = None
    switched: bool | None = None
    date: str | None = None
    age_days: int | None = None
    sample: bool | None = None
    run: str | None = None  # a folder beside the overview
    regimes: tuple[str, ...] = ()
    why_unreliable: str | None = None
    stale: bool | None = None
    warnings: tuple[str, ...] = ()
    ok: bool = False
    label: str | None = None  # of the regime, such as "low volatility"

    @property
    def needs_attention(self) -> bool:
        return self.verdict == "sound" and not self.ok

    @property
    def standing(self) -> str:
        """One of `STANDINGS`."""
        if self.verdict != "sound":
            return self.verdict
        if self.stale:
            return "stale"
        return "sound" if self.ok else "check the data"

    @property
    def is_news(self) -> bool:
        """An old switch is not."""
        return bool(self.switched and not (self.stale or self.error))

    @property
    def is_high(self) -> bool:
        """In the top regime, on data that are current."""
        return len(self.regimes) > 1 and self.regime == self.regimes[-1] and not (self.stale or self.error)


@dataclass(frozen=True)
class Watchlist:
    rows: tuple[Row, ...]
    written: str = field(default_factory=lambda: date.today().isoformat())

    @property
    def by_urgency(self) -> list[Row]:
        return sorted(
            self.rows, key=lambda row: (STANDINGS.index(row.standing), not row.is_news, not row.is_high)
        )

    def count(self, verdict: str) -> int:
        return sum(row.verdict == verdict for row in self.rows)

    @property
    def summary(self) -> dict[str, Any]:
        series = [asdict(row) for row in self.rows]
        return {"regimecast": version("regimecast"), "written": self.written, "series": series}

    @property
    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(map(asdict, self.rows)).drop(columns="regimes")
        table["warnings"] = table["warnings"].map(" ".join)
        return table.astype({"probability": float, "steps": "Int64", "age_days": "Int64"})

    def to_csv(self) -> str:
        return safe_csv(self.table, index=False).decode()


def row_of(
    source: str, folder: Folder, summary: dict[str, Any] | None, action: Action, error: str | None
) -> Row:
    if summary is None:
        return Row(source, "error", action, error or "its run cannot be read")
    now, found = summary["now"], standing(summary, folder.troubles(summary["last_date"]))
    doubt = found.failure and f"{summary['diagnostics']['notes'][0]} {REMEDY}"
    return Row(
        source,
        "error" if error else "unreliable" if doubt else "sound",
        action,
        error,
        name=summary["title"],
        regime=now["regime"],
        probability=now["probabilities"][now["regime"]],
        steps=now["steps"],
        step=summary["step"],
        switched=now["switched"] and not found.is_held_back,
        date=now["date"],
        age_days=found.age_days,
        stale=found.stale,
        warnings=tuple(found.warnings),
        ok=found.ok and not error,
        sample=bool(summary["sample"]),
        run=folder.path.name,
        regimes=tuple(summary["regimes"]),
        why_unreliable=doubt,
        label=summary["labels"][now["regime"]],
    )


def explain(error: Exception, *paths: str) -> str:
    """One line with no directory names. Those of `paths` are found even if they hold spaces."""
    if isinstance(error, MemoryError):
        return "there is not enough memory: use fewer workers, or a shorter period"
    text = (
        with_flags(error) if isinstance(error, InputError) else f"unexpected {type(error).__name__}: {error}"
    )
    for path in sorted(paths, key=len, reverse=True):
        for spelling in (repr(path)[1:-1], path, str(Path(path))):
            text = text.replace(spelling, public_name(path))
    return " ".join(printable(_DIRECTORIES.sub("", text)).split())
