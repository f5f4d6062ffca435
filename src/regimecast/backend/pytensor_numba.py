"""Converting PyTensor graphs to Numba functions.

A cached Numba function is a pickle that names the modules of all that it calls. PyTensor keeps one folder of
them for every project and release. A fit stays out of that folder. A user's own graph is cached there as
usual, but whatever calls one of our Ops has a key that only this build can produce.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pytensor
from numba.extending import is_jitted
from pytensor.compile.mode import NUMBA, Mode
from pytensor.graph import FunctionGraph
from pytensor.link.numba import NumbaLinker
from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS, compile_numba_function_src
from pytensor.link.numba.dispatch import basic as dispatch

from regimecast.backend import numba_cache
from regimecast.backend.reductions import PlainReduction, is_plain_reduction, reduction_source
from regimecast.runtime.cache_folders import BUILD, cache_folder
from regimecast.runtime.parallel import PYTENSOR_LOCK
from regimecast.runtime.sources import COMPILED_SOURCES, short_digest

# This is a Numba function and its cache key, which is None if it may not be cached.
type Keyed = tuple[Any, str | None]


class NumbaGraph(NamedTuple):
    """A graph as a Numba function, which only compiled code can call."""

    function: Any
    key: str | None  # identifies the code; None if it may not be cached


def register(op_type: type, convert: Callable[[Any, Any], Keyed]) -> None:
    """Register a conversion for one of our own types. It takes an Op and its node."""

    @dispatch.register_funcify_and_cache_key(op_type)
    def convert_node(op: Any, node: Any = None, **options: Any) -> Keyed:
        return convert(op, node)


def jit_with_key(function: Callable[..., Any], name: str, options: dict[str, Any]) -> Keyed:
    """Jit an Op's function as PyTensor would, and give it a key that no other build or project shares.

    PyTensor derives the key of every caller from this one.
    """
    if not is_jitted(function):
        function = dispatch.numba_njit(function, **options)
    # After an upgrade or an edit, the code may belong to another build.
    if not COMPILED_SOURCES.is_unchanged():
        return function, None
    return function, f"regimecast_{BUILD}_{name}"


def convert_graph(inputs: Sequence[Any], outputs: Sequence[Any]) -> NumbaGraph:
    """Rewrite a graph and convert it to Numba. Call this within `own_compilation`."""
    mode = Mode(_UnwrappedLinker(), NUMBA.provided_optimizer).including("local_remove_check_parameter")
    compiled: Any = pytensor.function(list(inputs), list(outputs), mode, on_unused_input="ignore")
    function, key = compiled.vm.jit_fn
    if key is None:
        return NumbaGraph(function, None)
    return NumbaGraph(function, f"{key} {pytensor.config.numba__fastmath}")


@contextmanager
def own_compilation() -> Iterator[None]:
    """Give the graphs that this thread converts our cache and our reductions, until the block ends.

    PyTensor converts every node, those of inner graphs included, through one function. That function is
    replaced for the length of the block, and other threads pass straight through the replacement.
    """
    own_thread = threading.get_ident()

    def convert(op: Any, node: Any = None, **options: Any) -> Keyed:
        if threading.get_ident() != own_thread:
            return usual_convert(op, node=node, **options)
        if is_plain_reduction(op, node):
            op = PlainReduction()
        function, key = usual_convert(op, node=node, **options)
        _move_to_own_cache(function)
        # PyMC may evaluate a small graph as it builds a model. With a key, PyTensor's linker would share it.
        if isinstance(op, FunctionGraph):
            return function, None
        return function, key

    with PYTENSOR_LOCK:
        usual_convert = dispatch.numba_funcify_ensure_cache
        dispatch.numba_funcify_ensure_cache = convert
        try:
            yield
        finally:
            dispatch.numba_funcify_ensure_cache = usual_convert


def _move_to_own_cache(function: Any) -> None:
    """Replace the cache that PyTensor gave a function. Numba compiles later, so nothing was read yet."""
    if is_jitted(function) and function.py_func in CACHED_SRC_FUNCTIONS:
        key = short_digest(CACHED_SRC_FUNCTIONS[function.py_func])
        numba_cache.cache_by_key(function, cache_folder() / "graphs", key)


class _UnwrappedLinker(NumbaLinker):
    """A linker that hands over the graph's Numba function and its key, without a wrapper for Python."""

    def fgraph_convert(self, fgraph: Any, **options: Any) -> Any:  # type: ignore[override]
        return dispatch.numba_funcify_and_cache_key(fgraph, **options)

    def jit_compile(self, fn_and_cache: Any) -> Any:
        return fn_and_cache


def _convert_reduction(op: PlainReduction, node: Any) -> Keyed:
    source = reduction_source(node)
    function = compile_numba_function_src(source, "reduce", {"np": np, "__name__": __name__})
    return jit_with_key(function, short_digest(source), {})


register(PlainReduction, _convert_reduction)
