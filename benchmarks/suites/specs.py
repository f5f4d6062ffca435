"""Each shipped spec on the full-length series that it is meant for, as a whole process with its report."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import series
from benchmarks.bench import Bench, require
from benchmarks.table import Row
from benchmarks.timing import regimecast

_MODELS = Path(__file__).parents[2] / "models"


def rows(bench: Bench) -> Iterator[Row]:
    require("statsmodels")
    from statsmodels.datasets import macrodata

    vix, prices = series.vix(bench), series.sp500(bench)
    meant_for = {
        "calm_and_turbulent": ("S&P 500", prices),
        "student_t": ("S&P 500", prices),
        "switching_garch": ("S&P 500", prices),
        "hamilton": (
            "quarterly growth",
            100 * np.log(macrodata.load_pandas().data["realgdp"]).diff().dropna(),
        ),
        "counts": ("large moves a month", (prices.pct_change().abs() > 0.01).resample("MS").sum()),
        "realised_variance": ("monthly variance", prices.pct_change().pow(2).resample("MS").sum()),
        "switching_rate": ("the quarterly Treasury bill rate", macrodata.load_pandas().data["tbilrate"]),
        "symbols": ("S&P 500 moves in three sizes", np.digitize(prices.pct_change().dropna(), [-0.01, 0.01])),
    }
    with tempfile.TemporaryDirectory() as folder:
        for spec in sorted(_MODELS.glob("*.toml")):
            if "_with_" in spec.stem:  # of several series, which the suite `joint` times
                continue
            name, values = meant_for.get(spec.stem, ("VIX", vix))
            source = Path(folder, "series.csv")
            if isinstance(values, np.ndarray) or values.index.name is None:
                np.savetxt(source, values, header="value", comments="")
            else:
                values.to_csv(source)
            # The command fails unless the diagnostics pass. A first run may compile, so the second counts.
            arguments = "fit", source, "--spec", spec, "--out", f"{folder}/run", "--json"
            done = [regimecast(*arguments) for _ in range(2)][-1]
            sampler = (
                json.loads(done.output)["diagnostics"]["sampler"]
                .replace("nuts", "NUTS")
                .replace("met", "Met")
            )
            yield Row(f"`{spec.name}` on {name}, by {sampler}", done.seconds, at_most=60)
