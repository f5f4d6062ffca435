"""`regimecast update`."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from regimecast.cli import options
from regimecast.cli.output import exit_by_standing, print_json, print_table, progress_bars, say, tell
from regimecast.cli.reading import HowToRead
from regimecast.cli.standing import marks, warn
from regimecast.cli.summary import print_answer, print_failure, print_verdict
from regimecast.store.folder import Folder
from regimecast.store.verdict import standing
from regimecast.wording import counted

_MOST_MOVES = 8


def update(
    run: options.RunFolder,
    sources: Annotated[
        list[str] | None, typer.Argument(metavar="[SOURCE]...", help="Default: those that the run last read.")
    ] = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="Sample afresh even if reweighting would do.")
    ] = False,
    covariates: Annotated[
        list[str] | None,
        typer.Option(
            "--covariate", metavar="[NAME=]SOURCE", help="Where a covariate has moved to. Repeatable."
        ),
    ] = None,
    as_json: options.Json = False,
    *,
    how: HowToRead,
) -> None:
    """Take in new days, without sampling unless that is needed."""
    from regimecast.api.runs import update_run

    paths = {
        name: path
        for name, _, path in (
            each.partition("=") if "=" in each else ("", "", each) for each in covariates or ()
        )
    }
    with progress_bars() as progress:
        summary, changes = update_run(run, sources, how.options, refit, paths, progress)
    found = standing(summary, Folder(run).troubles(summary["last_date"]))
    if as_json:
        print_json(summary | {"update": changes and asdict(changes)} | marks(found))
        for note in changes.notes if changes else ():
            tell(note)
    elif changes is None:
        say(f"No new data after {summary['last_date']}: nothing changed.")
        if sources:
            say("The run records a new source only when that brings something new.")
        print_answer(summary)
        print_failure(summary)
    else:
        _print_changes(summary, asdict(changes))
    warn(found, summary)
    exit_by_standing(found)


def _print_changes(summary: dict[str, Any], changes: dict[str, Any]) -> None:
    count, reason = changes["new_observations"], changes["refit_reason"]
    say(f"{counted(count, 'new ' + summary['step'])} after {changes['previous_date']}.")
    for note in changes["notes"]:
        say(note, "yellow")
    if reason or count:
        say(f"Refitted, since {reason}." if reason else "The model took them in without a refit.")
    if changes["previous_regime"] != summary["now"]["regime"]:
        before, after = (
            summary["labels"][name] for name in (changes["previous_regime"], summary["now"]["regime"])
        )
        say(f"Regime switch: {before} to {after}.", "bold yellow")
    print_answer(summary)
    if moves := sorted(changes["moves"], key=lambda move: -abs(move["sds"]))[:_MOST_MOVES]:
        rows = (
            [m["parameter"], f"{m['before']:.4g}", f"{m['after']:.4g}", f"{m['sds']:+.1f}"] for m in moves
        )
        print_table(["Parameters that moved most", "Before", "After", "In standard deviations"], rows)
    print_verdict(summary)
