"""`regimecast update`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from regimecast.cli import options
from regimecast.cli.output import print_json, print_table, progress_bars, say, tell
from regimecast.cli.reading import HowToRead
from regimecast.cli.status import finish_by_status, status_fields
from regimecast.cli.summary import print_answer, print_failure, print_verdict
from regimecast.store.summary import Summary
from regimecast.wording import counted

if TYPE_CHECKING:
    from regimecast.daily.updating import Changes, Move

_MOVES_SHOWN = 8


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

    moved_covariates = _parse_covariates(covariates or [])
    with progress_bars() as progress:
        updated = update_run(run, sources, how.options, refit, moved_covariates, progress)
    summary = updated.summary
    changes = updated.changes

    if as_json:
        result = summary.to_dict()
        result["update"] = asdict(changes) if changes else None
        print_json(result | status_fields(updated.status))
        if changes:
            for note in changes.notes:
                tell(note)
    elif changes is None:
        say(f"No new data after {summary.last_date}: nothing changed.")
        if sources:
            say("The run records a new source only when that brings something new.")
        print_answer(summary)
        print_failure(summary)
    else:
        _print_changes(summary, changes)
    finish_by_status(updated.status)


def _parse_covariates(given: list[str]) -> dict[str, str]:
    """Return each path by its covariate's name, which is empty where none is given."""
    paths = {}
    for text in given:
        if "=" in text:
            name, _, path = text.partition("=")
            paths[name] = path
        else:
            paths[""] = text
    return paths


def _print_changes(summary: Summary, changes: "Changes") -> None:
    new_steps = counted(changes.new_observations, f"new {summary.step}")
    say(f"{new_steps} after {changes.previous_date}.")
    for note in changes.notes:
        say(note, "yellow")
    if changes.refit_reason:
        say(f"Refitted, since {changes.refit_reason}.")
    elif changes.new_observations:
        say("The model took them in without a refit.")
    if changes.previous_regime != summary.now.regime:
        before = summary.labels[changes.previous_regime]
        after = summary.labels[summary.now.regime]
        say(f"Regime switch: {before} to {after}.", "bold yellow")
    print_answer(summary)
    if changes.moves:
        _print_moves(changes.moves)
    print_verdict(summary)


def _print_moves(moves: "tuple[Move, ...]") -> None:
    largest_first = sorted(moves, key=lambda move: abs(move.sds), reverse=True)
    rows = [
        [move.parameter, f"{move.before:.4g}", f"{move.after:.4g}", f"{move.sds:+.1f}"]
        for move in largest_first[:_MOVES_SHOWN]
    ]
    print_table(["Parameters that moved most", "Before", "After", "In standard deviations"], rows)
