"""A writable folder for PyTensor while we compile, for a user whose home is read-only."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytensor

from regimecast.runtime.cache_folders import private_folder
from regimecast.runtime.files import is_writable


@contextmanager
def writable_pytensor_folder() -> Iterator[None]:
    """Point PyTensor's `base_compiledir` at a private folder for a while, if it cannot be written to.

    PyTensor makes that folder when its Numba backend is imported, and fails if it cannot.
    """
    usual = pytensor.config.base_compiledir
    if _is_usable(usual):
        yield
        return
    # There is no public way to change this setting once PyTensor is imported.
    setting = pytensor.config._config_var_dict["base_compiledir"]
    setting.val = private_folder() / "pytensor"
    try:
        yield
    finally:
        setting.val = usual


def _is_usable(folder: Path) -> bool:
    return is_writable(folder) and is_writable(folder / "numba")
