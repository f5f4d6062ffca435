"""`regimecast now`: a morning note, from the run's summary alone."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from regimecast.cli import options
from regimecast.cli.output import exit_by_standing, print_json, say
from regimecast.cli.standing import marks, warn
from regimecast.cli.summary import print_answer, print_failure, print_sample_notice, value_form
from regimecast.store.folder import Folder
from regimecast.store.response import interpolated
from regimecast.store.verdict import is_complete, standing
from regimecast.wording import Unit, chance, counted


def now(
    run: options.RunFolder,
    supposed: Annotated[
        str | None,
        typer.Option("--if", metavar="VALUE", help="Also give the regime after such a next value."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show a run's latest regime, its probabilities, and how old the data are."""
    folder = Folder(run)
    folder.require_store()
    summary = folder.summary() or {}
    if not is_complete(summary):
        from regimecast.api.runs import repaired_summary

        summary = repaired_summary(folder)
    found = standing(summary, folder.troubles(summary["last_date"]))
    after = None if supposed is None else _suppose(run, summary, supposed)
    if as_json:
        about = {"name": summary["name"], "age_days": found.age_days, "sample": summary["sample"]}
        about |= (
            {"sequences": {each["name"]: each["now"] for each in summary["series"]}}
            if summary["pooled"] and summary["series"]
            else {}
        )
        print_json(
            summary["now"]
            | {"switched": summary["now"]["switched"] and not found.is_held_back}
            | about
            | {"tipping_points": summary["tipping_points"]}
            | ({"if": after} if after else {})
            | marks(found)
        )
    else:
        print_answer(summary)
        chances = (f"{name} {chance(p)}" for name, p in summary["now"]["probabilities"].items())
        say(f"The chance of each regime now: {', '.join(chances)}.")
        _print_note(summary)
        if after:
            odds = ", ".join(f"{name} {chance(p)}" for name, p in after["probabilities"].items())
            regime = summary["labels"][after["regime"]]
            say(
                f"If the next value is {supposed}, the regime is {regime}: {odds}.",
                "bold",
            )
        if found.age_days is not None:
            say(f"The data are {counted(found.age_days, 'day')} old{', which is stale' * found.stale}.")
        print_failure(summary)
        print_sample_notice(summary)
    warn(found, summary)
    exit_by_standing(found)


def _print_note(summary: dict[str, Any]) -> None:
    now, ahead = summary["now"], summary["forecast"]
    if not now["symbol"]:
        regime, unit = now["regime"], Unit(**summary["unit"])
        before, after = now["previous_value"], now["value"]
        moved = (
            f"{after / before - 1:+.2%}"
            if unit.name == "%"
            else f"{unit.factor * (after - before):+.4g}{' bp' * (unit.name == 'bp')}"
        )
        was, latest = (chance(now[key][regime]) for key in ("previous_probabilities", "probabilities"))
        odds = f"stayed at {was}" if was == latest else f"went from {was} to {latest}"
        odds = f"the chance of {summary['labels'][regime]} {odds}"
        is_split = any(
            flag["reason"] in ("split", "change of units") and flag["dates"] == [now["date"]]
            for flag in summary["screening"]
        )
        change = "there was a split or a change of units" if is_split else f"the value moved by {moved}"
        say(f"Since the {summary['step']} before, {change}, and {odds}.")
    if summary["tipping"]:
        say(summary["tipping"])
    if ahead and not ahead["failures"]:
        odds = ", ".join(f"{name} {chance(p[-1])}" for name, p in ahead["probabilities"].items())
        low, high = (ahead["quantiles"][quantile][-1] for quantile in ("0.05", "0.95"))
        form = value_form(summary, [low, high])
        values = "" if ahead["symbols"] else f"; nine times in ten, a value of {form(low)} to {form(high)}"
        say(f"In {counted(ahead['horizon'], summary['step'])}: {odds}{values}.")
        for name, chances in ahead["chances"].items():
            say(f"The chance of a value {name} by then: {chance(chances['by'][-1])}.")


def _suppose(run: Path, summary: dict[str, Any], text: str) -> dict[str, Any]:
    value: Any = text
    with suppress(ValueError):
        value = text if summary["now"]["symbol"] else float(text)
    if not (isinstance(value, float) and (probabilities := interpolated(summary, value))):
        from regimecast.api.fit import load

        probabilities = asdict(load(run).what_if(value))["probabilities"]
    regime = max(probabilities, key=probabilities.__getitem__)
    return {
        "value": value,
        "regime": regime,
        "probabilities": probabilities,
        "switched": regime != summary["now"]["regime"],
    }
