"""`regimecast update` and `regimecast now`: the daily commands."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from regimecast.cli import options
from regimecast.cli.output import exit_by_standing, print_json, print_table, progress_bars, say, tell
from regimecast.cli.reading import HowToRead
from regimecast.cli.summary import print_answer, print_failure, print_sample_notice, print_verdict
from regimecast.store.folder import Folder
from regimecast.store.verdict import Standing, forecast_failure, is_complete, standing
from regimecast.wording import chance, counted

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
        print_json(summary | {"update": changes and asdict(changes)} | _marks(found))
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
    _warn(found, summary)
    exit_by_standing(found)


def _print_changes(summary: dict[str, Any], changes: dict[str, Any]) -> None:
    count, reason = changes["new_observations"], changes["refit_reason"]
    say(f"{counted(count, 'new ' + summary['step'])} after {changes['previous_date']}.")
    for note in changes["notes"]:
        say(note, "yellow")
    if reason or count:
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
    folder = Folder(run)
    folder.require_store()
    summary = folder.summary() or {}
    if not is_complete(summary):
        from regimecast.api.runs import repaired_summary

        summary = repaired_summary(folder)
    found = standing(summary, folder.troubles(summary["last_date"]))
    if as_json:
        about = {"name": summary["name"], "age_days": found.age_days, "sample": summary["sample"]}
        about |= (
            {"sequences": {each["name"]: each["now"] for each in summary["series"]}}
            if summary["pooled"] and summary["series"]
            else {}
        )
        print_json(
            summary["now"]
            | {"switched": summary["now"]["switched"] and not found.troubles}
            | about
            | _marks(found)
        )
    else:
        print_answer(summary)
        chances = (f"{name} {chance(p)}" for name, p in summary["now"]["probabilities"].items())
        say(f"Filtered probabilities: {', '.join(chances)}.")
        if found.age_days is not None:
            say(f"The data are {counted(found.age_days, 'day')} old{', which is stale' * found.stale}.")
        print_failure(summary)
        print_sample_notice(summary)
    _warn(found, summary)
    exit_by_standing(found)


def _marks(found: Standing) -> dict[str, Any]:
    return {"ok": found.ok, "stale": found.stale, "warnings": found.warnings}


def _warn(found: Standing, summary: dict[str, Any]) -> None:
    for warning in found.warnings:
        if warning != forecast_failure(summary):  # which stands with the verdict
            tell(f"warning: {warning}")
