"""`regimecast watch`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from regimecast.cli import options
from regimecast.cli.model import Model
from regimecast.cli.output import print_json, print_table, progress_bars, resumable, tell
from regimecast.cli.reading import HowToRead
from regimecast.cli.status import BAD_INPUT, DATA_NEED_ATTENTION, FAILED_DIAGNOSTICS
from regimecast.wording import format_probability

if TYPE_CHECKING:
    from regimecast.daily.watchlist import Row

_HEADINGS = ["Series", "Regime", "Chance", "Steps in it", "Switched", "Days old", "Verdict", "Action"]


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
        print_table(_HEADINGS, [_cells(row) for row in watchlist.by_urgency])
    for row in watchlist.rows:
        _tell_troubles(row)
    has_options = model != Model() or how != HowToRead()
    has_known_series = any(row.action not in ("fitted", "failed") for row in watchlist.rows)
    if has_options and has_known_series:
        tell("Known series keep the model and reading options of their first fit.")
    tell(f"Wrote {out / 'report.html'}")

    if watchlist.count("error"):
        raise typer.Exit(BAD_INPUT)
    if watchlist.count("unreliable"):
        raise typer.Exit(FAILED_DIAGNOSTICS)
    if any(row.needs_attention for row in watchlist.rows):
        raise typer.Exit(DATA_NEED_ATTENTION)


def _cells(row: "Row") -> list[str]:
    probability = None if row.probability is None else format_probability(row.probability)
    switched = "yes" if row.is_news else None
    cells = [row.source, row.label, probability, row.steps, switched, row.age_days, row.standing, row.action]
    return ["" if cell is None else str(cell) for cell in cells]


def _tell_troubles(row: "Row") -> None:
    if row.error:
        tell(f"error: {row.source}: {row.error}")
    elif row.why_unreliable:
        tell(f"unreliable: {row.source}: {row.why_unreliable}")
    for warning in row.warnings:
        tell(f"warning: {row.source}: {warning}")
