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
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The folder to write. Default: one under reports/, named after the series."
        ),
    ] = None
    no_report: Annotated[bool, typer.Option("--no-report", help="Write no HTML.")] = False
    as_json: Json = False

    def folder(self, readings: "Sequence[Reading]", layout: "Layout") -> Path:
        """The folder to write, checked before any slow work."""
        from regimecast.store.folder import Folder

        path = self.out or _default_folder(readings, layout)
        Folder(path, layout).require_ours()
        return path

    def announce(self, folder: Path, summary: dict[str, Any], show: Callable[[dict[str, Any]], None]) -> None:
        (print_json if self.as_json else show)(summary)
        tell(f"Wrote {folder if self.no_report else folder / 'report.html'}")


def _default_folder(readings: "Sequence[Reading]", layout: "Layout") -> Path:
    """Never that of another source."""
    from regimecast.store.folder import RUN, Folder

    reading, *others = readings
    name = (
        slug(" ".join(str(each.series.name) for each in readings[:4]))
        + "-sample" * reading.is_sample
        + f"-{layout.noun}" * (layout != RUN)
    )
    origin: dict[str, Any] = {
        "source": reading.source,
        "column": reading.column,
        "sheet": reading.options.sheet,
    }
    origin |= {"ticker": reading.options.ticker, "every": reading.options.every}
    origin |= {"sources": [[each.source, each.column, each.options.ticker] for each in others]}
    path, attempt = Path("reports", name), 1
    while (held := Folder(path, layout).summary()) and held | origin != origin | held:
        attempt += 1
        path = Path("reports", f"{name}-{attempt}")
    return path
