"""`regimecast update` and `regimecast now`: the daily commands."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from regimecast.cli import options
from regimecast.cli.output import exit_by_diagnostics, print_json, print_table, progress_bars, say, tell
from regimecast.cli.reading import HowToRead
from regimecast.cli.summary import print_answer, print_failure, print_sample_notice, print_verdict
from regimecast.errors import InputError
from regimecast.store.verdict import failure
from regimecast.wording import age_in_days, chance, counted

_MOST_MOVES = 8


def update(
    run: options.RunFolder,
    source: Annotated[str | None, typer.Argument(help="Default: the source that the run last read.")] = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="Sample afresh even if reweighting would do.")
    ] = False,
    as_json: options.Json = False,
    *,
    how: HowToRead,
) -> None:
    """Take in new days, without sampling unless that is needed."""
    from regimecast.api.runs import change_run, updated

    with progress_bars() as progress:
        summary, changes = change_run(run, lambda fit: updated(fit, source, how.options, refit), progress)
    if as_json:
        print_json(summary | {"update": changes and asdict(changes)})
        for note in changes.notes if changes else ():
            tell(note)
    elif changes is None:
        say(f"No new data after {summary['last_date']}: nothing changed.")
        if source:
            say("The run records a new source only when that brings something new.")
        print_answer(summary)
        print_failure(summary)
    else:
        _print_changes(summary, asdict(changes))
    exit_by_diagnostics(summary)


def _print_changes(summary: dict[str, Any], changes: dict[str, Any]) -> None:
    count, reason = changes["new_observations"], changes["refit_reason"]
    say(f"{counted(count, 'new ' + summary['step'])} after {changes['previous_date']}.")
    for note in changes["notes"]:
        say(note, "yellow")
    say(f"Refitted, since {reason}." if reason else "Reweighted the draws, without sampling.")
    if changes["previous_regime"] != summary["now"]["regime"]:
        say(f"Regime switch: {changes['previous_regime']} to {summary['now']['regime']}.", "bold yellow")
    print_answer(summary)
    if moves := sorted(changes["moves"], key=lambda move: -abs(move["sds"]))[:_MOST_MOVES]:
        rows = (
            [m["parameter"], f"{m['before']:.4g}", f"{m['after']:.4g}", f"{m['sds']:+.1f}"] for m in moves
        )
        print_table(["Largest moves", "Before", "After", "In posterior sds"], rows)
    print_verdict(summary)


def now(run: options.RunFolder, as_json: options.Json = False) -> None:
    """Show a run's latest regime, its probabilities, and how old the data are."""
    from regimecast.store.folder import Folder

    summary = Folder(run).summary()
    if summary is None or "now" not in summary:
        Folder(run).require_store()
        raise InputError(f"{run} has no readable summary.json: `regimecast report` rebuilds it")
    age = age_in_days(summary["last_date"])
    if as_json:
        about = {"name": summary["name"], "age_days": age, "ok": not failure(summary)}
        print_json(summary["now"] | about | {"sample": summary["sample"]})
    else:
        print_answer(summary)
        chances = (f"{name} {chance(p)}" for name, p in summary["now"]["probabilities"].items())
        say(f"Filtered probabilities: {', '.join(chances)}.")
        if age is not None:
            say(f"The data are {counted(age, 'day')} old.")
        print_failure(summary)
        print_sample_notice(summary)
    exit_by_diagnostics(summary)
