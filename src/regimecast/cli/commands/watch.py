"""`regimecast watch`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from regimecast.cli import options
from regimecast.cli.model import Model
from regimecast.cli.output import (
    BAD_INPUT,
    DATA_NEED_ATTENTION,
    FAILED_DIAGNOSTICS,
    print_json,
    print_table,
    progress_bars,
    resumable,
    tell,
)
from regimecast.cli.reading import HowToRead
from regimecast.wording import chance

if TYPE_CHECKING:
    from regimecast.daily.watchlist import Row


def watch(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Sources, or text files that list one a line.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the overview and the runs.")
    ] = Path("reports/watchlist"),
    seed: options.Seed = 1,
    as_json: options.Json = False,
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", help="Series at a time. Default: one for each core, or each Dask worker."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Compute on this Dask cluster.")
    ] = None,
    *,
    model: Model,
    how: HowToRead,
) -> None:
    """Fit or update many series, and write one overview. Model and reading options are for new series."""
    from regimecast.api.watchlist import watching

    with resumable(), progress_bars() as progress:
        watchlist = watching.watch(
            sources, out, model.spec(), seed, workers, scheduler, progress, **vars(how)
        )
    if as_json:
        print_json(watchlist.summary)
    else:
        headings = [
            "Series",
            "Regime",
            "Chance",
            "Steps in it",
            "Switched",
            "Days old",
            "Verdict",
            "Action",
        ]
        print_table(headings, map(_cells, watchlist.by_urgency))
    for row in watchlist.rows:
        if row.error:
            tell(f"error: {row.source}: {row.error}")
        elif row.why_unreliable:
            tell(f"unreliable: {row.source}: {row.why_unreliable}")
        for warning in row.warnings:
            tell(f"warning: {row.source}: {warning}")
    if (model, how) != (Model(), HowToRead()) and any(
        row.action not in ("fitted", "failed") for row in watchlist.rows
    ):
        tell("Known series keep the model and reading options of their first fit.")
    tell(f"Wrote {out / 'report.html'}")
    for verdict, status in (("error", BAD_INPUT), ("unreliable", FAILED_DIAGNOSTICS)):
        if watchlist.count(verdict):
            raise typer.Exit(status)
    if any(row.needs_attention for row in watchlist.rows):
        raise typer.Exit(DATA_NEED_ATTENTION)


def _cells(row: "Row") -> list[str]:
    probability = row.probability and chance(row.probability)
    switched = "yes" if row.is_news else None
    cells = row.source, row.label, probability, row.steps, switched, row.age_days, row.standing, row.action
    return ["" if cell is None else str(cell) for cell in cells]
