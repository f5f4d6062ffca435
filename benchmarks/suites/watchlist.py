"""A watchlist, on two workers."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import regimecast as rc
from benchmarks.bench import Bench, agree
from benchmarks.series import PLANTED
from benchmarks.table import Row
from benchmarks.timing import regimecast

_DAYS = pd.bdate_range("2015-01-01", periods=2521, name="date")  # ten years, and the next day


def rows(bench: Bench) -> Iterator[Row]:
    count = bench.pick(50, 3)
    logs = [rc.simulate(**PLANTED, steps=len(_DAYS), seed=seed)["value"] for seed in range(count)]
    with tempfile.TemporaryDirectory() as folder:
        spec, files = Path(folder, "spec.toml"), [Path(folder, f"series-{n}.csv") for n in range(count)]
        spec.write_text('transform = "log"')

        def watch(days: int, expected: tuple[str, ...]) -> tuple[float, list[str]]:
            for file, values in zip(files, logs, strict=True):
                np.exp(values).set_axis(_DAYS).iloc[:days].to_csv(file)
            options = "--spec", spec, "--out", Path(folder, "out"), "--workers", 2, "--json"
            finished = regimecast("watch", *files, *options)
            actions = [row["action"] for row in json.loads(finished.output)["series"]]
            agree(f"series {' or '.join(expected)}", sum(map(actions.count, expected)), count, 0)
            return finished.seconds, actions

        seconds, _ = watch(len(_DAYS) - 1, ("fitted",))
        yield Row(f"`watch` of {count} new ten-year series, with reports", seconds, at_most=180)
        seconds, actions = watch(len(_DAYS), ("updated", "refitted"))
        yield Row(f"Their next daily update ({actions.count('refitted')} refitted)", seconds, at_most=30)
