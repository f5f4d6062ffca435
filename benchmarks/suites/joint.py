"""Joint regimes of several stocks, with three regimes and full covariances."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import regimecast as rc
from benchmarks.bench import Bench, agree
from benchmarks.internals import Params, Resolved
from benchmarks.machine import CORES
from benchmarks.table import Row
from benchmarks.timing import US, race

_GAIN_AN_OBSERVATION, _MOST_ITERATIONS = 1e-8, 500


def rows(bench: Bench) -> Iterator[Row]:
    for count in (2, 5):
        yield _em(bench, _prices(bench.pick(9000, 500), count))


def _prices(steps: int, count: int) -> pd.DataFrame:
    """A common factor whose scale switches, and noise of each stock's own."""
    A = [[0.98, 0.015, 0.005], [0.02, 0.96, 0.02], [0.01, 0.05, 0.94]]
    market = rc.simulate(A, [0, 0, 0], [0.005, 0.011, 0.027], steps, seed=1)
    own = np.random.default_rng(1).normal(0, 0.008, (steps, count)) * (1 + market[["regime"]].to_numpy() / 2)
    return pd.DataFrame(100 * np.exp((market[["value"]].to_numpy() + own).cumsum(axis=0))).add_prefix("s")


def _em(bench: Bench, prices: pd.DataFrame) -> Row:
    from hmmlearn.hmm import GaussianHMM

    resolved, returns = (
        Resolved(prices, rc.Spec(transform="log-return")),
        np.diff(np.log(prices.to_numpy()), axis=0),
    )
    starts = [resolved.em_start(number) for number in range(bench.pick(16, 2))]
    tolerance = _GAIN_AN_OBSERVATION * len(returns)

    def their_climb(start: Params) -> float:
        model = GaussianHMM(
            3,
            "full",
            covars_prior=0,
            n_iter=_MOST_ITERATIONS + 1,
            tol=tolerance,
            init_params="",
            implementation="scaling",
        )
        model.startprob_, model.transmat_, model.means_ = start["initial"], start["A"], start["mu"]
        model.covars_ = start["sigma"][..., None] * start["corr"] * start["sigma"][:, None]
        return model.fit(returns).monitor_.history[-1]

    def in_threads(climb: Callable[[Params], float]) -> list[float]:
        with ThreadPoolExecutor(CORES) as pool:
            return list(pool.map(climb, starts))

    calls = {
        US: lambda: in_threads(
            partial(resolved.em_climb, tolerance=tolerance, most_iterations=_MOST_ITERATIONS)
        ),
        "hmmlearn": lambda: [their_climb(start) for start in starts],
        "hmmlearn in threads": lambda: in_threads(their_climb),
    }
    with threadpool_limits(1, user_api="blas"):  # which is the quicker for both
        ours, theirs, ends = race(calls, rounds=1, burst=bench.pick(1.0, 0.0))
    # A first regime that hmmlearn has ruled out stays so, where ours can come back and end higher.
    agree(
        "each start's log-likelihood, at the least",
        np.minimum(ends[US], ends["hmmlearn"]),
        ends["hmmlearn"],
        0.01,
    )
    return Row(f"EM on {prices.shape[1]} series, {len(starts)} starts", ours, theirs, times_faster=5)
