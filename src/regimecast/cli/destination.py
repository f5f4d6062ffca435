"""The options that say where a result goes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from regimecast.cli.options import Json
from regimecast.cli.output import print_json, tell
from regimecast.wording import slug

if TYPE_CHECKING:
    from regimecast.data import Reading
    from regimecast.store.folder import Layout


@dataclass(frozen=True)
class Destination:
    """The options that say where a result is written, and how it is printed."""

    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The folder to write. Default: one under reports/, named after the series."
        ),
    ] = None
    no_report: Annotated[bool, typer.Option("--no-report", help="Write no HTML.")] = False
    as_json: Json = False

    def folder(self, readings: "Sequence[Reading]", layout: "Layout") -> Path:
        """Return the folder to write, checked before any slow work."""
        from regimecast.store.folder import Folder

        path = self.out or _default_folder(readings, layout)
        Folder(path, layout).require_ours()
        return path

    def announce(self, folder: Path, summary: dict[str, Any], show: Callable[[dict[str, Any]], None]) -> None:
        """Print a result's public `summary`, as JSON or by `show`, and say where the result is."""
        if self.as_json:
            print_json(summary)
        else:
            show(summary)
        written = folder if self.no_report else folder / "report.html"
        tell(f"Wrote {written}")


def _default_folder(readings: "Sequence[Reading]", layout: "Layout") -> Path:
    """Return a folder named after the series, numbered if that name holds a result of other sources."""
    from regimecast.store.folder import RUN, Folder

    name = slug(" ".join(str(reading.series.name) for reading in readings[:4]))
    if readings[0].is_sample:
        name += "-sample"
    if layout != RUN:
        name += f"-{layout.noun}"

    path = Path("reports", name)
    number = 1
    while _is_of_other_sources(Folder(path, layout).summary(), readings):
        number += 1
        path = Path("reports", f"{name}-{number}")
    return path


def _is_of_other_sources(held: dict[str, Any] | None, readings: "Sequence[Reading]") -> bool:
    """Compare the keys that a stored summary has. That of a study, or of an early release, lacks some."""
    if held is None:
        return False
    first, *others = readings
    origin = {
        "source": first.source,
        "column": first.column,
        "sheet": first.options.sheet,
        "ticker": first.options.ticker,
        "every": first.options.every,
        "sources": [[other.source, other.column, other.options.ticker] for other in others],
    }
    return any(key in held and held[key] != value for key, value in origin.items())
