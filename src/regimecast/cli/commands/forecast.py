"""`regimecast forecast`."""

from collections.abc import Iterable
from typing import Annotated, Any

import typer

from regimecast.cli import options
from regimecast.cli.output import finish, print_json, print_table, progress_bars, say, tell
from regimecast.cli.summary import (
    print_answer,
    print_failure,
    print_sample_notice,
    print_staleness,
    value_form,
)
from regimecast.store.verdict import data_troubles
from regimecast.wording import Unit, chance, counted, likeliest, move


def forecast(
    run: options.RunFolder,
    horizon: Annotated[
        list[int] | None, typer.Option(metavar="N", help="How many steps ahead. Default: 21. Repeatable.")
    ] = None,
    above: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LEVEL", help="Give the chance of passing this, or a move such as +5%. Repeatable."
        ),
    ] = None,
    below: Annotated[list[str] | None, typer.Option(metavar="LEVEL", help="The same, downwards.")] = None,
    confidence: Annotated[
        list[str] | None,
        typer.Option(metavar="PERCENT", help="Of value at risk. Default: 95, 97.5 and 99. Repeatable."),
    ] = None,
    paths: Annotated[
        int | None, typer.Option(metavar="N", help="How many to simulate. Default: 10,000.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Of the paths. Default: the run's.")] = None,
    drop: Annotated[bool, typer.Option("--drop", help="Stop keeping a forecast in the run.")] = False,
    as_json: options.Json = False,
) -> None:
    """Forecast regimes and values, and add the forecast to the run and its report."""
    from regimecast.api.runs import change_run

    def change(fit: Any) -> Any:
        others = {"confidence": confidence, "paths": paths, "seed": seed}
        return fit.without_forecast() if drop else fit.with_forecast(horizon or 21, above, below, **others)

    with progress_bars() as progress:
        summary, _ = change_run(run, change, progress)
    if drop:
        tell(f"{run} keeps no forecast.")
        return
    ahead = summary["forecast"]
    troubles = data_troubles(summary)
    if as_json:
        print_json(ahead | {"name": summary["name"], "sample": summary["sample"], "warnings": troubles})
    else:
        _print(summary, ahead)
    finish(troubles, has_failed=bool(ahead["failures"]))


def _print(summary: dict[str, Any], ahead: dict[str, Any]) -> None:
    print_answer(summary)
    horizon, unit, quantiles = ahead["horizon"], summary["step"], ahead["quantiles"]
    columns = {"Date": ahead["dates"]} | {
        summary["labels"][name]: map(chance, p) for name, p in ahead["probabilities"].items()
    }
    columns = {f"{unit.capitalize()}s ahead": map(str, range(1, horizon + 1))} | columns
    headings = list(columns)
    cells: list[Iterable[str]] = list(columns.values())
    if symbols := ahead["symbols"]:
        headings.append("Likeliest symbols")
        cells.append(likeliest(symbols, chances) for chances in zip(*symbols.values(), strict=True))
    else:
        form = value_form(summary, quantiles["0.05"] + quantiles["0.95"])
        for heading, quantile in (("5%", "0.05"), ("Median", "0.5"), ("95%", "0.95")):
            headings.append(heading)
            cells.append(map(form, quantiles[quantile]))
    for name, chances in ahead["chances"].items():
        headings.append(name.capitalize())
        cells.append(map(chance, chances["at"]))
    rows = enumerate(zip(*cells, strict=True), start=1)
    if summary["series"]:
        say(f"Values are of {summary['series'][0]['name']}.")
    print_table(headings, (row for step, row in rows if step in ahead["shown"]))

    for name, own in list(ahead["by_series"].items())[1:]:
        low, median, high = (own[quantile][-1] for quantile in ("0.05", "0.5", "0.95"))
        form = Unit().column([low, high], 4)
        say(f"{name} by then: median {form(median)} (90%: {form(low)} to {form(high)}).")
    within = f"Within {counted(horizon, unit)}"
    labels, regime = summary["labels"], ahead["regime"]
    others = [f"{labels[name]} {chance(p[-1])}" for name, p in ahead["entering"].items() if name != regime]
    if others:
        say(f"{within}, the chance of entering: {', '.join(others)}.")
        low, median, high = ("over 500" if n is None else n for n in ahead["steps_left"].values())
        say(f"Time left in {labels[regime]}, in {unit}s: median {median} (90%: {low} to {high}).")
    for name, chances in ahead["chances"].items():
        say(f"{within}, the chance of a value {name} at least once: {chance(chances['by'][-1])}.")
    if ahead["risk_table"]:
        _print_risk(ahead["risk_table"], unit, ahead["paths"])
        if ahead["value_model"] != ahead["regime_model"] and len(summary["regimes"]) > 1:
            say("Use the rows from now for limits. The others are the regime model's, and may differ.")
    say(ahead["basis"])
    print_staleness(summary)
    print_failure(summary)
    print_sample_notice(summary)


def _print_risk(table: list[dict[str, Any]], step: str, paths: int) -> None:
    """From today in full, and from each regime at the highest confidence for the first and last horizon."""
    ends, highest = (table[0]["horizon"], table[-1]["horizon"]), table[-1]["confidence"]
    rows: dict[tuple[Any, ...], list[str]] = {}
    for row in sorted(table, key=lambda row: (row["start"] != "now", row["horizon"], row["confidence"])):
        if row["start"] == "now" or (row["horizon"] in ends and row["confidence"] == highest):
            span = counted(row["horizon"], "step") + ", total" * (row["horizon"] > 1)
            cells = rows.setdefault((row["start"], span, f"{100 * row['confidence']:g}%"), [])
            cells += [move(row[name], row["unit"], row[f"{name}_error"]) for name in ("var", "es")]
    headings = ["From", "Over", "Level", "Fall: VaR", "Fall: ES", "Rise: VaR", "Rise: ES"]
    print_table(headings, ([*key, *cells] for key, cells in rows.items()))
    units = "; figures are in the series' own units" * (table[0]["unit"] == "units")
    say(f"A step is one {step}{units}. One step is exact, and ± is the standard error of {paths:,} paths.")
