"""Digests of the package's source files, which tell one build's caches from another's."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

PACKAGE = Path(__file__).parents[1]

# A file that defines code for Numba has one of these words. Numba freezes constants into the code that reads
# them, so a test checks that those are defined in such files too.
_COMPILER_WORDS = (
    b"numba",
    b"cached_jit",
    b"c_function",
    b"register_conversion",
    b"@kernel",
    b"@summing_kernel",
    b"@inlined",
)
# These layers cannot shape a model's graph. A layer that is not listed is assumed to.
_ABOVE_THE_GRAPH = {
    "api",
    "cli",
    "daily",
    "diagnostics",
    "evaluation",
    "forecast",
    "reports",
    "results",
    "store",
}


@dataclass(frozen=True)
class Sources:
    """The contents of source files as this process first read them, by their paths within the package."""

    contents: dict[str, bytes]

    @cached_property
    def digest(self) -> str:
        """Digest the contents and the paths, since compiled code refers to modules by name."""
        hasher = sha256()
        for name, content in sorted(self.contents.items()):
            hasher.update(f"{name} {len(content)} ".encode())
            hasher.update(content)
        return hasher.hexdigest()

    def is_unchanged(self) -> bool:
        """Check that no upgrade or edit has since changed the files, some of which are imported late."""
        try:
            return all((PACKAGE / name).read_bytes() == content for name, content in self.contents.items())
        except OSError:
            return False


def short_digest(text: str, length: int = 24) -> str:
    """Make a digest for a file's name. It is short because Windows limits a path to 260 characters."""
    return sha256(text.encode()).hexdigest()[:length]


def _module_files() -> Iterator[Path]:
    for folder, subfolders, names in PACKAGE.walk():
        subfolders[:] = [name for name in subfolders if name.isidentifier() and name != "__pycache__"]
        for name in names:
            if name.endswith(".py") and name.removesuffix(".py").isidentifier():  # not an editor's lock file
                yield folder / name


def _shapes_compiled_code(name: str, content: bytes) -> bool:
    if name.startswith("backend/"):
        return True
    return any(word in content for word in _COMPILER_WORDS)


_files = {path.relative_to(PACKAGE).as_posix(): path.read_bytes() for path in _module_files()}

ALL_SOURCES = Sources(_files)
COMPILED_SOURCES = Sources(
    {name: content for name, content in _files.items() if _shapes_compiled_code(name, content)}
)
GRAPH_SOURCES = Sources(
    {name: content for name, content in _files.items() if name.partition("/")[0] not in _ABOVE_THE_GRAPH}
)
