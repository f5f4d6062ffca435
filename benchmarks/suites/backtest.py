"""Point-in-time backtests of full VIX from 2000, as whole processes."""

import json
import tempfile
from collections.abc import Iterator

from benchmarks import series
from benchmarks.bench import Bench, agree
from benchmarks.table import Row
from benchmarks.timing import regimecast


def rows(bench: Bench) -> Iterator[Row]:
    vix = series.vix(bench)
    first = bench.pick("2000-01-01", str(vix.index[-100].date()))
    with tempfile.TemporaryDirectory() as folder:
        vix.to_csv(source := f"{folder}/vix.csv")
        regimecast("backtest", source, "--from", vix.index[-30].date(), "--out", f"{folder}/out")  # compiles
        for case, options, limit in (
            ("The regime history alone", ["--no-forecast"], 20),
            ("With everything", [], 100),
        ):
            done = regimecast(
                "backtest", source, "--from", first, "--out", f"{folder}/out", "--json", *options
            )
            agree("the number of rows", json.loads(done.output)["observations"], len(vix[first:]), 0)
            yield Row(case, done.seconds, at_most=limit)
            yield Row("Its peak memory", done.peak_gb, unit="GB", at_most=2)
