"""`regimecast compare`."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from regimecast.cli import options
from regimecast.cli.destination import Destination
from regimecast.cli.model import Overrides, model_option
from regimecast.cli.output import cells, print_table, progress_bars, say, tell
from regimecast.cli.reading import WhatToRead
from regimecast.cli.status import finish
from regimecast.cli.summary import print_notes, print_sample_notice, print_screening
from regimecast.errors import InputError

_COUNT_OR_RANGE = re.compile(r"\s*(\d\d?)(?:\s*(?:-|\.\.|:)\s*(\d\d?))?\s*")
_FORMATS = {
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

    counts: Sequence[int] | None
    if regimes:
        counts = _parse_counts(regimes)
    elif files:
        counts = None  # Each spec keeps its own number.
    else:
        counts = api.USUAL_COUNTS
    specs = {name: overrides.applied_to(spec) for name, spec in api.by_name(files).items()}
    first_spec, *_ = specs.values()
    readings = what.read(sources, first_spec)
    folder = destination.folder(readings, COMPARISON)
    with progress_bars() as progress:
        result = api.compare(readings, specs, counts, first, seed, progress=progress)
        result.save(folder, report=not destination.no_report)
    destination.announce(folder, result.summary, _print)

    words = ["regimecast", "fit", *(sources or ()), *what.flags]
    if seed != 1:
        words += ["--seed", str(seed)]
    words += ["--spec", str(folder / CHOSEN_SPEC)]
    advice = f"To fit the choice: {shlex.join(words)}"
    if destination.as_json:
        tell(advice)
    else:
        say(advice)
    finish(result.problems[result.choice].troubles)


def _parse_counts(text: str) -> list[int]:
    refusal = InputError(f"--regimes takes counts such as 2-5 or 2,4, not {text!r}")
    counts: list[int] = []
    for part in text.split(","):
        match = _COUNT_OR_RANGE.fullmatch(part)
        if not match:
            raise refusal
        least = int(match[1])
        most = int(match[2] or least)
        counts += range(least, most + 1)
    if not counts:
        raise refusal
    return counts


def _print(contents: dict[str, Any]) -> None:
    from regimecast.store.study_summaries import ComparisonSummary

    summary = ComparisonSummary.from_dict(contents)
    steps = f"{summary.observations:,} {summary.step}s"
    say(f"{summary.title}: one-step forecasts of {steps} from {summary.first_date}.")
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
    print_table(headings, [cells(row, _FORMATS) for row in summary.models])
    say("A higher log score is better. A gap within its standard error may be luck.")
    say(f"Choice: {summary.choice}, the simplest within one standard error of the best candidate.", "bold")
    print_notes(summary.notes)
    print_screening(summary)
    print_sample_notice(summary.sample)
