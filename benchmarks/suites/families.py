"""Switching GARCH, and maximum likelihood for Hamilton's model."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import regimecast as rc
from benchmarks import series
from benchmarks.bench import Bench, agree, require
from benchmarks.internals import Resolved
from benchmarks.table import Row
from benchmarks.timing import US, race

_MODELS = Path(__file__).parents[2] / "models"


def rows(bench: Bench) -> Iterator[Row]:
    with bench.optional():
        yield _hamilton(bench)
    prices = series.sp500(bench).iloc[-35 * 252 :]
    call = {US: lambda: rc.fit(prices, _MODELS / "switching_garch.toml").diagnostics.ok}
    ours, _, ends = race(call, rounds=1, burst=0.0)
    agree("the diagnostics' verdict", float(ends[US]), 1.0, 0)
    yield Row("Switching GJR-GARCH on 35 years of the S&P 500, with its diagnostics", ours, at_most=30)


def _hamilton(bench: Bench) -> Row:
    require("statsmodels")
    from statsmodels.tsa.regime_switching.markov_autoregression import MarkovAutoregression
    from statsmodels.tsa.regime_switching.tests.test_markov_autoregression import rgnp

    # statsmodels climbs from one start, so we do too. Both have to reach the published optimum.
    resolved = Resolved(rgnp, rc.Spec.from_toml(_MODELS / "hamilton.toml").replace(sampler={"starts": 1}))
    peer = MarkovAutoregression(rgnp, 2, 4, switching_ar=False)
    calls = {
        US: resolved.maximum_likelihood,
        "statsmodels": lambda: peer.loglike(peer.fit(return_params=True)),
    }
    with warnings.catch_warnings(action="ignore"):
        ours, theirs, ends = race(calls, rounds=bench.pick(3, 1), burst=bench.pick(1.0, 0.0))
    agree("the log-likelihood", list(ends.values()), [-181.26339] * 2, 0.001)
    return Row("Maximum likelihood for Hamilton's model of GNP", ours, theirs, times_faster=2)
