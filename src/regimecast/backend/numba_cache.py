"""A cache that is attached to one Numba function at a time, so that other functions are not affected.

It differs from Numba's own in three ways: we choose its folder, its files are locked, and it saves nothing
once the package's source has changed under the running process.
"""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock
from numba.core.caching import CompileResultCacheImpl, FunctionCache, IndexDataCacheFile, InTreeCacheLocator
from numba.core.ccallback import CFunc

from regimecast.runtime.sources import COMPILED_SOURCES


def cache_by_source(dispatcher: Any, folder: Path) -> None:
    """Cache a jitted function in `folder`, until the file that defines it changes."""
    function = dispatcher.py_func
    _attach(dispatcher, function, _SourceLocator(function, folder))


def cache_by_key(dispatcher: Any, folder: Path, key: str) -> None:
    """Cache a jitted function in `folder`. It has no source file, so `key` must identify its code."""
    function = dispatcher.py_func
    _attach(dispatcher, function, _KeyLocator(function, folder, key))


def compile_cfunc(function: Callable[..., Any], signature: Any, folder: Path, options: dict[str, Any]) -> Any:
    """Do what `numba.cfunc` does, with the cache in `folder`."""
    compiled: Any = CFunc(function, (signature.args, signature.return_type), locals={}, options=options)
    _attach(compiled, function, _SourceLocator(function, folder))
    compiled.compile()
    return compiled


def _attach(compiled: Any, function: Callable[..., Any], locator: "_SourceLocator") -> None:
    if not hasattr(compiled, "_cache"):
        raise AttributeError("Numba's functions have no attribute `_cache`")
    locator.ensure_cache_path()
    compiled._cache = _Cache(function, locator)


class _SourceLocator(InTreeCacheLocator):
    """The place in our folder of a function that a source file defines."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        super().__init__(function, inspect.getfile(function))
        self._cache_path = str(folder)


class _KeyLocator(_SourceLocator):
    """The place in our folder of a generated function."""

    def __init__(self, function: Callable[..., Any], folder: Path, key: str) -> None:
        super().__init__(function, folder)
        self._key = key

    def get_source_stamp(self) -> Any:
        return self._key

    def get_disambiguator(self) -> str:
        return self._key


class _Serialiser(CompileResultCacheImpl):
    """Numba's serialiser of compiled code, with a given locator instead of one from its global list."""

    def __init__(self, function: Callable[..., Any], locator: _SourceLocator) -> None:
        self._lineno = function.__code__.co_firstlineno
        self._locator = locator
        module = Path(inspect.getfile(function)).stem
        abi_flags = getattr(sys, "abiflags", "")  # Windows has none
        self._filename_base = self.get_filename_base(f"{module}.{function.__qualname__}", abi_flags)


class _LockedFiles(IndexDataCacheFile):
    """Cache files under a lock. Without one, two processes can give the same number to different code."""

    def load(self, key: Any) -> Any:
        with self._lock():
            return super().load(key)

    def save(self, key: Any, data: Any) -> None:
        # After an upgrade or an edit, the code may belong to another build.
        if COMPILED_SOURCES.is_unchanged():
            with self._lock():
                super().save(key, data)

    def _lock(self) -> FileLock:
        return FileLock(Path(self._cache_path, "regimecast.lock"), mode=0o666)


class _Cache(FunctionCache):
    """One function's cache, at the place that `locator` gives."""

    def __init__(self, function: Callable[..., Any], locator: _SourceLocator) -> None:
        self._impl_class: Any = partial(_Serialiser, locator=locator)
        super().__init__(function)
        stamp = locator.get_source_stamp()
        self._cache_file = _LockedFiles(self.cache_path, self._impl.filename_base, stamp)
