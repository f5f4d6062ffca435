"""Multi-start EM, on log VIX with three regimes."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import regimecast as rc
from benchmarks import series
from benchmarks.bench import Bench, agree
from benchmarks.internals import Params, Resolved
from benchmarks.machine import CORES
from benchmarks.peers.recursions import hmmlearn_model
from benchmarks.table import Row
from benchmarks.timing import US, race

_GAIN_AN_OBSERVATION, _MOST_ITERATIONS = 1e-8, 500


def rows(bench: Bench) -> Iterator[Row]:
    vix = series.vix(bench)
    resolved, column = Resolved(vix, rc.Spec(transform="log")), np.log(vix.to_numpy())[:, None]
    starts = [resolved.em_start(number) for number in range(bench.pick(32, 4))]
    tolerance = _GAIN_AN_OBSERVATION * len(vix)

    def our_climb(start: Params) -> float:
        return resolved.em_climb(start, tolerance, _MOST_ITERATIONS)

    def their_climb(start: Params) -> float:
        # It counts the evaluation at the start as an iteration.
        model = hmmlearn_model(start, tol=tolerance, n_iter=_MOST_ITERATIONS + 1)
        return model.fit(column).monitor_.history[-1]

    def in_threads(climb: Callable[[Params], float]) -> list[float]:
        with ThreadPoolExecutor(CORES) as pool:
            return list(pool.map(climb, starts))

    calls = {
        US: lambda: in_threads(our_climb),
        "hmmlearn": lambda: [their_climb(start) for start in starts],
        "hmmlearn in threads": lambda: in_threads(their_climb),
    }
    ours, theirs, ends = race(calls, rounds=1, burst=bench.pick(1.0, 0.0))
    agree("the log-likelihood at which each start ends", ends[US], ends["hmmlearn"], 10 * tolerance)
    yield Row(f"{len(starts)} starts", ours, theirs, times_faster=15)
