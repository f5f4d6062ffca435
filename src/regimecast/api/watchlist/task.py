"""The work on one series. It needs neither the network nor the caller's disk."""

from dataclasses import dataclass

from regimecast.api.fit import Fit, fit
from regimecast.daily.updating import Changes
from regimecast.daily.watchlist import Action
from regimecast.data import Reading
from regimecast.inference import Run
from regimecast.model import Spec
from regimecast.runtime import parallel
from regimecast.store.replacing import loss


@dataclass(frozen=True, eq=False)
class Task:
    readings: list[Reading]
    covariates: dict[str, Reading]
    spec: Spec
    seed: int
    known: Run | None
    has_all_files: bool


@dataclass(frozen=True)
class Done:
    action: Action
    files: dict[str, bytes]  # the whole run folder, or nothing if it stands as it is
    loss: str | None  # why the known run must be kept beside them
    changes: Changes | None
    source_troubles: tuple[str, ...]


def perform(task: Task) -> Done:
    with parallel.one_thread():
        fitted, action = _current(task)
        files = {} if action == "unchanged" and task.has_all_files else fitted.files()
        lost = loss(task.known, fitted.run) if task.known else None
        return Done(action, files, lost, fitted.changes, fitted.source_troubles)


def _current(task: Task) -> tuple[Fit, Action]:
    if task.known is None:
        return fit(task.readings, task.spec, task.seed, covariates=task.covariates), "fitted"
    fitted = Fit(task.known).update(task.readings, covariates=task.covariates)
    if fitted.changes is None:
        return fitted, "unchanged"
    return fitted, "refitted" if fitted.changes.refit_reason else "updated"
