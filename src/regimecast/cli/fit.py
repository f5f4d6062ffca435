"""`regimecast fit` and `regimecast report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from regimecast.cli import options, read_options
from regimecast.cli.output import FAILED_DIAGNOSTICS, print_json, progress_bars, tell
from regimecast.cli.summary import print_summary
from regimecast.wording import slug

if TYPE_CHECKING:
    from regimecast.analysis.folder import Folder, Layout
    from regimecast.data import Reading
    from regimecast.models.spec import Spec


def fit(
    source: read_options.Source = "sample:vix",
    out: options.Out = None,
    start: options.Start = None,
    end: options.End = None,
    seed: options.Seed = 1,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
    events: options.Events = None,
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
    """Fit the model, decode the regimes, and write a run folder with its report."""
    model = options.spec_from(
        spec, settings, lags, regimes=regimes, transform=transform, order_by=order_by, noise=noise
    )
    from regimecast.analysis.folder import RUN
    from regimecast.api import fit as api
    from regimecast.data.events import read_events

    reading = read_source(
        model, source, start, end, column, date_column, date_order, decimal, duplicates, sheet
    )
    folder = output_folder(out, reading, RUN)
    marks = read_events(events) if events else None
    with progress_bars() as progress:
        fitted = api.fit(reading, model, seed, progress).with_events(marks)
        fitted.save(folder.path, report=not no_report)
    summary = fitted.summary
    (print_json if as_json else print_summary)(summary)
    tell(f"Wrote {folder.path if no_report else folder.path / 'report.html'}")
    exit_by_diagnostics(summary)


def report(
    run: options.RunFolder,
    events: options.Events = None,
    backtest: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Show this backtest's point-in-time probabilities too.")
    ] = None,
) -> None:
    """Rebuild a run's report, summary and table from its fit.nc."""
    from regimecast.analysis.folder import Folder
    from regimecast.api import fit as api

    with progress_bars() as progress, Folder(run).editing():
        fitted = api.load(run, progress).with_events(events).with_backtest(backtest)
        fitted.save(run)
    tell(f"Wrote {run / 'report.html'}")
    exit_by_diagnostics(fitted.summary)


def read_source(
    model: "Spec", source: str, start: str | None, end: str | None, *how: str | None
) -> "Reading":
    from regimecast import data
    from regimecast.api.inputs import read_for

    reading = data.between(read_for(model, source, data.ReadOptions(*how)), start, end)
    for note in () if reading.is_sample else reading.notes:  # a summary ends by saying that it is a sample
        tell(note)
    return reading


def output_folder(out: Path | None, reading: "Reading", layout: "Layout", suffix: str = "") -> "Folder":
    """The folder to write, checked before any slow work. The default never replaces another series."""
    from regimecast.analysis.folder import Folder

    if out is None:
        name = slug(str(reading.series.name)) + ("-sample" if reading.is_sample else "") + suffix
        out, attempt = Path("reports", name), 1
        while (held := Folder(out, layout).summary()) and _identity(held) != (reading.source, reading.column):
            attempt += 1
            out = Path("reports", f"{name}-{attempt}")
    folder = Folder(out, layout)
    folder.require_ours()
    return folder


def _identity(summary: dict[str, Any]) -> tuple[Any, Any]:
    return summary.get("source"), summary.get("column")


def exit_by_diagnostics(summary: dict[str, Any]) -> None:
    if not summary["diagnostics"]["ok"] or (summary["forecast"] or {}).get("failures"):
        raise typer.Exit(FAILED_DIAGNOSTICS)
