"""Writing where there is a run already. One of another series, or with history of its own, is set aside."""

from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from regimecast.data import Reading, between
from regimecast.errors import InputError
from regimecast.store.folder import RUN, Folder, write_file
from regimecast.wording import slug


def has_same_origin(summary: dict[str, Any], reading: Reading) -> bool:
    ours = {"source": reading.source, "column": reading.column, "sheet": reading.options.sheet}
    return all(summary.get(key, value) == value for key, value in ours.items())


def spare_name(folder: Folder, reading: Reading) -> str | None:
    """The name under which the folder's `fit.nc` is kept when a run of `reading` replaces it, if it is."""
    held, store = folder.summary(), folder.file(RUN.store)
    if not store.is_file():
        return None
    if held is None:  # nothing says what it holds, so it is kept
        return f"replaced-{sha256(store.read_bytes()).hexdigest()[:10]}.nc"
    is_same = (reading.source and has_same_origin(held, reading)) or _passes_through(reading, held["now"])
    is_only_copy = held.get("pieced_together") and not len(_values_at(reading, held["first_date"]))
    if is_same and not is_only_copy:
        return None
    return f"replaced-{slug(held['name'])}-{slug(held['diagnostics']['sampled_at'][:19])}.nc"


def replace_run(folder: Folder, files: dict[str, bytes], reading: Reading) -> Path:
    folder.require_ours()
    with folder.locked():
        if name := spare_name(folder, reading):
            write_file(folder.path / name, folder.file(RUN.store).read_bytes())
        return folder.write(files)


def _passes_through(reading: Reading, now: dict[str, Any]) -> bool:
    return bool(np.isclose(_values_at(reading, now["date"]), now["value"], atol=0).any())


def _values_at(reading: Reading, date: str) -> np.ndarray:
    try:
        return between(reading, date, date).series.to_numpy()
    except InputError:
        return np.empty(0)
