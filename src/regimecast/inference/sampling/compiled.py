"""Each model structure's C functions, kept on disk. A process that finds them never imports PyMC."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from numba.core.errors import TypingError

from regimecast.inference.sampling import native
from regimecast.inference.sampling.warming import kernels_meanwhile
from regimecast.model import Hmm
from regimecast.model.graph.layout import structure
from regimecast.runtime.cache_folders import cache_folder
from regimecast.runtime.caches import cached_jit
from regimecast.runtime.files import write_file
from regimecast.runtime.parallel import PYTENSOR_LOCK
from regimecast.runtime.sources import GRAPH_SOURCES, short_digest

_loaded: dict[Any, Any] = {}


def log_density(
    hmm: Hmm, ordered_by: str | None, shapes: Sequence[tuple[int, ...]], with_gradient: bool
) -> Any:
    """The function that `linking.link` describes."""
    key = with_gradient, structure(hmm, ordered_by)
    with PYTENSOR_LOCK:
        if key in _loaded:
            return _loaded[key]
        folder = cache_folder() / "models"
        # It names the source's file. An edit that leaves the graph as it was then compiles nothing.
        pointer = folder / short_digest(f"{GRAPH_SOURCES.digest} {key}")
        # The digest cannot see edits to a family that is defined outside the package.
        is_ours = all(
            type(part).__module__.startswith("regimecast.") for part in (hmm.emission, hmm.dynamics)
        )
        with suppress(OSError, TypingError):  # the latter if Numba's cache is gone, or is another processor's
            if is_ours:
                kept = folder / pointer.read_text()
                return _loaded.setdefault(key, _compile(kept.read_text(), kept, None))

        with kernels_meanwhile(folder, hmm.dynamics.states):
            from regimecast.inference.sampling.linking import link

            linked = link(hmm, ordered_by, shapes, with_gradient)
            path = folder / f"{short_digest(linked.source)}.py" if linked.is_cacheable else None
            if path and not path.exists():
                write_file(path, linked.source.encode())
            _loaded[key] = _compile(linked.source, path, linked.graph)
        if path and is_ours and GRAPH_SOURCES.is_unchanged():
            write_file(pointer, path.name.encode())
        return _loaded[key]


def _compile(source: str, path: Path | None, graph: Any) -> Any:
    """With no `graph`, this succeeds only if Numba has the function in its cache."""
    names = {"graph": graph, "__name__": native.__name__}
    exec(compile(source, path or "<model>", "exec"), names)
    jit = partial(native.as_cfunc, native.SIGNATURE)
    if path is None:
        return jit(names["log_density"])
    return cached_jit(names["log_density"], jit, path.parent / "__pycache__")
