"""Numba's cache of our functions, in this build's folder and safe when several processes compile at once."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numba
from filelock import FileLock
from numba.core.caching import CacheImpl, IndexDataCacheFile, InTreeCacheLocator

from regimecast.runtime.cache_folders import BUILD, cache_folder, give_pytensor_a_writable_folder
from regimecast.runtime.sources import COMPILED_SOURCES

_folders: WeakKeyDictionary[Callable[..., Any], Path] = WeakKeyDictionary()


def cached_jit(
    function: Callable[..., Any],
    jit: Callable[..., Any] = numba.njit,
    folder: Path | None = None,
    **options: Any,
) -> Any:
    """Compile with a cache that only this build reads.

    Numba's own choice of cache notices edits to the function's file, but not to the functions that it calls.
    """
    _folders[function] = folder or cache_folder() / "kernels"
    # The name keeps builds apart even if NUMBA_CACHE_LOCATOR_CLASSES overrides our choice of folder.
    function.__qualname__ += f"_{BUILD}"
    return jit(function, cache=True, **options)


def prefer_locator(locator: type) -> None:
    """Have Numba ask this class first where to cache a function. It must decline those of other projects."""
    implementation: Any = CacheImpl
    implementation._locator_classes.insert(0, locator)


class _KernelLocator(InTreeCacheLocator):
    def __init__(self, py_func: Callable[..., Any], py_file: str) -> None:
        super().__init__(py_func, py_file)
        self._cache_path = str(_folders[py_func])

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> Any:
        return super().from_function(py_func, py_file) if py_func in _folders else None


_numba_load = IndexDataCacheFile.load
_numba_save = IndexDataCacheFile.save


def _load(files: Any, key: Any) -> Any:
    if not _is_ours(files):
        return _numba_load(files, key)
    with _lock(files):
        return _numba_load(files, key)


def _save(files: Any, key: Any, data: Any) -> None:
    if not _is_ours(files):
        _numba_save(files, key, data)
    elif COMPILED_SOURCES.is_unchanged():  # otherwise the code may be another build's
        with _lock(files):
            _numba_save(files, key, data)


def _is_ours(files: Any) -> bool:
    return Path(files._cache_path).is_relative_to(cache_folder())


def _lock(files: Any) -> FileLock:
    """Numba numbers its cache files without a lock, so two processes can file different code as one."""
    return FileLock(Path(files._cache_path, "regimecast.lock"), mode=0o666)


IndexDataCacheFile.load = _load  # type: ignore[method-assign]
IndexDataCacheFile.save = _save  # type: ignore[method-assign]
prefer_locator(_KernelLocator)
give_pytensor_a_writable_folder()
