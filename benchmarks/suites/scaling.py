"""Fits of ever longer simulated series."""

import json
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

import regimecast as rc
from benchmarks import series
from benchmarks.bench import Bench, Disagreement, agree
from benchmarks.table import Row
from benchmarks.timing import python, timed


def rows(bench: Bench) -> Iterator[Row]:
    shorter: dict[str, float] = {}
    for steps in bench.pick((10_000, 100_000, 1_000_000), (1_000, 10_000)):
        finished = python("-m", __name__, steps)  # a process each, for its peak memory
        seconds, summary = json.loads(finished.output)
        if not summary["diagnostics"]["ok"]:
            raise Disagreement(f"the fit of {steps:,} observations failed its diagnostics")
        for name, planted in series.PLANTED.items():
            found = summary["posterior"][name]
            agree(f"{name} against its planted value", found["mean"], planted, 5 * np.array(found["sd"]))
        yield Row(f"{steps:,} observations", seconds, shorter, times_as_long=11)
        if steps == 1_000_000:
            yield Row("The same, in seconds", seconds, at_most=120)
        yield Row("Its peak memory", finished.peak_gb, unit="GB", at_most=3)
        shorter = {"a tenth as many": seconds}


def _fit(steps: int) -> tuple[float, dict[str, Any]]:
    """The summary is timed too, as it decodes the regimes and runs the diagnostics."""
    values = series.simulated(steps)
    return timed(lambda: rc.fit(values, rc.Spec(transform="level")).summary)


if __name__ == "__main__":
    _fit(1000)  # imports and compilation would flatter the ratios
    print(json.dumps(_fit(int(sys.argv[1]))))
