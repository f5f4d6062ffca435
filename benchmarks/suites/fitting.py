"""Whole fits in a warm process, up to their smoothed probabilities."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import regimecast as rc
from benchmarks import series
from benchmarks.bench import Bench, Disagreement, agree
from benchmarks.internals import Resolved
from benchmarks.peers.recursions import hmmlearn_model
from benchmarks.table import Row
from benchmarks.timing import US, race


def rows(bench: Bench) -> Iterator[Row]:
    vix, rounds = series.vix(bench), bench.pick(3, 1)
    resolved, column = Resolved(vix, rc.Spec(transform="log")), np.log(vix.to_numpy())[:, None]
    starts = [resolved.em_start(number) for number in range(bench.pick(32, 4))]

    def their_best() -> float:
        models = (hmmlearn_model(start, tol=1e-8 * len(vix), n_iter=501).fit(column) for start in starts)
        return max(model.monitor_.history[-1] for model in models)

    ours, theirs, found = race(
        {US: lambda: _decoded(vix, transform="log"), "hmmlearn": their_best}, rounds, 0
    )
    agree("the best log-likelihood", found[US].em.log_likelihood, found["hmmlearn"], 0.01)
    yield Row(
        f"The posterior of log VIX, against EM from {len(starts)} starts in turn",
        ours,
        theirs,
        times_as_long=1,
    )

    prices = series.sp500(bench)
    calls = {US: lambda: _decoded(prices, noise="student-t"), "the Gaussian fit": lambda: _decoded(prices)}
    ours, theirs, found = race(calls, rounds, 0)
    if not all(fit.diagnostics.ok for fit in found.values()):
        raise Disagreement("a fit of the S&P 500 failed its diagnostics")
    yield Row("Student-t noise on S&P 500 returns", ours, theirs, times_as_long=1.5)


def _decoded(values: Any, **keys: Any) -> rc.Fit:
    fit = rc.fit(values, **keys)
    _ = fit.smoothed
    return fit
