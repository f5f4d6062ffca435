"""`regimecast backtest` and `regimecast compare`."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from regimecast.cli import options, read_options
from regimecast.cli.fit import output_folder, read_source
from regimecast.cli.output import print_json, print_table, progress_bars, say, tell
from regimecast.errors import InputError


def backtest(
    first: Annotated[str, typer.Option("--from", metavar="DATE", help="The first date of the history.")],
    source: read_options.Source = "sample:vix",
    out: options.Out = None,
    window: Annotated[
        int | None, typer.Option(metavar="N", help="Refit on the last N steps only. Default: on all so far.")
    ] = None,
    no_forecast: Annotated[bool, typer.Option("--no-forecast", help="The regime history alone.")] = False,
    above: Annotated[
        float | None,
        typer.Option(metavar="LEVEL", help="Score the chance of passing this. Default: the 80th percentile."),
    ] = None,
    start: options.Start = None,
    end: options.End = None,
    seed: options.Seed = 1,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
    spec: options.SpecFile = None,
    regimes: options.Regimes = None,
    transform: options.Transform = None,
    order_by: options.OrderBy = None,
    noise: options.Noise = None,
    lags: options.Lags = None,
    settings: options.Settings = None,
    column: read_options.Column = None,
    date_column: read_options.DateColumn = None,
    date_order: read_options.DateOrder = None,
    decimal: read_options.DecimalMark = None,
    duplicates: read_options.Duplicates = None,
    sheet: read_options.Sheet = None,
) -> None:
    """What the model would have said on each past day, and how good its forecasts were. Rerun to resume."""
    model = options.spec_from(
        spec, settings, lags, regimes=regimes, transform=transform, order_by=order_by, noise=noise
    )
    from regimecast.analysis.folder import BACKTEST
    from regimecast.api import studies

    reading = read_source(
        model, source, start, end, column, date_column, date_order, decimal, duplicates, sheet
    )
    folder = output_folder(out, reading, BACKTEST, "-backtest")
    with progress_bars() as progress:
        result = studies.backtest(
            reading,
            first,
            model,
            seed,
            window=window,
            forecast=not no_forecast,
            above=above,
            resume_in=folder.path,
            progress=progress,
        )
        result.save(folder.path, report=not no_report)
    (print_json if as_json else _print_backtest)(result.summary)
    tell(f"Wrote {folder.path}")


def _print_backtest(summary: dict[str, Any]) -> None:
    hindsight, unit = summary["hindsight"], summary["step"]
    say(
        f"{summary['name']}: {summary['observations']:,} point-in-time rows from {summary['first_date']}.",
        "bold",
    )
    say(f"Hindsight changes the label on {hindsight['disagreement']:.1%} of {unit}s.")
    delay = "" if hindsight["median_delay"] is None else f"; median delay {hindsight['median_delay']:g}"
    say(
        f"Episodes of {hindsight['regime']}: {len(hindsight['episodes'])}, of which {hindsight['missed']} "
        f"missed{delay}. False alarms: {len(hindsight['false_alarms'])}."
    )
    for name, fits in summary["refits"].items():
        say(f"Fits of {name}: {len(fits['dates'])}, of which {len(fits['unconverged'])} did not converge.")
    if summary["scores"]:
        headings = ["Model", "Steps ahead", "Log score", "Our lead", "p", "CRPS", "90% covers"]
        print_table(headings, map(_score_row, summary["scores"]["values"]))
        say("A higher log score and a lower CRPS are better. A negative lead is a loss.")
    if summary["sample"]:
        say(summary["sample"], "yellow")


def _score_row(row: dict[str, Any]) -> list[str]:
    forms = {
        "horizon": "d",
        "log_score": ".3f",
        "log_score_lead": "+.3f",
        "log_score_p": ".3f",
        "crps": ".4g",
    }
    return [row["model"], *_cells(row, forms | {"coverage_90": ".1%"})]


def _cells(row: dict[str, Any], forms: dict[str, str]) -> list[str]:
    return ["" if row[key] is None else format(row[key], form) for key, form in forms.items()]


def compare(
    source: read_options.Source = "sample:vix",
    specs: Annotated[
        list[Path] | None, typer.Option("--spec", metavar="FILE", help="A model. Repeatable.")
    ] = None,
    regimes: Annotated[
        str | None,
        typer.Option(metavar="COUNTS", help="Such as 2-5 or 2,4. Default: 2-4, or each spec's own."),
    ] = None,
    first: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="The first date scored. Default: halfway.")
    ] = None,
    out: options.Out = None,
    start: options.Start = None,
    end: options.End = None,
    seed: options.Seed = 1,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
    transform: options.Transform = None,
    noise: options.Noise = None,
    lags: options.Lags = None,
    settings: options.Settings = None,
    column: read_options.Column = None,
    date_column: read_options.DateColumn = None,
    date_order: read_options.DateOrder = None,
    decimal: read_options.DecimalMark = None,
    duplicates: read_options.Duplicates = None,
    sheet: read_options.Sheet = None,
) -> None:
    """Rank models by how well they forecast data that they have not seen."""
    counts = _counts(regimes) if regimes else None if specs else [2, 3, 4]
    files: list[Any] = specs or [None]
    stems = [file.stem if file else "default" for file in files]
    models = {
        stem if stems.count(stem) == 1 else f"{stem} ({n + 1})": options.spec_from(
            file, settings, lags, transform=transform, noise=noise
        )
        for n, (stem, file) in enumerate(zip(stems, files, strict=True))
    }
    from regimecast.analysis.folder import COMPARISON
    from regimecast.api import studies

    any_model = next(iter(models.values()))
    reading = read_source(
        any_model, source, start, end, column, date_column, date_order, decimal, duplicates, sheet
    )
    folder = output_folder(out, reading, COMPARISON, "-comparison")
    with progress_bars() as progress:
        result = studies.compare(reading, models, counts, first, seed, progress=progress)
        result.save(folder.path, report=not no_report)
    (print_json if as_json else _print_comparison)(result.summary)
    tell(f"Wrote {folder.path}")


def _counts(text: str) -> list[int]:
    spans = [re.fullmatch(r"\s*(\d\d?)(?:\s*(?:-|\.\.|:)\s*(\d\d?))?\s*", part) for part in text.split(",")]
    counts = [n for span in spans if span for n in range(int(span[1]), int(span[2] or span[1]) + 1)]
    if not (all(spans) and counts):
        raise InputError(f"--regimes takes counts such as 2-5 or 2,4, not {text!r}")
    return counts


def _print_comparison(summary: dict[str, Any]) -> None:
    say(
        f"{summary['name']}: one-step forecasts of {summary['observations']:,} {summary['step']}s "
        f"from {summary['first_date']}."
    )
    forms = {
        "score": ".3f",
        "gap": "+.3f",
        "standard_error": ".3f",
        "parameters": "d",
        "aic": ",.0f",
        "bic": ",.0f",
    }
    rows = (
        [row["model"], *_cells(row, forms | {"residual_autocorrelation": ".2f"})] for row in summary["models"]
    )
    print_table(
        ["Model", "Log score", "Gap", "Its error", "Parameters", "AIC", "BIC", "Residual lag 1"], rows
    )
    say(f"Choice: {summary['choice']}, the simplest within one standard error of the best candidate.", "bold")
    for note in summary["notes"]:
        say(f"Note: {note}", "yellow")
    if summary["sample"]:
        say(summary["sample"], "yellow")
