"""Changing a saved run in place, safely against other processes."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from regimecast.api.fit import Fit, load
from regimecast.api.rereading import next_readings
from regimecast.daily.updating import Changes
from regimecast.data import Reading, ReadOptions
from regimecast.errors import InputError
from regimecast.model.covariates import covariate_troubles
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
        new = change(old := load(run, progress))
        if new is old and not rebuild:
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
    read: list[Reading] = []
    troubles: list[str] = []

    def change(fit: Fit) -> Fit:
        known = {label: covariate.source for label, covariate in fit.spec.covariates.items()}
        known |= {"": next(iter(known.values()))} if len(known) == 1 else {}
        read.extend(
            next_readings(
                fit.run.problem,
                sources[0] if sources and len(sources) == 1 else sources or None,
                refit,
                options,
            )
        )
        moved = {known.get(name, name): path for name, path in paths.items()}
        problem = (fit := fit.update(read, refit, moved, keep_all=options.keep_all)).run.problem
        troubles.extend(
            covariate_troubles(problem.spec, problem.covariates, problem.reading.series.index[-1])
        )
        return fit

    with (folder := Folder(run)).editing():
        summary, changes = change_run(run, change, progress)
        note_source(folder, summary, read, changes, troubles)
    return summary, changes


def note_source(
    folder: Folder,
    summary: Summary,
    fresh: Sequence[Reading],
    changes: Changes | None,
    others: Sequence[str] = (),
) -> None:
    unread = [finding.detail for each in fresh for finding in each.findings if finding.kind == "unread end"]
    news = [count > 0 for count in changes.new_by_series] if changes else [False] * len(fresh)
    folder.note_troubles(summary["last_date"], [*unread, *stale_sources(summary, news), *others])


def repaired_summary(folder: Folder) -> Summary:
    """Rebuilt from `fit.nc` if need be, and written back where that is allowed."""
    if (summary := folder.summary()) and is_complete(summary):
        return summary
    with suppress(InputError), folder.editing():
        write_file(folder.path / RUN.summary, to_json(summary := load(folder.path).summary))
        return summary
    return load(folder.path).summary
