"""Checks of the arguments that Python callers pass. This module is quick to import."""

from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from regimecast.errors import InputError

_LARGEST_SEED = 2**63 - 1


def whole(given: Any, name: str, least: int, most: int) -> int:
    """Return the argument as an int, or refuse it unless it is a whole number from `least` to `most`."""
    if not isinstance(given, Integral) or not least <= int(given) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {given!r}")
    return int(given)


def require_seed(seed: Any) -> int:
    """Return the seed as an int, or refuse it."""
    return whole(seed, "the seed", 0, _LARGEST_SEED)


def require_progress(progress: object) -> None:
    """Refuse a progress callback that cannot be called."""
    if not callable(progress):
        raise InputError(f"progress must be a function of (stage, done, total), not {progress!r}")


def as_path(place: Any, name: str) -> Path:
    """Return the argument as a Path, or refuse it."""
    if not isinstance(place, str | PathLike):
        raise InputError(f"{name} must be a path, not {type(place).__name__}")
    if "\0" in str(place):
        raise InputError(f"{name} holds a NUL byte, which no path can")
    return Path(place)
