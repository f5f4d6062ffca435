"""Numbers and names as people read them, in the terminal and on pages alike. Light to import."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from typing import NamedTuple


class Unit(NamedTuple):
    """What a desk quotes a series' moves in, and how many of those make one of the model's."""

    name: str = "units"  # or "%", of which the model takes logs, or "bp"
    factor: float = 1.0

    @property
    def suffix(self) -> str:
        return {"%": "%", "bp": " bp"}.get(self.name, "")

    def of_move(self, modelled: float) -> float:
        """A log return becomes a simple one, as on a statement."""
        return self.factor * (math.expm1(min(modelled, 700)) if self.name == "%" else modelled)

    def column(
        self, values: Iterable[float], digits: int = 3, are_moves: bool = True
    ) -> Callable[[float], str]:
        """One format for all of `values`, whose largest gets those `digits`. A volatility is not a move."""
        shown = self.of_move if are_moves else self.factor.__mul__
        largest = (
            max((abs(shown(float(x))) for x in values if x is not None and math.isfinite(x)), default=0) or 1
        )
        size = math.floor(math.log10(largest))
        form = f"z,.{max(0, digits - 1 - size)}f" if -6 < size < 12 else f".{digits - 1}e"
        return lambda x: (
            f"{shown(float(x)):{form}}{self.suffix}" if x is not None and math.isfinite(x) else "n/a"
        )


def chance(probability: float) -> str:
    """A percentage that never claims certainty."""
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"


def likeliest(symbols: Iterable[str], chances: Iterable[float], most: int = 4) -> str:
    ranked = sorted(zip(chances, symbols, strict=True), reverse=True)[:most]
    return ", ".join(f"{symbol} ({chance(share)})" for share, symbol in ranked)


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def age_in_days(label: str) -> int | None:
    """None for a series with no dates."""
    return None if label.lstrip("-").isdecimal() else (date.today() - date.fromisoformat(label[:10])).days


def printable(text: str) -> str:
    """One line, with no control characters for a terminal to act on."""
    return "".join(character if character.isprintable() else " " for character in text)


def slug(name: str) -> str:
    """A safe name for a file or folder."""
    return "-".join(re.findall(r"[^\W_]+", name.lower()))[:60] or "series"


def some_of(names: Sequence[str], most: int = 4) -> str:
    shown = [*names[: most - 1], f"{len(names) - most + 1} more"] if len(names) > most else names
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else shown[0]


def move(size: float, unit: str, error: float = 0.0) -> str:
    """A figure of a risk table, with its unit and any error."""
    form, suffix = {"%": (".2f", "%"), "bp": (".1f", " bp")}.get(unit, (".4g", ""))
    return f"{size:{form}}{suffix}" + (f" ±{error:{form if suffix else '.1g'}}" if error else "")


def in_brief(details: list[str], most: int = 12) -> list[str]:
    """The latest of screening's findings, and a count of the rest."""
    more = len(details) - most
    rest = [f"Screening has {counted(more, 'earlier finding')}, listed in the JSON and the report."]
    return rest * (more > 0) + details[-most:]
