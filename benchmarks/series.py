"""The series that the suites share. A quick run takes only the end of a real one."""

import numpy as np
import pandas as pd

import regimecast as rc
from benchmarks.bench import Absent, Bench

PLANTED = {
    "A": np.array([[0.98, 0.018, 0.002], [0.015, 0.97, 0.015], [0.002, 0.018, 0.98]]),
    "mu": np.array([2.55, 2.87, 3.3]),
    "sigma": np.array([0.11, 0.11, 0.23]),
}


def vix(bench: Bench) -> pd.Series:
    return _real(bench, "vix-daily.csv")


def sp500(bench: Bench) -> pd.Series:
    return _real(bench, "series/sp500_daily_1927.csv")


def simulated(steps: int) -> pd.Series:
    """Three planted regimes that resemble log VIX."""
    return rc.simulate(**PLANTED, steps=steps, seed=0)["value"]


def _real(bench: Bench, name: str) -> pd.Series:
    if not (bench.data / name).is_file():
        raise Absent(f"{name} is not in the data folder; name another with --data")
    series = rc.read(bench.data / name)
    return bench.pick(series, series.iloc[-2000:])
