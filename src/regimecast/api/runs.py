"""Changing a saved run in place, safely against other processes."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from regimecast.api.fit import Fit, load
from regimecast.daily.updating import Changes
from regimecast.data import ReadOptions
from regimecast.errors import InputError
from regimecast.progress import Progress
from regimecast.runtime.files import write_file
from regimecast.store.folder import REPORT, RUN, Folder, to_json
from regimecast.store.replacing import replace_run
from regimecast.store.verdict import is_complete, stale_sources

type Summary = dict[str, Any]


def change_run(
    run: Path, change: Callable[[Fit], Fit], progress: Progress, rebuild: bool = False
) -> tuple[Summary, Changes | None]:
    """The summary afterwards, and what an update changed. `rebuild` writes every file, whatever changed."""
    folder = Folder(run)
    with folder.editing():
        old = load(run, progress)
        new = change(old)
        if new.run is old.run and not rebuild:
            return repaired_summary(folder), None
        replace_run(folder, new.files(report=rebuild or folder.file(REPORT).exists()), new.run, old.run)
        return new.summary, new.changes


def update_run(
    run: Path,
    sources: list[str] | None,
    options: ReadOptions,
    refit: bool,
    paths: Mapping[str, str],
    progress: Progress,
) -> tuple[Summary, Changes | None]:
    """As `Fit.update`. `paths` are those of covariates that have moved, by their names or sources."""
    troubles: list[str] = []

    def change(fit: Fit) -> Fit:
        known = {label: covariate.source for label, covariate in fit.spec.covariates.items()}
        if len(known) == 1:
            known[""] = next(iter(known.values()))
        moved = {known.get(name, name): path for name, path in paths.items()}
        given = sources[0] if sources and len(sources) == 1 else sources or None
        updated = replace(fit, source_troubles=()).update(given, refit, moved, **options.given)
        troubles.extend(updated.source_troubles)
        return updated

    folder = Folder(run)
    with folder.editing():
        summary, changes = change_run(run, change, progress)
        note_sources(folder, summary, changes, troubles)
    return summary, changes


def note_sources(folder: Folder, summary: Summary, changes: Changes | None, troubles: Sequence[str]) -> None:
    """Record an update's `troubles` beside the run, and any source that is old and brought nothing."""
    counts = changes.new_by_series if changes else [0] * max(len(summary["series"]), 1)
    stale = stale_sources(summary, [count > 0 for count in counts])
    folder.note_troubles(summary["last_date"], [*troubles, *stale])


def repaired_summary(folder: Folder) -> Summary:
    """Rebuilt from `fit.nc` if need be, and written back where that is allowed."""
    if (summary := folder.summary()) and is_complete(summary):
        return summary
    with suppress(InputError), folder.editing():
        write_file(folder.path / RUN.summary, to_json(summary := load(folder.path).summary))
        return summary
    return load(folder.path).summary
