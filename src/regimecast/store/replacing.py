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

from regimecast.data import Reading
from regimecast.diagnostics.convergence import assess
from regimecast.errors import InputError
from regimecast.inference import Run
from regimecast.runtime.files import write_file
from regimecast.store import netcdf
from regimecast.store.folder import RUN, Folder
from regimecast.wording import slug

_log = logging.getLogger("regimecast")


def loss(old: Run, new: Run) -> str | None:
    """What `old` has and `new` does not, if anything. Paths and names have no say in it."""
    before, after = old.problem, new.problem
    if not _holds(after.reading, before.reading, before.spec.transform):
        return "values that the new data lack or change"
    if (before.spec.meaning, before.spec.regimes) != (after.spec.meaning, after.spec.regimes):
        return "another model"
    for label, covariate in before.spec.covariates.items():
        if not _holds(after.covariates[label], before.covariates[label], covariate.transform):
            return f"other values of the covariate {label}"
    if assess(new.hmm, new.posterior).failures and not assess(old.hmm, old.posterior).failures:
        return "a fit that passed its diagnostics"
    if old.events is not None and not set(old.events.items()) <= set(
        () if new.events is None else new.events.items()
    ):
        return "other events"
    if old.point_in_time is not None and not _has_every_cell(new.point_in_time, old.point_in_time):
        return "a backtest's probabilities"
    return "a forecast" if old.question and not new.question else None


def _holds(new: Reading, old: Reading, transform: str) -> bool:
    """Every old value is still there. Adjusted prices may be rescaled all together, as by a dividend."""
    if new.symbols != old.symbols or new.series.index.name != old.series.index.name:
        return False
    again = new.series.reindex(old.series.index)
    if transform == "log-return" and again.iloc[0]:
        again *= old.series.iloc[0] / again.iloc[0]
    return bool(np.allclose(again, old.series, rtol=1e-6, atol=0))


def _has_every_cell(new: pd.DataFrame | None, old: pd.DataFrame) -> bool:
    old = old.select_dtypes("number")
    return new is not None and bool(
        (np.isclose(new.reindex_like(old), old, atol=1e-9) | old.isna()).all(axis=None)
    )


def replace_run(folder: Folder, files: Mapping[str, bytes], new: Run, old: Run | None = None) -> Path:
    """`old` is the run in the folder, if the caller has read it under the folder's lock."""
    folder.require_ours()
    with folder.locked():
        if (store := folder.file(RUN.store)).is_file():
            with suppress(InputError):
                old = old or netcdf.read(store)
            keep_run(folder, old, loss(old, new) if old else "a run that cannot be read")
        return folder.write(files)


def keep_run(folder: Folder, old: Run | None, reason: str | None) -> None:
    if reason:
        name = (
            f"{slug(str(old.problem.reading.series.name))}-{slug(old.sampled_at[:19])}"
            if old
            else "unreadable"
        )
        write_file(spare := _unused(folder, name, ".nc"), folder.file(RUN.store).read_bytes())
        _log.info("%s held %s, so that run is kept as %s", folder.path, reason, spare)


def replace_study(folder: Folder, files: Mapping[str, bytes], page: str | None) -> Path:
    """A backtest or a comparison is kept unless the new one repeats every number of its table."""
    folder.require_ours()
    layout = folder.layout
    with folder.locked():
        held, is_repeated = folder.summary() or {}, False
        present = {
            name: folder.file(name).read_bytes() for name in layout.names if folder.file(name).exists()
        }
        with suppress(KeyError, ValueError, TypeError):  # the old table is gone or damaged
            new, old = (pd.read_csv(io.BytesIO(each[layout.store]), index_col=0) for each in (files, present))
            is_repeated = _has_every_cell(new, old) and held.get("event") in (
                None,
                json.loads(files[layout.summary]).get("event"),
            )
        if present and not is_repeated:
            spare = _unused(folder, slug(f"{held.get('name', '')} {held.get('last_date', '')}"))
            for name, content in present.items():
                write_file(spare / name, content)
            _log.info("%s held another %s, which is kept in %s", folder.path, layout.noun, spare)
        return folder.write(files, page)


def _unused(folder: Folder, name: str, extension: str = "") -> Path:
    places = (folder.path / f"replaced-{name}{f'-{n}' * (n > 1)}{extension}" for n in count(1))
    return next(place for place in places if not place.exists())
