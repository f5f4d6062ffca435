"""Reading a clean CSV file."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import regimecast as rc
from benchmarks.bench import Bench, agree
from benchmarks.table import Row
from benchmarks.timing import US, race

_PEER = "`pandas.read_csv`"


def rows(bench: Bench) -> Iterator[Row]:
    count = bench.pick(1_000_000, 100_000)
    closes = 100 * np.exp(np.random.default_rng(0).normal(0, 1e-4, count).cumsum())
    dates = pd.date_range("2020-01-01", periods=count, freq="min", name="Date")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "minutes.csv")
        pd.Series(closes.round(4), dates, name="Close").to_csv(path)
        calls = {US: lambda: rc.read(path), _PEER: lambda: pd.read_csv(path, parse_dates=["Date"])}
        ours, theirs, read = race(calls, rounds=bench.pick(3, 1))
    agree("values", read[US], read[_PEER]["Close"], 1e-9)
    agree("dates", (read[US].index - dates[0]).total_seconds(), 60 * np.arange(count), 0)
    yield Row(f"{count:,} rows, dates parsed", ours, theirs, times_as_long=3)
