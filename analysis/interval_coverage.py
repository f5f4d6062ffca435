"""Do the 90% intervals of each regime's typical level cover the truth?"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Annotated

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from typer import Argument

import regimecast as rc
from regimecast.cli import run_script

STEPS, PERSISTENCE, SPEC = 5000, 0.98, rc.Spec(transform="log")
A = np.array([[0.98, 0.018, 0.002], [0.015, 0.97, 0.015], [0.002, 0.018, 0.98]])
MU, SIGMA = np.array([2.55, 2.87, 3.3]), np.array([0.11, 0.11, 0.23])


def autoregression(steps, seed):
    shocks = np.random.default_rng(seed).normal(0, 0.07, steps + 500)
    return 2.9 + lfilter([1], [1, -PERSISTENCE], shocks)[500:]


def long_run_means():
    y, moves, mu, sigma = autoregression(1_000_000, 12345), A, MU, SIGMA
    for _ in range(80):
        densities = -(((y - mu[:, None]) / sigma[:, None]) ** 2) / 2 - np.log(sigma[:, None])
        _, smoothed, counts = rc.markov.expected_counts(np.ones(3) / 3, moves, densities.T)
        moves, shares = counts / counts.sum(axis=1, keepdims=True), smoothed / smoothed.sum(axis=0)
        mu = y @ shares
        sigma = np.sqrt(y**2 @ shares - mu**2)
    return mu


def trial(case, truth, seed):
    logs = autoregression(STEPS, seed) if case == "AR(1)" else rc.simulate(A, MU, SIGMA, STEPS, seed)["value"]
    fit = rc.fit(np.exp(logs), SPEC, seed)
    row = {"case": case, "bagged": fit.uncertainty == "bagged", "passed": fit.diagnostics.ok}
    for name, each in (("shown", fit), ("posterior", fit.exact if row["bagged"] else fit)):
        lower, upper = np.log(each.regimes["typical"][["lower", "upper"]].to_numpy().T)
        row |= {
            f"{name} covers": np.mean((lower <= truth) & (truth <= upper)),
            f"{name} width": np.mean(upper - lower),
        }
    return row


def main(count: Annotated[int, Argument(min=1)] = 100):
    """Fits COUNT series of each of two kinds, with 5,000 steps.

    Some come from the model itself. The others are an AR(1) of 0.98 in logs, like a volatility index,
    whose truth is the levels that EM finds on a million steps of it.
    """
    truths = {"AR(1)": long_run_means(), "the model": MU}
    jobs = [(case, truth, seed) for case, truth in truths.items() for seed in range(count)]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        rows = pd.DataFrame((pool.map if count > 2 else map)(trial, *zip(*jobs, strict=True)))
    print(rows.groupby("case").mean().round(3).to_string())


if __name__ == "__main__":
    run_script(main)
