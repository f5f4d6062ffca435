"""Each model structure's log-density, kept on disk. A process that finds it there never imports PyMC."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numba
import numpy as np
from numpy import ndarray

from regimecast.backend.fallback import fast_or_slow
from regimecast.inference.sampling import native
from regimecast.inference.sampling.native import Native
from regimecast.inference.sampling.warming import compiling_kernels_meanwhile
from regimecast.model import Hmm
from regimecast.model.graph.layout import structure
from regimecast.runtime.cache_folders import cache_folder
from regimecast.runtime.files import write_file
from regimecast.runtime.parallel import PYTENSOR_LOCK
from regimecast.runtime.sources import GRAPH_SOURCES, short_digest


class ModelFunction(Protocol):
    """The log-density of every model with one structure."""

    def bind(self, steps: int, prior_weight: float, data: Sequence[ndarray]) -> Native:
        """Return the log-density of one series. `data` are the arrays of `layout.model_data`."""


@dataclass(frozen=True)
class CompiledModel:
    """One model structure's log-density, as a C function."""

    function: Any

    def bind(self, steps: int, prior_weight: float, data: Sequence[ndarray]) -> Native:
        """Return the log-density of one series."""
        return Native(self.function, steps, np.array(prior_weight), *data)


_loaded: dict[Any, ModelFunction] = {}


def model_function(
    hmm: Hmm, ordered_by: str | None, shapes: Sequence[tuple[int, ...]], with_gradient: bool
) -> ModelFunction:
    """Find or build the log-density of this model's structure, on the fast path if possible.

    A point holds the model's value variables, which have these `shapes`, end to end.
    """
    key = (with_gradient, structure(hmm, ordered_by))

    def compiled() -> ModelFunction:
        # This file names the source's file, so an edit that leaves the graph as it was compiles nothing.
        index = cache_folder() / "models" / short_digest(f"{GRAPH_SOURCES.digest} {key}")
        function = _load(index) if _is_built_in(hmm) else None
        if function is None:
            function = _build(hmm, ordered_by, shapes, with_gradient, index)
        return CompiledModel(function)

    def interpreted() -> ModelFunction:
        from regimecast.inference.sampling.interpreted import InterpretedModel

        return InterpretedModel(hmm, ordered_by, shapes, with_gradient)

    with PYTENSOR_LOCK:
        if key not in _loaded:
            _loaded[key] = fast_or_slow(compiled, interpreted)
        return _loaded[key]


def _is_built_in(hmm: Hmm) -> bool:
    """Tell whether the package defines the whole model. Our digests cannot see edits to other code."""
    modules = (type(hmm.emission).__module__, type(hmm.dynamics).__module__)
    return all(module.startswith("regimecast.") for module in modules)


def _load(index: Path) -> Any:
    """Load the C function whose source `index` names, or return None if it is not in the cache."""
    try:
        source_path = index.with_name(index.read_text())
        return _compile(source_path.read_text(), source_path, graph=None)
    except (OSError, ValueError):  # the index is missing, or holds no file's name
        return None
    except numba.TypingError:  # Numba's entry is gone, or is for another processor
        return None


def _build(
    hmm: Hmm, ordered_by: str | None, shapes: Sequence[tuple[int, ...]], with_gradient: bool, index: Path
) -> Any:
    """Compile the C function from the PyMC model, and name its source in `index` for later processes."""
    with compiling_kernels_meanwhile(index.parent, hmm.dynamics.states):
        from regimecast.inference.sampling.linking import link

        linked = link(hmm, ordered_by, shapes, with_gradient)
        if not linked.is_cacheable:
            return _compile(linked.source, None, linked.graph)
        source_path = index.with_name(f"{short_digest(linked.source)}.py")
        if not source_path.exists():
            write_file(source_path, linked.source.encode())
        function = _compile(linked.source, source_path, linked.graph)
    if _is_built_in(hmm) and GRAPH_SOURCES.is_unchanged():
        write_file(index, source_path.name.encode())
    return function


def _compile(source: str, path: Path | None, graph: Any) -> Any:
    """Compile the source, with a cache if it has a `path`. With no `graph`, only a cache hit succeeds."""
    from regimecast.backend.numba_cache import compile_cfunc

    namespace = {"graph": graph, "__name__": native.__name__}
    exec(compile(source, path or "<model>", "exec"), namespace)
    function = namespace["log_density"]
    if path is None:
        return numba.cfunc(native.SIGNATURE)(function)
    return compile_cfunc(function, native.SIGNATURE, path.parent / "__pycache__", options={})
