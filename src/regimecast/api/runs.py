"""Changing a saved run in place, safely against other processes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from regimecast.api.fit import Fit, load
from regimecast.api.inputs import options_for, read_for
from regimecast.daily.updating import Changes
from regimecast.data import ReadOptions
from regimecast.progress import Progress
from regimecast.store.folder import REPORT, Folder
from regimecast.store.replacing import replace_run


def change_run(
    run: Path, change: Callable[[Fit], Fit], progress: Progress, rebuild: bool = False
) -> tuple[dict[str, Any], Changes | None]:
    """The summary afterwards, and what an update changed. `rebuild` writes every file, whatever changed."""
    folder = Folder(run)
    with folder.editing():
        new = change(old := load(run, progress))
        if new is old and not rebuild:
            return folder.summary() or old.summary, None
        replace_run(folder, new.files(report=rebuild or folder.file(REPORT).exists()), new.run, old.run)
        return new.summary, new.changes


def updated(fit: Fit, source: str | None, options: ReadOptions, refit: bool) -> Fit:
    """As `Fit.update`, with `options` overriding those that the run stores."""
    reading, fresh = fit.run.problem.reading, None
    if source or (options != ReadOptions() and reading.source):
        given = {key: value for key, value in vars(options).items() if value is not None}
        how = replace(options_for(reading, source or reading.source), **given)
        fresh = read_for(fit.spec, source or reading.source, how)
    return fit.update(fresh, refit)
