"""Where the caches are: one folder for each build, in the first place that can be written to."""

import atexit
import os
import re
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numba
import platformdirs

from regimecast.runtime.files import is_writable
from regimecast.runtime.sources import COMPILED_SOURCES, PACKAGE, short_digest

_DISTRIBUTIONS = ("regimecast", "numba", "numpy", "pymc", "pytensor", "scipy")
_BUILD_DIGITS = 12
_BUILDS_KEPT = 4
_GRACE_SECONDS = 24 * 60 * 60  # a build that was used this recently may still be running


def _name_build() -> str:
    parts = [COMPILED_SOURCES.digest, sys.implementation.cache_tag]
    for distribution in _DISTRIBUTIONS:
        with suppress(PackageNotFoundError):  # a source tree can run without being installed
            parts.append(f"{distribution}={version(distribution)}")
    return short_digest(" ".join(parts), _BUILD_DIGITS)


# Two installs share compiled code only if they agree in this.
BUILD = _name_build()


@cache
def cache_folder() -> Path:
    """Find or make this build's folder, and remove those of builds that are no longer used."""
    folder = _make_build_folder(cache_location())
    with suppress(OSError):
        os.utime(folder)  # marks it as used
        remove_unused_builds(folder.parent)
    return folder


@cache
def cache_location() -> Path:
    """Choose the place for the `regimecast` folder. As `NUMBA_CACHE_DIR`, it leads a child process there."""
    for location in _lasting_locations():
        with suppress(OSError):
            if location.is_absolute() and is_writable(_make_build_folder(location)):
                return location
    return private_folder()


def remove_unused_builds(parent: Path) -> None:
    """Keep the builds that were used last, and any that may still be running."""
    builds = [path for path in parent.iterdir() if re.fullmatch(f"[0-9a-f]{{{_BUILD_DIGITS}}}", path.name)]
    last_used = {path: path.stat().st_mtime for path in builds}
    builds.sort(key=last_used.__getitem__, reverse=True)
    for path in builds[_BUILDS_KEPT:]:
        if time.time() - last_used[path] > _GRACE_SECONDS:
            shutil.rmtree(path, ignore_errors=True)


def _make_build_folder(location: Path) -> Path:
    folder = location / "regimecast" / BUILD
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _lasting_locations() -> Iterator[Path]:
    """List the places whose contents outlast a restart, in order of preference."""
    chosen = vars(numba.config)["CACHE_DIR"]
    if chosen:
        yield Path(chosen).absolute()
    with suppress(RuntimeError):  # the user has no home
        yield platformdirs.user_cache_path()
    yield PACKAGE / "__pycache__"


@cache
def private_folder() -> Path:
    """Find or make a temporary folder that nobody else can write to, since caches hold code that is run."""
    with suppress(OSError, AttributeError):  # Windows has no user ids
        folder = Path(tempfile.gettempdir(), f"regimecast-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
        is_own_folder = status.st_uid == os.getuid() and stat.S_ISDIR(status.st_mode)
        is_open_to_others = bool(status.st_mode & 0o077)
        if is_own_folder and not is_open_to_others:
            return folder
    folder = Path(tempfile.mkdtemp(prefix="regimecast-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
