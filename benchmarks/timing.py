"""Timing calls in this process, and whole processes."""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

US = "regimecast"
_HERE = Path(__file__).parent


def race(
    calls: Mapping[str, Callable[[], Any]], rounds: int, burst: float = 0.0
) -> tuple[float, dict[str, float], dict[str, Any]]:
    """Our shortest time, each peer's, and everyone's answer. A first call, which may compile, is not timed.

    They take turns of `burst` seconds or one call, so that a slow spell of the machine falls on all alike.
    """
    answers = {name: call() for name, call in calls.items()}
    shortest = dict.fromkeys(calls, math.inf)
    for name, call in list(calls.items()) * rounds:
        spent = 0.0
        while spent <= burst:
            seconds, _ = timed(call)
            shortest[name], spent = min(shortest[name], seconds), spent + seconds
    return shortest.pop(US), shortest, answers


def timed[T](call: Callable[[], T]) -> tuple[float, T]:
    began = time.perf_counter()
    answer = call()
    return time.perf_counter() - began, answer


class Finished(NamedTuple):
    seconds: float
    peak_gb: float
    output: str


def python(*arguments: object, environment: Mapping[str, str] | None = None) -> Finished:
    """Run a fresh interpreter, which must succeed."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        [sys.executable, _HERE / "stopwatch.py", *command],
        cwd=_HERE.parent,
        env={**os.environ, **(environment or {})},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise RuntimeError(f"`{' '.join(command[1:])}` exited with {done.returncode}: {done.stderr[-2000:]}")
    return Finished(*json.loads(done.stdout))


def regimecast(*arguments: object, environment: Mapping[str, str] | None = None) -> Finished:
    return python("-m", "regimecast", *arguments, environment=environment)
