"""The recursions, emission densities included."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy import ndarray

import regimecast as rc
from benchmarks import series
from benchmarks.bench import Bench, agree
from benchmarks.peers.recursions import Jobs, Params, dynamax, hmmlearn, statsmodels
from benchmarks.table import Row
from benchmarks.timing import US, race
from regimecast import markov


def rows(bench: Bench) -> Iterator[Row]:
    sources: dict[str, Callable[[], Any]] = {
        "sample": lambda: np.log(rc.read("sample:vix")),
        "VIX": lambda: np.log(series.vix(bench)),
        "S&P 500 returns": lambda: np.diff(np.log(series.sp500(bench))),
        "simulated": lambda: series.simulated(bench.pick(1_000_000, 20_000)),
    }
    for (name, source), quick_count in zip(sources.items(), (2, 3, 5, 8), strict=True):
        with bench.optional():
            y = np.array(source())
            for count in bench.pick((2, 3, 5, 8), (quick_count,)):
                params = _rough_fit(y, count, by_size="returns" in name)
                yield from _compare(bench, f"{name} ({len(y):,}), {count} regimes", y, params)


def _compare(bench: Bench, case: str, y: ndarray, params: Params) -> Iterator[Row]:
    entrants = {US: _ours(y, params)}
    for peer in (hmmlearn, dynamax, statsmodels):
        with bench.optional():
            entrants[peer.__name__] = peer(y, params)
    for job in entrants[US]:
        calls = {name: jobs[job] for name, jobs in entrants.items() if job in jobs}
        ours, theirs, answers = race(calls, rounds=bench.pick(3, 1), burst=0.02)
        if job == "Viterbi":  # paths that tie are equally right
            answers = {name: _path_score(np.asarray(path), y, params) for name, path in answers.items()}
        within = 1e-8 if job == "smoothing" else 1e-10 * len(y)
        for name in theirs:
            agree(f"{job} of {case}, against {name}", answers[US], answers[name], within)
        yield Row(f"{case}: {job}", ours, theirs, times_faster=2)


def _ours(y: ndarray, params: Params) -> Jobs:
    chain = params["initial"], params["A"]
    return {
        "likelihood": lambda: markov.log_likelihood(*chain, _log_emission(y, params)),
        "smoothing": lambda: markov.smoothed(*chain, _log_emission(y, params)),
        "Viterbi": lambda: markov.viterbi(*chain, _log_emission(y, params)),
    }


def _log_emission(y: ndarray, params: Params) -> ndarray:
    """With time contiguous and in place, as NumPy is quickest."""
    mu, sigma = params["mu"][:, None], params["sigma"][:, None]
    densities = y - mu
    densities *= densities
    densities *= -0.5 / sigma**2
    densities -= np.log(sigma * np.sqrt(2 * np.pi))
    return densities.T


def _path_score(path: ndarray, y: ndarray, params: Params) -> float:
    moves = np.log(params["A"])[path[:-1], path[1:]].sum()
    return (
        np.log(params["initial"][path[0]]) + moves + _log_emission(y, params)[np.arange(len(y)), path].sum()
    )


def _rough_fit(y: ndarray, count: int, by_size: bool) -> Params:
    """Persistent regimes from equal shares of the data, ranked by a month's mean level or size."""
    feature = np.convolve(np.abs(y) if by_size else y - y.mean(), np.ones(21), "same")
    groups = np.array_split(y[np.argsort(feature)], count)
    A = 0.97 * np.eye(count) + 0.03 * np.random.default_rng(0).dirichlet(np.full(count, 5), count)
    mu, sigma = np.array([(group.mean(), group.std()) for group in groups]).T.copy()
    return {"initial": markov.stationary(A), "A": A, "mu": mu, "sigma": sigma}
