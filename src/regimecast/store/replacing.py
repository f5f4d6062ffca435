"""Writing where there is a result already. Whatever that would lose is kept in the folder, and logged."""

import io
import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from regimecast.data import DAY, Reading, cadence
from regimecast.data.series.ticks import tick
from regimecast.diagnostics.convergence import has_failed
from regimecast.errors import InputError
from regimecast.inference import Run
from regimecast.runtime.files import write_file
from regimecast.store import netcdf
from regimecast.store.folder import RUN, Folder
from regimecast.wording import slug

_MODEL_KEYS = ("meaning", "regimes", "initial", "covariates")
_log = logging.getLogger("regimecast")


def loss(old: Run, new: Run) -> str | None:
    """What `old` has and `new` does not, if anything. Paths and names have no say in it."""
    before, after = old.problem, new.problem
    if len(before.readings) > len(after.readings) or not all(
        map(_holds, after.readings, before.readings, before.spec.transform_names)
    ):
        return "values that the new data lack or change"
    if any(getattr(before.spec, key) != getattr(after.spec, key) for key in _MODEL_KEYS):
        return "another model"
    for label, covariate in before.spec.covariates.items():
        if not _holds(after.covariates[label], before.covariates[label], covariate.transform):
            return f"other values of the covariate {label}"
    if _passes(old) and not _passes(new):
        return "a fit that passed its diagnostics"
    if old.events is not None and not set(old.events.items()) <= set(
        () if new.events is None else new.events.items()
    ):
        return "other events"
    if old.point_in_time is not None and not _has_every_cell(new.point_in_time, old.point_in_time):
        return "a backtest's probabilities"
    return "a forecast" if old.question and not new.question else None


def _passes(run: Run) -> bool:
    return not any(has_failed(each) for each in (run, run.forecaster) if each)


def _holds(new: Reading, old: Reading, transform: str) -> bool:
    """Every old value is still there. The last may have been provisional, and prices may be rescaled."""
    ours, theirs = old.series, new.series
    if (
        new.symbols != old.symbols
        or theirs.index.name != ours.index.name
        or theirs.index[-1] < ours.index[-1]
    ):
        return False
    if ours.index[-1] not in theirs.index and (cadence(ours.index).step_seconds or 0) <= DAY:
        return False  # only the date of a week or month in progress moves on
    ours, again, rounding = ours.iloc[:-1], theirs.reindex(ours.index[:-1]), 0.0
    if transform == "log-return" and (factor := (ours / again).median()) != 1:  # as by a dividend or a split
        again, rounding = again * factor, tick(ours) + factor * tick(theirs)
    return bool(np.allclose(again, ours, rtol=1e-5, atol=np.nan_to_num(rounding)))


def _has_every_cell(new: pd.DataFrame | None, old: pd.DataFrame) -> bool:
    old = old.select_dtypes("number")
    return new is not None and bool(
        (np.isclose(new.reindex_like(old), old, atol=1e-9) | old.isna()).all(axis=None)
    )


def replace_run(folder: Folder, files: Mapping[str, bytes], new: Run, old: Run | None = None) -> Path:
    """`old` is the run in the folder, if the caller has read it under the folder's lock."""
    folder.require_ours()
    with folder.locked():
        with suppress(InputError):
            old = old or netcdf.read(folder.file(RUN.store))
        keep_run(folder, old, loss(old, new) if old else None)
        return folder.write(files)


def keep_run(folder: Folder, old: Run | None, reason: str | None) -> None:
    if old is None:  # with fit.nc damaged or gone, the other files are all that is left of it
        _keep_files(folder, "a run that cannot be read")
    elif reason:
        spare = _unused(
            folder, f"{slug(str(old.problem.reading.series.name))}-{slug(old.sampled_at[:19])}", ".nc"
        )
        write_file(spare, folder.file(RUN.store).read_bytes())
        _log.info("%s held %s, so that run is kept as %s", folder.path, reason, spare)


def replace_study(folder: Folder, files: Mapping[str, bytes], page: str | None) -> Path:
    """A backtest, comparison or study is kept unless the new one repeats every number of its table."""
    folder.require_ours()
    with folder.locked():
        store, is_repeated = folder.layout.store, False
        events = (folder.summary() or {}).get("event"), json.loads(files[folder.layout.summary]).get("event")
        with suppress(OSError, ValueError, TypeError):  # the old table is gone or damaged
            new, old = (
                pd.read_csv(each, index_col=[0, 1] if files[store].startswith(b"sequence,") else 0)
                for each in (io.BytesIO(files[store]), folder.file(store))
            )
            is_repeated = _has_every_cell(new, old) and events[0] in (None, events[1])
        if not is_repeated:
            _keep_files(folder, f"another {folder.layout.noun}")
        return folder.write(files, page)


def _keep_files(folder: Folder, what: str) -> None:
    held = folder.summary() or {}
    spare = _unused(folder, slug(f"{held.get('name', '')} {held.get('last_date', '')}"))
    if present := [name for name in folder.layout.names if folder.file(name).exists()]:
        for name in present:
            write_file(spare / name, folder.file(name).read_bytes())
        _log.info("%s held %s, which is kept in %s", folder.path, what, spare)


def _unused(folder: Folder, name: str, extension: str = "") -> Path:
    places = (folder.path / f"replaced-{name}{f'-{n}' * (n > 1)}{extension}" for n in count(1))
    return next(place for place in places if not place.exists())
