"""Time to read a clean million-row CSV, against pandas.read_csv with date parsing. The aim is 3x at most."""

import tempfile
import timeit
from pathlib import Path

import numpy as np
import pandas as pd

from regimecast.data import read


def measure(rows: int = 1_000_000, repeats: int = 3) -> dict[str, float]:
    closes = 100 * np.exp(np.random.default_rng(0).normal(0, 1e-4, rows).cumsum())
    dates = pd.date_range("2020-01-01", periods=rows, freq="min", name="Date")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "minutes.csv"
        pd.Series(closes.round(4), dates, name="Close").to_csv(path)
        ours = min(timeit.repeat(lambda: read(path), number=1, repeat=repeats))
        theirs = min(timeit.repeat(lambda: pd.read_csv(path, parse_dates=["Date"]), number=1, repeat=repeats))
    return {"rows": rows, "seconds": ours, "pandas_seconds": theirs, "ratio": ours / theirs}


if __name__ == "__main__":
    print(
        "{rows:,} rows: {seconds:.2f} s; pandas {pandas_seconds:.2f} s; ratio {ratio:.2f}".format_map(
            measure()
        )
    )
