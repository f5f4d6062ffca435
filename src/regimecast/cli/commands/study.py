"""`regimecast study`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from regimecast.cli import options
from regimecast.cli.destination import Destination
from regimecast.cli.output import cells, finish, print_table, say
from regimecast.cli.reading import WhatToRead
from regimecast.cli.summary import print_sample_notice
from regimecast.errors import InputError

_ASSETS = {
    "asset": "",
    "regime": "",
    "steps": ",d",
    "return": ".1%",
    "volatility": ".1%",
    "sharpe": ".2f",
    "tail_loss": ".2%",
}
_STRATEGIES = {"return": ".1%", "volatility": ".1%", "sharpe": ".2f", "drawdown": ".1%", "turnover": ".1f"}


def study(
    backtest: Annotated[Path, typer.Argument(help="A folder written by `regimecast backtest`.")],
    more: Annotated[list[str] | None, typer.Argument(metavar="[SOURCE]...", help="Further assets.")] = None,
    *,
    assets: Annotated[list[str], typer.Option("--asset", metavar="SOURCE", help="Prices. Repeatable.")],
    weights: Annotated[
        list[str] | None,
        typer.Option(
            "--weight",
            metavar="REGIME[:ASSET]=W",
            help="One for each regime. Default: 1 on the first asset, and 0 in the last regime.",
        ),
    ] = None,
    delay: Annotated[int, typer.Option(metavar="N", help="Closes from the signal to the trade.")] = 1,
    cost_bp: Annotated[float, typer.Option(metavar="BP", help="Basis points of what is traded.")] = 5,
    destination: Destination,
    seed: options.Seed = 1,
    what: WhatToRead,
) -> None:
    """Assets by the regime known beforehand, and a trading rule against its yardsticks."""
    from regimecast.api import study as api
    from regimecast.model import Spec
    from regimecast.store.folder import STUDY

    readings = api.by_column(what.read([*assets, *(more or ())], Spec(pooled=True)))
    folder = destination.folder(readings, STUDY)
    result = api.study(
        backtest,
        readings,
        _rule(weights, str(readings[0].series.name)) if weights else None,
        delay,
        cost_bp,
        seed,
    )
    result.save(folder, report=not destination.no_report)
    destination.announce(folder, result.summary, _print)
    finish(result.warnings)


def _rule(settings: list[str], first_asset: str) -> dict[str, dict[str, float]]:
    rule: dict[str, dict[str, float]] = {}
    for setting in (part.strip() for each in settings for part in each.split(",")):
        key, _, weight = setting.rpartition("=")
        regime, _, asset = key.partition(":")
        try:
            rule.setdefault(regime, {})[asset or first_asset] = float(weight)
        except ValueError:
            raise InputError(f"--weight takes REGIME=WEIGHT, as in high=0.5, not {setting!r}") from None
    return rule


def _print(summary: dict[str, Any]) -> None:
    from regimecast.evaluation.study.running import NAMES

    say(
        f"By the regime of {summary['name']} known beforehand, "
        f"{summary['first_date']} to {summary['last_date']}.",
        "bold",
    )
    headings = ["Asset", "Regime", "Steps", "Mean return a year", "Volatility", "Sharpe", "Tail loss"]
    print_table(headings, (cells(row, _ASSETS) for row in summary["by_regime"]))
    for regime, weights in summary["weights"].items():
        say(
            f"In {regime}, the rule holds "
            f"{', '.join(f'{w:.0%} in {name}' for name, w in weights.items() if w) or 'cash'}."
        )
    rows = ([NAMES[row["strategy"]], *cells(row, _STRATEGIES)] for row in summary["performance"])
    print_table(["After costs", "Return a year", "Volatility", "Sharpe", "Drawdown", "Turnover"], rows)
    for sentence in summary["verdicts"]:
        say(sentence)
    for note in summary["notes"]:
        say(f"Note: {note}", "yellow")
    print_sample_notice(summary)
