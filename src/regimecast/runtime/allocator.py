"""Keeping freed memory at hand while passes over a long series repeat.

glibc gives large arrays back to the system at once, and faulting them in again for the next pass takes up
to five times as long as the pass.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # mallopt's parameters
_MB, _USUAL_PAD = 2**20, 128 * 1024
_FEWEST_CELLS = 15_000


@contextmanager
def reusing_memory(cells: int) -> Iterator[None]:
    """For work on arrays of this many numbers."""
    if cells < _FEWEST_CELLS or platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    # The thresholds stay set. They are where glibc itself moves them once a large array has been freed.
    for parameter, value in ((_MMAP_THRESHOLD, 32 * _MB), (_TRIM_THRESHOLD, 64 * _MB), (_TOP_PAD, 256 * _MB)):
        libc.mallopt(parameter, value)
    try:
        yield
    finally:
        libc.mallopt(_TOP_PAD, _USUAL_PAD)
