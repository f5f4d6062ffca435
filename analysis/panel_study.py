"""Do the defaults work on ordinary stocks and funds? Fits random windows of 1, 3 and 10 years.

python analysis/panel_study.py PRICES.csv... [--windows 210] [--spec FILE] [--out rows.csv]

Each file has a column of dates and a column of daily prices for each asset. The log score is that of the
year after the window, one step ahead, with the draws held as they were fitted, for fits of log returns.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
from scipy import special, stats

import regimecast as rc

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


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--windows", type=int, default=210)
    parser.add_argument("--seed", type=int, default=0, help="of the choice of windows")
    parser.add_argument("--spec", help="a model in TOML, in place of the defaults")
    parser.add_argument("--out", help="a CSV file for each window's row")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    tables = [pd.read_csv(file, index_col=0, parse_dates=True) for file in options.files]
    chosen = windows(
        [table[name].dropna() for table in tables for name in table], options.windows, options.seed
    )
    with ProcessPoolExecutor(options.workers, get_context("spawn")) as pool:
        rows = pd.DataFrame((map if options.workers == 1 else pool.map)(partial(trial, options.spec), chosen))
    if options.out:
        rows.to_csv(options.out, index=False)
    means = ["passed", "retried", "brief_regime", "log_score", "seconds"]
    print(rows.pivot_table(means, "years", margins=True)[means].round(4))
    for row in rows[~rows["passed"]].itertuples():
        print(f"{row.asset}, {row.years} years to {row.end}: {row.failure}")
    print(f"{rows['passed'].sum()} of {len(rows)} windows pass.")


if __name__ == "__main__":
    main()
