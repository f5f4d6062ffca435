"""Keeping freed memory at hand while passes over a long series repeat.

glibc gives large arrays back to the system at once, and faulting them in again for the next pass takes up
to five times as long as the pass.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# These are mallopt's parameters.
_TRIM_THRESHOLD = -1
_TOP_PAD = -2
_MMAP_THRESHOLD = -3

_MB = 2**20
_USUAL_PAD = 128 * 1024
_FEWEST_CELLS = 15_000


@contextmanager
def reusing_memory(cells: int) -> Iterator[None]:
    """Keep freed memory for reuse during the block, which works on arrays of this many numbers."""
    if cells < _FEWEST_CELLS or platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    # The thresholds stay set. They are where glibc itself moves them once a large array has been freed.
    libc.mallopt(_MMAP_THRESHOLD, 32 * _MB)
    libc.mallopt(_TRIM_THRESHOLD, 64 * _MB)
    libc.mallopt(_TOP_PAD, 256 * _MB)
    try:
        yield
    finally:
        libc.mallopt(_TOP_PAD, _USUAL_PAD)
