"""`regimecast forecast`."""

from collections.abc import Iterable
from typing import Annotated, Any

import typer

from regimecast.cli import options
from regimecast.cli.output import FAILED_DIAGNOSTICS, print_json, print_table, progress_bars, say, tell
from regimecast.cli.summary import print_answer, print_failure, print_sample_notice, value_form
from regimecast.wording import chance, counted, likeliest

_LANDMARKS = (1, 5, 10, 21, 63, 126, 252)


def forecast(
    run: options.RunFolder,
    horizon: Annotated[int, typer.Option(metavar="N", help="How many steps ahead.")] = 21,
    above: Annotated[
        float | None, typer.Option(metavar="LEVEL", help="Give the chance of passing this.")
    ] = None,
    drop: Annotated[bool, typer.Option("--drop", help="Stop keeping a forecast in the run.")] = False,
    as_json: options.Json = False,
) -> None:
    """Forecast regimes and values, and add the forecast to the run and its report."""
    from regimecast.api.runs import change_run

    with progress_bars() as progress:
        summary, _ = change_run(
            run, lambda fit: fit.without_forecast() if drop else fit.with_forecast(horizon, above), progress
        )
    if drop:
        tell(f"{run} keeps no forecast.")
        return
    ahead = summary["forecast"]
    if as_json:
        print_json(ahead | {"name": summary["name"], "sample": summary["sample"]})
    else:
        _print(summary, ahead)
    if ahead["failures"]:
        raise typer.Exit(FAILED_DIAGNOSTICS)


def _print(summary: dict[str, Any], ahead: dict[str, Any]) -> None:
    print_answer(summary)
    horizon, unit, quantiles = ahead["horizon"], summary["step"], ahead["quantiles"]
    columns = {"Date": ahead["dates"]} | {name: map(chance, p) for name, p in ahead["probabilities"].items()}
    columns = {f"{unit.capitalize()}s ahead": map(str, range(1, horizon + 1))} | columns
    headings = list(columns)
    cells: list[Iterable[str]] = list(columns.values())
    if symbols := ahead["symbols"]:
        headings.append("Likeliest symbols")
        cells.append(likeliest(symbols, chances) for chances in zip(*symbols.values(), strict=True))
    else:
        for heading, quantile in (("5%", "0.05"), ("Median", "0.5"), ("95%", "0.95")):
            headings.append(heading)
            cells.append(map("{:.5g}".format, quantiles[quantile]))
    if ahead["passing"]:
        headings.append(f"Above {ahead['above']:g}")
        cells.append(map(chance, ahead["passing"]["at"]))
    rows = enumerate(zip(*cells, strict=True), start=1)
    if summary["series"]:
        say(f"Values are of {summary['series'][0]['name']}.")
    print_table(headings, (row for step, row in rows if step in _LANDMARKS or step == horizon))

    for name, own in list(ahead["by_series"].items())[1:]:
        low, median, high = (own[quantile][-1] for quantile in ("0.05", "0.5", "0.95"))
        say(f"{name} by then: median {median:.5g} (90%: {low:.5g} to {high:.5g}).")
    within = f"Within {counted(horizon, unit)}"
    others = [f"{name} {chance(p[-1])}" for name, p in ahead["entering"].items() if name != ahead["regime"]]
    if others:
        say(f"{within}, the chance of entering: {', '.join(others)}.")
        low, median, high = ("over 500" if n is None else n for n in ahead["steps_left"].values())
        say(f"Time left in {ahead['regime']}, in {unit}s: median {median} (90%: {low} to {high}).")
    if ahead["passing"]:
        say(f"{within}, the chance of passing {ahead['above']:g}: {chance(ahead['passing']['by'][-1])}.")
    form = value_form(summary)
    for level in (95, 99) if ahead["risk"] else ():
        at_risk, shortfall = (ahead["risk"][f"{kind}_{level}"][-1] for kind in ("var", "es"))
        say(
            f"Over {counted(horizon, unit)}, at {level}%: value at risk is a fall of {at_risk:{form}}, "
            f"and expected shortfall one of {shortfall:{form}}."
        )
    say(f"Values come from {ahead['value_model']}. Regime odds come from {ahead['regime_model']}.")
    print_failure(summary)
    print_sample_notice(summary)
