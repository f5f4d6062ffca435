"""Changing a saved run in place, safely against other processes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from regimecast.api.fit import load
from regimecast.api.inputs import options_for, read_for
from regimecast.daily.changes import Changes
from regimecast.data import ReadOptions
from regimecast.progress import Progress, silent
from regimecast.store.folder import REPORT, Folder


def update_folder(
    run: Path,
    source: str | None = None,
    options: ReadOptions | None = None,
    refit: bool = False,
    progress: Progress = silent,
) -> tuple[dict[str, Any], Changes | None]:
    """The run's summary afterwards, and what changed if anything did."""
    folder = Folder(run)
    with folder.editing():
        old = load(run, progress)
        reading, fresh = old.run.problem.reading, None
        if source or (options not in (None, ReadOptions()) and reading.source):
            given = {key: value for key, value in vars(options or ReadOptions()).items() if value is not None}
            how = replace(options_for(reading, source or reading.source), **given)
            fresh = read_for(old.spec, source or reading.source, how)
        new = old.update(fresh, refit)
        if new is old:
            return folder.summary() or old.summary, None
        folder.write(new.files(report=folder.file(REPORT).exists()))
        return new.summary, new.changes


def forecast_in_folder(
    run: Path, horizon: int, above: float | None, progress: Progress = silent
) -> dict[str, Any]:
    """The run's summary, once it keeps this forecast."""
    folder = Folder(run)
    with folder.editing():
        fit = load(run, progress).with_forecast(horizon, above)
        folder.write(fit.files(report=folder.file(REPORT).exists()))
        return fit.summary


def report_in_folder(
    run: Path, events: Path | None, backtest: Path | None, progress: Progress = silent
) -> dict[str, Any]:
    """The run's summary, once its derived files are rebuilt."""
    folder = Folder(run)
    with folder.editing():
        fit = load(run, progress).with_events(events).with_backtest(backtest)
        folder.write(fit.files())
        return fit.summary
