"""The hardware and the versions that a run measured."""

import os
import platform
import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_OURS = ("regimecast", "numpy", "numba", "pandas", "pymc", "pytensor", "nutpie")
_PEERS = ("hmmlearn", "dynamax", "jax", "statsmodels")


def describe() -> str:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    versions = [f"Python {platform.python_version()}"]
    for package in (*_OURS, *_PEERS):
        with suppress(PackageNotFoundError):
            versions.append(f"{package} {version(package)}")
    return f"{_processor()}, {CORES} cores, {memory:.0f} GB, {platform.system()}. {', '.join(versions)}."


def _processor() -> str:
    details = path.read_text() if (path := Path("/proc/cpuinfo")).exists() else ""
    name = re.search(r"model name\s*: (.+)", details)
    vectors = " with AVX-512" if "avx512f" in details else " with AVX2" if "avx2" in details else ""
    return (name[1] if name else platform.machine()) + vectors
