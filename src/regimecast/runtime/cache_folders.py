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
    return _private_folder()


def remove_unused_builds(parent: Path) -> None:
    """Keep the builds that were used last, and any that may still be running."""
    builds = [path for path in parent.iterdir() if re.fullmatch(f"[0-9a-f]{{{_BUILD_DIGITS}}}", path.name)]
    last_used = {path: path.stat().st_mtime for path in builds}
    builds.sort(key=last_used.__getitem__, reverse=True)
    for path in builds[_BUILDS_KEPT:]:
        if time.time() - last_used[path] > _GRACE_SECONDS:
            shutil.rmtree(path, ignore_errors=True)


def give_pytensor_a_writable_folder() -> None:
    """PyTensor makes its folder when its Numba backend is imported, and fails if the home is read-only."""
    flags = os.environ.get("PYTENSOR_FLAGS", "")
    is_chosen = "base_compiledir" in flags or "PYTENSORRC" in os.environ
    usual = Path(os.path.expanduser("~/.pytensor"))  # noqa: PTH111 (never raises)
    if is_chosen or _suits_pytensor(usual):
        return
    folder = _private_folder() / "pytensor"
    os.environ["PYTENSOR_FLAGS"] = f"{flags},base_compiledir={folder}".lstrip(",")
    if "pytensor" in sys.modules:
        from pytensor import config

        # It has read its flags already, and has no public way to change this one.
        if not _suits_pytensor(config.base_compiledir):
            config._config_var_dict["base_compiledir"].val = folder


def _suits_pytensor(folder: Path) -> bool:
    return folder.is_absolute() and is_writable(folder) and is_writable(folder / "numba")


def _make_build_folder(location: Path) -> Path:
    folder = location / "regimecast" / BUILD
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _lasting_locations() -> Iterator[Path]:
    if chosen := vars(numba.config)["CACHE_DIR"]:
        yield Path(chosen).absolute()
    with suppress(RuntimeError):  # the user has no home
        yield platformdirs.user_cache_path()
    yield PACKAGE / "__pycache__"


@cache
def _private_folder() -> Path:
    """Caches hold code that will be run, so nobody else may be able to write here."""
    with suppress(OSError, AttributeError):  # Windows has no user ids
        folder = Path(tempfile.gettempdir(), f"regimecast-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
        if status.st_uid == os.getuid() and stat.S_ISDIR(status.st_mode) and not status.st_mode & 0o077:
            return folder
    folder = Path(tempfile.mkdtemp(prefix="regimecast-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
