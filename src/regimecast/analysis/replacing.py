"""Writing where there is a run already. One of another series is set aside, and never lost."""

from typing import Any

import numpy as np

from regimecast.analysis.folder import RUN, Folder, write_file
from regimecast.data import Reading, between
from regimecast.errors import InputError
from regimecast.wording import slug


def has_same_origin(summary: dict[str, Any], reading: Reading) -> bool:
    ours = {"source": reading.source, "column": reading.column, "sheet": reading.options.sheet}
    return all(summary.get(key, value) == value for key, value in ours.items())


def spare_name(folder: Folder, reading: Reading) -> str | None:
    """The name under which the folder's `fit.nc` is kept when a run of `reading` replaces it, if it is."""
    held = folder.summary()
    if held is None or not folder.file(RUN.store).is_file():
        return None
    if (reading.source and has_same_origin(held, reading)) or _passes_through(reading, held["now"]):
        return None
    return f"replaced-{slug(held['name'])}-{slug(held['diagnostics']['sampled_at'][:19])}.nc"


def set_aside(folder: Folder, reading: Reading) -> None:
    if name := spare_name(folder, reading):
        write_file(folder.path / name, folder.file(RUN.store).read_bytes())


def _passes_through(reading: Reading, now: dict[str, Any]) -> bool:
    try:
        return bool(np.isclose(between(reading, now["date"], now["date"]).series, now["value"], atol=0).any())
    except InputError:
        return False
