"""`regimecast compare`."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from regimecast.cli import options
from regimecast.cli.destination import Destination
from regimecast.cli.model import Overrides, model_option
from regimecast.cli.output import cells, finish, print_table, progress_bars, say, tell
from regimecast.cli.reading import WhatToRead
from regimecast.cli.summary import print_sample_notice, print_screening
from regimecast.errors import InputError

_FORMS = {
    "model": "",
    "score": ".3f",
    "gap": "+.3f",
    "standard_error": ".3f",
    "parameters": "d",
    "aic": ",.0f",
    "bic": ",.0f",
    "residual_autocorrelation": ".2f",
}


def compare(
    sources: options.Sources = None,
    *,
    first: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="The first date scored. Default: halfway.")
    ] = None,
    destination: Destination,
    seed: options.Seed = 1,
    files: Annotated[list[Path] | None, model_option("--spec", "FILE", "A model. Repeatable.")] = None,
    regimes: Annotated[
        str | None,
        model_option("--regimes", "COUNTS", "Such as 2-5 or 2,4. Default: 2-4, or each spec's own."),
    ] = None,
    overrides: Overrides,
    what: WhatToRead,
) -> None:
    """Rank models by how well they forecast data that they have not seen."""
    from regimecast.api import comparison as api
    from regimecast.store.folder import CHOSEN_SPEC, COMPARISON

    counts = _counts(regimes) if regimes else None if files else api.USUAL_COUNTS
    specs = {name: overrides.applied_to(spec) for name, spec in api.by_name(files).items()}
    readings = what.read(sources, next(iter(specs.values())))
    folder = destination.folder(readings, COMPARISON)
    with progress_bars() as progress:
        result = api.compare(readings, specs, counts, first, seed, progress=progress)
        result.save(folder, report=not destination.no_report)
    destination.announce(folder, result.summary, _print)
    words = [
        "regimecast",
        "fit",
        *(sources or ()),
        *what.flags,
        *["--seed", str(seed)] * (seed != 1),
        "--spec",
        str(folder / CHOSEN_SPEC),
    ]
    (tell if destination.as_json else say)(f"To fit the choice: {shlex.join(words)}")
    finish(result.problems[result.choice].troubles)


def _counts(text: str) -> list[int]:
    spans = [re.fullmatch(r"\s*(\d\d?)(?:\s*(?:-|\.\.|:)\s*(\d\d?))?\s*", part) for part in text.split(",")]
    counts = [n for span in spans if span for n in range(int(span[1]), int(span[2] or span[1]) + 1)]
    if not (all(spans) and counts):
        raise InputError(f"--regimes takes counts such as 2-5 or 2,4, not {text!r}")
    return counts


def _print(summary: dict[str, Any]) -> None:
    say(
        f"{summary['title']}: one-step forecasts of {summary['observations']:,} {summary['step']}s "
        f"from {summary['first_date']}."
    )
    headings = [
        "Model",
        "Log score",
        "Gap to the best",
        "Standard error",
        "Parameters",
        "AIC",
        "BIC",
        "Autocorrelation",
    ]
    print_table(headings, (cells(row, _FORMS) for row in summary["models"]))
    say("A higher log score is better. A gap within its standard error may be luck.")
    say(f"Choice: {summary['choice']}, the simplest within one standard error of the best candidate.", "bold")
    for note in summary["notes"]:
        say(f"Note: {note}", "yellow")
    print_screening(summary)
    print_sample_notice(summary)
