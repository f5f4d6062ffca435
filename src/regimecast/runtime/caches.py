"""Compilation caches that work in a read-only container, and when several processes compile at once."""

import atexit
import os
import shutil
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core.caching import IndexDataCacheFile

from regimecast.runtime.files import is_writable


def cached_jit(function: Callable[..., Any], jit: Callable[..., Any] = numba.njit, **options: Any) -> Any:
    try:
        return jit(function, cache=True, **options)
    except RuntimeError:  # Numba can write neither beside the source nor in the home folder
        vars(numba.config)["CACHE_DIR"] = str(_private_folder() / "numba")
        return jit(function, cache=True, **options)


@cache
def cache_folder() -> Path:
    """For our own compiled code: the place where Numba has found that it can keep this package's."""
    return Path(cached_jit(lambda: None).stats.cache_path)


@cache
def _private_folder() -> Path:
    """Caches hold code that will be run, so nobody else may be able to write here."""
    with suppress(OSError, AttributeError):  # Windows has no user ids
        folder = Path(tempfile.gettempdir(), f"regimecast-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
        if status.st_uid == os.getuid() and stat.S_ISDIR(status.st_mode) and not status.st_mode & 0o077:
            return folder
    folder = Path(tempfile.mkdtemp(prefix="regimecast-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _locked(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def in_turn(self: Any, *arguments: Any) -> Any:
        with FileLock(Path(self._cache_path, "regimecast.lock"), mode=0o666):
            return method(self, *arguments)

    return in_turn


# Numba numbers its cache files without a lock, so two processes can file different code under one name.
for _name in ("load", "save"):
    setattr(IndexDataCacheFile, _name, _locked(getattr(IndexDataCacheFile, _name)))

# PyTensor fixes its folder when it is imported, which is always after this module.
_flags, _usual = os.environ.get("PYTENSOR_FLAGS", ""), Path(os.path.expanduser("~/.pytensor"))  # noqa: PTH111 (never raises)
_is_chosen = "base_compiledir" in _flags or "PYTENSORRC" in os.environ
if not _is_chosen and not (_usual.is_absolute() and all(map(is_writable, (_usual, _usual / "numba")))):
    os.environ["PYTENSOR_FLAGS"] = f"{_flags},base_compiledir={_private_folder() / 'pytensor'}".lstrip(",")
