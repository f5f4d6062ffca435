"""Simulation-based calibration of the whole default pipeline, with its search, mixture and retries."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from scipy import stats
from typer import Argument, Option

import regimecast as rc
from regimecast.cli import run_script

THINNED, LEVEL = 99, 0.01
# The shipped defaults for a series of mean 0 and sd 1. They are given, so that none is scaled to the data.
SPECS = {
    "changes": rc.Spec(
        transform="already-returns",
        priors={
            "mu": {"mean": 0, "sd": 0.1},
            "sigma": {"shape": 2.5, "scale": 2},
            "A": {"stay": 40, "switch": 1},
        },
    ),
    "levels": rc.Spec(
        transform="level",
        priors={
            "mu": {"mean": 0, "sd": 2.5},
            "sigma": {"shape": 2, "scale": 0.25},
            "A": {"stay": 8, "switch": 1},
        },
    ),
}


def trial(kind, steps, seed):
    rng, priors = np.random.default_rng(seed), SPECS[kind].priors
    A = np.array([rng.dirichlet(row) for row in np.where(np.eye(3), priors.A.stay, priors.A.switch)])
    mu, sigma = (
        rng.normal(priors.mu.mean, priors.mu.sd, 3),
        priors.sigma.scale / rng.gamma(priors.sigma.shape, size=3),
    )
    order = np.argsort(mu if kind == "levels" else sigma)
    A, mu, sigma = A[np.ix_(order, order)], mu[order], sigma[order]
    series = rc.simulate(A, mu, sigma, steps, seed=rng.integers(2**32))["value"]

    fit = rc.fit(series, SPECS[kind], seed)
    draws = np.hstack(
        [
            fit.trace.posterior[name].to_numpy().reshape(-1, np.size(x))
            for name, x in {"mu": mu, "sigma": sigma, "A": A}.items()
        ]
    )
    truth = np.concatenate([mu, sigma, A], axis=None)
    lower, upper = np.quantile(draws, [0.05, 0.95], axis=0)
    ranks = (draws[np.linspace(0, len(draws) - 1, THINNED).astype(int)] < truth).sum(axis=0)
    return pd.DataFrame(
        {
            "rank": ranks,
            "covered": (lower <= truth) & (truth <= upper),
            "ok": fit.diagnostics.ok,
            "sampler": fit.diagnostics.sampler,
        },
        fit.em.table.index,
    )


def worst_tail(ranks):
    """The smallest binomial tail chance of the ranks' ECDF, over all its points."""
    size, points = ranks.shape[-1], np.arange(1, THINNED + 1)
    counts, shares = (ranks[..., None] < points).sum(axis=-2), points / (THINNED + 1)
    return np.minimum(stats.binom.cdf(counts, size, shares), stats.binom.sf(counts - 1, size, shares)).min(
        axis=-1
    )


def main(
    count: Annotated[int, Argument(min=1)] = 100,
    kind: Annotated[Literal["changes", "levels"], Argument()] = "changes",
    steps: Annotated[int, Option(min=100)] = 400,
):
    """Draws COUNT series of that KIND from the prior, and fits each.

    If the fits are right, the planted values rank uniformly among the draws. No fit is left out, however
    it fared. Longer series are more often sampled by independence Metropolis.
    """
    if count < 10:
        trials = list(map(trial, [kind] * count, [steps] * count, range(count)))
    else:
        with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
            trials = list(pool.map(trial, [kind] * count, [steps] * count, range(count)))
    results = pd.concat(trials).groupby("parameter", sort=False)
    table = pd.DataFrame(
        {
            "coverage": results["covered"].mean(),
            "tail": results["rank"].apply(lambda r: worst_tail(r.to_numpy())),
        }
    )
    # The band that uniform ranks leave anywhere with chance LEVEL / parameters, found by simulation.
    uniform = np.random.default_rng(0).integers(THINNED + 1, size=(20, 500, count))
    band = np.quantile([worst_tail(batch) for batch in uniform], LEVEL / len(table))
    table["inside_band"] = table["tail"] >= band
    failed = sum(not each["ok"].iloc[0] for each in trials)
    print(table.round(4))
    print(f"{count} series; {failed} fits failed their diagnostics and were kept.")
    samplers = [each["sampler"].iloc[0] for each in trials]
    print(f"{samplers.count('metropolis')} ran by independence Metropolis, and the rest by NUTS.")
    print(f"Inside the simultaneous band: {table['inside_band'].sum()} of {len(table)} parameters.")
    print(f"Pooled coverage of 90% intervals: {table['coverage'].mean():.1%}")


if __name__ == "__main__":
    run_script(main)
