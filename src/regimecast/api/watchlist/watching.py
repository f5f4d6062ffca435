"""`watch`: this process reads and writes, and workers compute."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from threading import Lock, Semaphore
from typing import Any

from regimecast.api.declaring import with_declarations, without_declarations
from regimecast.api.fit import load
from regimecast.api.inputs import READING_KEYS, Place, named, with_keys
from regimecast.api.runs import note_sources, repaired_summary
from regimecast.api.watchlist.reader import Reader
from regimecast.api.watchlist.sources import PICKING, Source, gather, labels
from regimecast.api.watchlist.task import Task, perform
from regimecast.api.watchlist.workers import Cluster, Processes, Workers
from regimecast.arguments import as_path, require_progress, require_seed
from regimecast.daily.watchlist import Action, Row, Watchlist, explain, row_of
from regimecast.data import ReadOptions
from regimecast.errors import InputError
from regimecast.model import Spec
from regimecast.progress import Progress, silent
from regimecast.store.folder import RUN, WATCHLIST, Folder, to_json
from regimecast.store.replacing import keep_run
from regimecast.store.verdict import is_complete


def watch(
    sources: Place | Iterable[Place],
    out: Place,
    spec: Spec | Place | None = None,
    seed: int = 1,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Watchlist:
    """Fit the new among `sources` and update the known, under the folder `out`, and write their overview.

    A series that fails has the error in its row. `spec`, `seed` and `options`, as in `fit`, apply to new
    series only. `workers` series run at once, on the Dask cluster at `scheduler` or else in spawned
    processes, for which a script needs `if __name__ == "__main__":`. `progress` is as in `fit`.
    >>> table = rc.watch(["sample:vix"], "runs/watchlist").table
    """
    from regimecast.reports.watchlist import watchlist_page

    require_seed(seed)
    require_progress(progress)
    if workers is not None and not (isinstance(workers, Integral) and workers >= 1):
        raise InputError(f"workers must be at least 1, and a whole number, not {workers!r}")
    entries = list(sources) if isinstance(sources, Iterable) and not isinstance(sources, str) else [sources]
    if not all(isinstance(entry, str | os.PathLike) for entry in entries):
        raise InputError("sources must be files or names such as cboe:VIX, which can be read again each day")
    listed = gather(entries)
    for name in ("column", "ticker"):
        if isinstance(values := options.get(name), list | tuple):
            options[name] = values[0] if len(values) == 1 else None
            listed = [
                each.picking(name, values) if len(values) > 1 and name not in dict(each.options) else each
                for each in listed
            ]
    model, how, folder = (
        with_keys(spec, options),
        ReadOptions.of(**{name: x for name, x in options.items() if name in READING_KEYS}),
        Folder(as_path(out, "out"), WATCHLIST),
    )
    if how.splits and len(listed) > 1:
        raise InputError("a split is of one series, so put --split on that series' line of the list")
    folder.require_ours()
    pool = Cluster(scheduler, workers) if scheduler else Processes(workers)
    watchlist = Watchlist(_Round(folder.path, model, how, seed, pool).rows(listed, progress))
    if not any(row.run for row in watchlist.rows) and folder.summary():  # a mistyped list, most likely
        first = watchlist.rows[0]
        raise InputError(f"no series has a run, so the overview is unchanged. {first.source}: {first.error}")
    files = {WATCHLIST.summary: to_json(watchlist.summary), WATCHLIST.store: watchlist.to_csv().encode()}
    folder.write(files, watchlist_page(watchlist))
    return watchlist


@dataclass
class _Round:
    """One pass over the list. Each series is saved as it finishes, so an interrupted pass loses little."""

    out: Path
    spec: Spec
    options: ReadOptions
    seed: int
    workers: Workers
    reader: Reader = field(default_factory=Reader)
    reading: Lock = field(default_factory=Lock)

    def __post_init__(self) -> None:
        self._free_workers = Semaphore(self.workers.size)

    def rows(self, sources: list[Source], progress: Progress) -> tuple[Row, ...]:
        stage = f"Watching {len(sources):,} series"
        # Two spare threads read and write while every worker is busy.
        with ThreadPoolExecutor(self.workers.size + 2) as threads, closing(self.workers):
            try:
                progress(stage, 0, len(sources))
                futures = [
                    threads.submit(self._row, *each) for each in zip(sources, labels(sources), strict=True)
                ]
                for done, _ in enumerate(as_completed(futures), start=1):
                    progress(stage, done, len(sources))
            finally:
                threads.shutdown(wait=False, cancel_futures=True)
        return tuple(future.result() for future in futures)

    def _row(self, source: Source, label: str) -> Row:
        source = self._as_asked(source)
        folder, summary = Folder(self.out / source.folder), None
        try:
            action, problem = self._bring_up(source, folder), None
        except Exception as error:  # whatever is wrong with one series, the others go on
            covariates = (covariate.location for covariate in self.spec.covariates.values())
            paths = (
                *(part.address for part in source.parts),
                str(folder.path),
                str(folder.path / RUN.store),
                *covariates,
            )
            action, problem = "failed", explain(error, *paths).removeprefix(f"{source.name}: ")
        with suppress(InputError):
            summary = repaired_summary(folder)
        return row_of(label, folder, summary, action, problem)

    def _as_asked(self, source: Source) -> Source:
        """If its run is of another column or ticker than the options ask for, this is another series."""
        asked = {name: str(x) for name, x in self.options.given.items() if name in PICKING}
        with suppress(InputError):
            if not source.more and (
                asked := {name: x for name, x in asked.items() if name not in dict(source.options)}
            ):
                held = load(self.out / source.folder).run.problem.reading
                same = {
                    (name, str(x).casefold())
                    for name, x in (*held.options.given.items(), ("column", held.column))
                }
                if any((name, x.casefold()) not in same for name, x in asked.items()):
                    return replace(source, options=tuple(sorted((*source.options, *asked.items()))))
        return source

    def _bring_up(self, source: Source, folder: Folder) -> Action:
        with self.reading:
            before = _version(folder)
            task = self._task(source, folder, is_known=before is not None)
        with self._free_workers:
            done = self.workers.call(perform, task)
        if done.files:
            with folder.locked():
                if _version(folder) != before:
                    raise InputError("another process changed this run meanwhile: watch it again")
                keep_run(folder, task.known, done.loss)
                folder.write(done.files)
        if task.known:
            note_sources(folder, repaired_summary(folder), done.changes, done.source_troubles)
        return done.action

    def _task(self, source: Source, folder: Folder, is_known: bool) -> Task:
        folder.require_ours()
        known = load(folder.path).run if is_known else None
        spec = known.problem.spec if known else self.spec.replace(pooled=True) if source.pooled else self.spec
        earlier = known.problem.readings if known else [None] * len(source.parts)
        readings = [
            self.reader.series(spec, part.address, self._options_for(part), held)
            for part, held in zip(source.parts, earlier, strict=True)
        ]
        on_its_line = {keyword: list(periods) for keyword, periods in source.declared}
        declared = self.options.screening_as(ReadOptions.of(**on_its_line))
        names = [str(each.series.name) for each in named(readings)]
        return Task(
            readings=with_declarations(readings, declared, names),
            covariates=self.reader.covariates(spec, known.problem.covariates if known else {}),
            spec=spec,
            seed=self.seed,
            known=known,
            has_all_files=is_complete(folder.summary())
            and all(folder.file(name).exists() for name in RUN.names),
        )

    def _options_for(self, source: Source) -> ReadOptions:
        return ReadOptions.of(**vars(without_declarations(self.options)) | dict(source.options))


def _version(folder: Folder) -> tuple[int, int] | None:
    """Every save makes a new file."""
    store = folder.file(RUN.store)
    return ((status := store.stat()).st_ino, status.st_mtime_ns) if store.exists() else None
