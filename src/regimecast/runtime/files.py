"""Writing a file whole or not at all."""

import os
import uuid
from pathlib import Path

from regimecast.errors import InputError


def nearest_existing(path: Path) -> Path:
    """Return the path itself if it exists, or else its nearest ancestor that does."""
    candidates = [path, *path.absolute().parents]
    for candidate in candidates:
        if os.path.exists(candidate):  # noqa: PTH110 (never raises)
            return candidate
    return candidates[-1]  # a drive that does not exist


def is_writable(folder: Path) -> bool:
    """Tell whether the folder can be written to or, if it is missing, made."""
    nearest = nearest_existing(folder)
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)


def write_durably(path: Path, content: bytes) -> None:
    """Write a file, and wait until it has reached the disk."""
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_file(path: Path, content: bytes) -> None:
    """Replace one file, leaving the old one whole if that fails."""
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder, so name a file in it")
    staged = path.with_name(f".{path.name}.{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            write_durably(staged, content)
            staged.replace(path)
        finally:
            staged.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
