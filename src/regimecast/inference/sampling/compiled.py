"""Each model structure's C functions, kept on disk. A process that finds them never imports PyMC."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numba
from numba.core.errors import TypingError

from regimecast.inference.sampling import native
from regimecast.inference.sampling.warming import kernels_meanwhile
from regimecast.model import Hmm
from regimecast.model.graph.layout import structure
from regimecast.runtime.caches import cache_folder
from regimecast.runtime.files import write_file
from regimecast.runtime.parallel import PYTENSOR_LOCK

_PACKAGE = Path(__file__).parents[2]
_SHAPE_THE_GRAPH = (
    "model/**/*.py",
    "markov/*.py",
    "inference/sampling/linking.py",
    "inference/sampling/native.py",
)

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
        pointer = folder / _digest(f"{_environment()} {key}")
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
            path = folder / f"{_digest(linked.source)}.py" if linked.is_cacheable else None
            if path and not path.exists():
                write_file(path, linked.source.encode())
            _loaded[key] = _compile(linked.source, path, linked.graph)
        if path and is_ours:
            write_file(pointer, path.name.encode())
        return _loaded[key]


def _compile(source: str, path: Path | None, graph: Any) -> Any:
    """With no `graph`, this succeeds only if Numba has the function in its cache."""
    names = {"graph": graph, "__name__": native.__name__}
    exec(compile(source, path or "<model>", "exec"), names)
    return numba.cfunc(native.SIGNATURE, cache=path is not None)(names["log_density"])


@cache
def _environment() -> str:
    files = sorted(path for pattern in _SHAPE_THE_GRAPH for path in _PACKAGE.glob(pattern))
    versions = [version(library) for library in ("pymc", "pytensor", "numba")]
    return _digest(" ".join([*versions, *(path.read_text(encoding="utf-8") for path in files)]))


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:32]
