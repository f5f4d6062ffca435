"""Compiling our functions with Numba, with a cache that only this build reads.

Numba's own cache notices edits to a function's file, but not to the functions that it calls. So where our
cache cannot be attached, the function is not cached at all.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.extending import is_jitted

from regimecast.backend.fallback import fast_or_slow
from regimecast.runtime.cache_folders import cache_folder


def cached_jit(function: Callable[..., Any], **options: Any) -> Any:
    """Do what `numba.njit` does, with this build's cache."""
    dispatcher = numba.njit(function, **options)
    if not is_jitted(dispatcher):  # NUMBA_DISABLE_JIT is set
        return dispatcher

    def with_cache() -> Any:
        from regimecast.backend import numba_cache

        numba_cache.cache_by_source(dispatcher, _kernel_folder())
        return dispatcher

    return fast_or_slow(with_cache, lambda: dispatcher)


def cached_cfunc(function: Callable[..., Any], signature: Any, **options: Any) -> Any:
    """Do what `numba.cfunc` does, with this build's cache."""

    def with_cache() -> Any:
        from regimecast.backend import numba_cache

        return numba_cache.compile_cfunc(function, signature, _kernel_folder(), options)

    def without_cache() -> Any:
        return numba.cfunc(signature, **options)(function)

    return fast_or_slow(with_cache, without_cache)


def _kernel_folder() -> Path:
    return cache_folder() / "kernels"
