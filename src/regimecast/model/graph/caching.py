"""Keeps whatever PyTensor compiles from our Ops in this build's cache, and out of the one that it shares.

A cached Numba function is a pickle that names the modules of all that it calls. PyTensor keeps one folder of
them for every project and release, where ours would outlive those modules.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any

import pytensor
from pytensor.link.numba import NumbaLinker
from pytensor.link.numba.cache import NumbaPyTensorCacheLocator
from pytensor.link.numba.dispatch.basic import register_funcify_and_cache_key

from regimecast.runtime.cache_folders import BUILD, cache_folder
from regimecast.runtime.caches import prefer_locator
from regimecast.runtime.sources import short_digest

# From an Op and its node to a Numba function, and a name that tells it from this build's other functions.
type Conversion = Callable[..., tuple[Callable[..., Any], str]]

_uses_own_cache = ContextVar("uses_own_cache", default=False)


@contextmanager
def own_cache() -> Iterator[None]:
    """Cache all that this thread converts to Numba in this build's folder, PyTensor's own Ops included."""
    # Unless it has a place for them, PyTensor leaves dozens of files in the temporary folder at every fit.
    sources = pytensor.config.generated_src_dir or str(cache_folder() / "sources")
    token = _uses_own_cache.set(True)
    try:
        with pytensor.config.change_flags(generated_src_dir=sources):
            yield
    finally:
        _uses_own_cache.reset(token)


def register_conversion(op_type: type) -> Callable[[Conversion], Conversion]:
    """Register the conversion of one of our Ops to Numba. The Op may appear in a user's own graph."""

    def register(convert: Conversion) -> Conversion:
        @register_funcify_and_cache_key(op_type)
        def convert_for_own_cache(op: Any, **options: Any) -> tuple[Callable[..., Any], str]:
            # PyTensor converts callees before their callers. So every function that calls this one is still
            # to come, and the rest of the graph is cached with it.
            _uses_own_cache.set(True)
            function, name = convert(op, **options)
            return function, cache_key(name)

        return convert

    return register


def cache_key(name: str) -> str:
    """Make a key that no other build or project shares, wherever the function ends up being cached."""
    return f"regimecast_{BUILD}_{name}"


class _GraphLocator(NumbaPyTensorCacheLocator):
    def get_cache_path(self) -> Any:
        return cache_folder() / "graphs"

    def ensure_cache_path(self) -> None:
        self.get_cache_path().mkdir(parents=True, exist_ok=True)

    def get_disambiguator(self) -> str:
        return short_digest(super().get_disambiguator())

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> Any:
        return super().from_function(py_func, py_file) if _uses_own_cache.get() else None


_pytensor_link = NumbaLinker.create_jitable_thunk


def _link_in_own_context(linker: NumbaLinker, *arguments: Any, **options: Any) -> Any:
    """An Op's switch to our cache ends with its graph, so the user's other graphs are cached as usual."""
    return copy_context().run(_pytensor_link, linker, *arguments, **options)


NumbaLinker.create_jitable_thunk = _link_in_own_context  # type: ignore[method-assign, assignment]
prefer_locator(_GraphLocator)
