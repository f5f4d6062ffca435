"""Do the defaults work on ordinary stocks and funds? Fits random windows of 1, 3 and 10 years."""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from scipy import special, stats
from typer import Argument, Option

import regimecast as rc
from regimecast.cli import run_script

YEAR, SPANS, SCORED_DRAWS = 252, (1, 3, 10), 200


def windows(assets, count, seed):
    rng = np.random.default_rng(seed)
    for n in range(count):
        years = SPANS[n % len(SPANS)]
        size = (years + 1) * YEAR + 1
        if long_enough := [prices for prices in assets if len(prices) >= size]:
            prices = long_enough[rng.integers(len(long_enough))]
            yield years, prices.iloc[(first := rng.integers(len(prices) - size + 1)) : first + size]


def log_score(fit, returns):
    draws = fit.trace["posterior"].to_dataset().stack(sample=("chain", "draw")).transpose("sample", ...)
    draws = draws.isel(sample=np.linspace(0, draws.sizes["sample"] - 1, SCORED_DRAWS).astype(int))
    A, mu, sigma = (draws[name].to_numpy() for name in ("A", "mu", "sigma"))
    noise = stats.t(draws["nu"].to_numpy()) if "nu" in draws else stats.norm
    densities = noise.logpdf((returns[:, None, None] - mu) / sigma) - np.log(sigma)
    scores = []
    for n, initial in enumerate(rc.markov.stationary(A)):
        predicted = rc.markov.filtered(initial, A[n], densities[:, n])[-YEAR - 1 : -1] @ A[n]
        scores.append(special.logsumexp(densities[-YEAR:, n], b=predicted, axis=1))
    return np.mean(special.logsumexp(scores, axis=0) - np.log(len(scores)))


def trial(spec, window):
    (years, prices), began = window, time.perf_counter()
    fit, returns = rc.fit(prices.iloc[:-YEAR], spec), np.diff(np.log(prices.to_numpy()))
    return {
        "asset": prices.name,
        "end": fit.now.date,
        "years": years,
        "transform": fit.spec.transform,
        "passed": fit.diagnostics.ok,
        "retried": fit.diagnostics.retried,
        "seconds": time.perf_counter() - began,
        "brief_regime": fit.regimes["duration", "mean"].min() < 5,
        "log_score": log_score(fit, returns) if fit.spec.transform == "log-return" else np.nan,
        "failure": "" if fit.diagnostics.ok else fit.diagnostics.notes[0],
    }


def main(
    files: Annotated[list[Path], Argument(exists=True, dir_okay=False)],
    count: Annotated[int, Option("--windows", min=1)] = 210,
    seed: Annotated[int, Option(help="Of the choice of windows.")] = 0,
    spec: Annotated[Path | None, Option(help="A model in TOML, in place of the defaults.")] = None,
    out: Annotated[Path | None, Option(help="A CSV file for each window's row.")] = None,
    workers: Annotated[int | None, Option(min=1)] = None,
):
    """Each of the FILES has a column of dates, and a column of daily prices for each asset.

    The log score is that of the year after the window, one step ahead, with the draws held as they were
    fitted, for fits of log returns.
    """
    tables = [pd.read_csv(file, index_col=0, parse_dates=True) for file in files]
    assets = [table[name].dropna() for table in tables for name in table.select_dtypes("number")]
    if not (chosen := list(windows(assets, count, seed))):
        raise rc.InputError("no column holds the two years of daily prices that the shortest window needs")
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        rows = pd.DataFrame((map if workers == 1 else pool.map)(partial(trial, spec), chosen))
    if out:
        rows.to_csv(out, index=False)
    means = ["passed", "retried", "brief_regime", "log_score", "seconds"]
    print(rows.pivot_table(means, "years", margins=True)[means].round(4))
    for row in rows[~rows["passed"]].itertuples():
        print(f"{row.asset}, {row.years} years to {row.end}: {row.failure}")
    print(f"{rows['passed'].sum()} of {len(rows)} windows pass.")


if __name__ == "__main__":
    run_script(main)
