"""`regimecast backtest`."""

from typing import Annotated, Any

import typer

from regimecast.cli import options
from regimecast.cli.destination import Destination
from regimecast.cli.model import Model
from regimecast.cli.output import cells, finish, print_table, progress_bars, resumable, say
from regimecast.cli.reading import WhatToRead
from regimecast.cli.summary import print_sample_notice, print_screening
from regimecast.wording import chance

_FORMS = {
    "model": "",
    "horizon": "d",
    "log_score": ".3f",
    "log_score_lead": "+.3f",
    "log_score_p": ".3f",
    "crps": "#.3g",
    "coverage_90": ".1%",
}
_BREACH_FORMS = {
    "model": "",
    "side": "",
    "breaches": "d",
    "expected": ".1f",
    "kupiec_p": ".3f",
    "christoffersen_p": ".3f",
}


def backtest(
    sources: options.Sources = None,
    *,
    first: Annotated[str, typer.Option("--from", metavar="DATE", help="The first date of the history.")],
    window: Annotated[
        int | None, typer.Option(metavar="N", help="Refit on the last N steps only. Default: on all so far.")
    ] = None,
    no_forecast: Annotated[bool, typer.Option("--no-forecast", help="The regime history alone.")] = False,
    above: Annotated[
        float | None,
        typer.Option(metavar="LEVEL", help="Score the chance of passing this. Default: the 80th percentile."),
    ] = None,
    destination: Destination,
    seed: options.Seed = 1,
    model: Model,
    what: WhatToRead,
) -> None:
    """What the model would have said on each past day, and how good its forecasts were. Rerun to resume."""
    spec = model.spec()
    from regimecast.api import backtest as api
    from regimecast.store.folder import BACKTEST

    readings = what.read(sources, spec)
    folder = destination.folder(readings, BACKTEST)
    with resumable(), progress_bars() as progress:
        result = api.backtest(
            readings,
            first,
            spec,
            seed,
            window=window,
            forecast=not no_forecast,
            above=above,
            resume_in=folder,
            progress=progress,
        )
        result.save(folder, report=not destination.no_report)
    destination.announce(folder, result.summary, _print)
    finish(result.problem.troubles)


def _print(summary: dict[str, Any]) -> None:
    say(
        f"{summary['title']}: {summary['observations']:,} point-in-time rows from {summary['first_date']}.",
        "bold",
    )
    if summary["sources"]:
        say(f"The scores{' and hindsight' * summary['pooled']} below are of the first series.")
    if len(summary["regimes"]) > 1:
        _print_hindsight(
            summary["hindsight"], summary["step"], summary["labels"][summary["hindsight"]["regime"]]
        )
    for name, fits in summary["refits"].items():
        model = {"regimes": "the regime model", "regimecast": "the forecaster"}.get(name, name)
        say(f"Fits of {model}: {len(fits['dates'])}, of which {len(fits['unconverged'])} did not converge.")
    if summary["scores"]:
        say(summary["standing"] or "", "bold")
        headings = ["Model", "Steps ahead", "Log score", "Our lead", "p", "CRPS", "90% covers"]
        print_table(headings, (cells(row, _FORMS) for row in summary["scores"]["values"]))
        say("A higher log score and a lower CRPS are better. A negative lead is a loss.")
    if summary["breaches"]:
        rows = (
            row for row in summary["breaches"] if row["confidence"] == summary["breaches"][-1]["confidence"]
        )
        headings = ["Model", "99% VaR of a", "Breaches", "Expected", "Kupiec p", "Christoffersen p"]
        print_table(headings, (cells(row, _BREACH_FORMS) for row in rows))
        say("A small p says that breaches were too many, too few or, by Christoffersen's test, bunched.")
    print_screening(summary)
    print_sample_notice(summary)


def _print_hindsight(hindsight: dict[str, Any], unit: str, label: str) -> None:
    say(f"Hindsight changes the label on {hindsight['disagreement']:.1%} of {unit}s.")
    for row in hindsight["reliability"]:
        steps = f"{row['steps']:,} {unit}s"
        say(f"Calls stated at {chance(row['stated'])} were confirmed on {row['confirmed']:.0%} of {steps}.")
    delay = "" if hindsight["median_delay"] is None else f"; median delay {hindsight['median_delay']:g}"
    say(
        f"Episodes of {label}: {len(hindsight['episodes'])}, of which {hindsight['missed']} "
        f"missed{delay}. False alarms: {len(hindsight['false_alarms'])}."
    )
