"""Smallest ESS a second of sampling, on log VIX."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import ndarray

import regimecast as rc
from benchmarks import series
from benchmarks.bench import Bench, agree
from benchmarks.internals import Posed
from benchmarks.peers import stan
from benchmarks.table import Row

_STANDARD_ERRORS = 5


def rows(bench: Bench) -> Iterator[Row]:
    yield from _compare(bench, "Gaussian", "gaussian", {}, stan_draws=1000, targets=(300, 120))
    student = {"regimes": 2, "noise": "student-t", "mean": {"lags": 1}}
    yield from _compare(
        bench, "Student-t AR(1), 2 regimes", "student_ar", student, stan_draws=300, targets=(20, None)
    )


def _compare(
    bench: Bench,
    case: str,
    program: str,
    model: dict[str, Any],
    stan_draws: int,
    targets: tuple[float, float | None],
) -> Iterator[Row]:
    vix, name = series.vix(bench), None
    with bench.optional():
        name = stan.name()
    rc.fit(vix, transform="log", seed=0, **model)  # loads the compiled code
    fit = rc.fit(vix, transform="log", **model)
    seconds_of_ours = fit.summary["seconds"]["sampling"]
    posterior = fit.trace["posterior"]
    draws = {key: posterior[key].to_numpy() for key in ("A", "mu", "sigma", "beta", "nu") if key in posterior}
    means, errors, ess, tail_ess = _estimates(draws)
    ours = ess.min() / seconds_of_ours
    if name is None:
        yield Row(case, ours, unit="ESS/s")
        return

    near = {key: values.mean(axis=(0, 1)) for key, values in draws.items()}
    peer = stan.Stan(program, np.log(vix.to_numpy()), fit.spec, near)
    agree(
        f"log-density of the {case} model", Posed(vix, fit.spec).log_density(near), peer.log_density(), 1e-6
    )
    for how, given_curvature, warm_up, goal in (
        ("Stan adapts a dense metric", False, 200, targets[0]),
        ("Stan is handed the curvature at the mode", True, 50, targets[1]),
    ):
        seconds, sampled = peer.sample(warm_up, bench.pick(stan_draws, 150), given_curvature)
        their_means, their_errors, their_ess, their_tail_ess = _estimates(
            {key: sampled[key] for key in draws}
        )
        within = _STANDARD_ERRORS * np.hypot(errors, their_errors)
        agree(f"posterior means of the {case} model, against Stan", means, their_means, within)
        yield Row(f"{case}: {how}", ours, {name: their_ess.min() / seconds}, "ESS/s", times_faster=goal)
        yield Row(
            "The same, in the 5% tails",
            tail_ess.min() / seconds_of_ours,
            {name: their_tail_ess.min() / seconds},
            "ESS/s",
        )


def _estimates(draws: dict[str, ndarray]) -> tuple[ndarray, ...]:
    """The mean, its Monte Carlo error, and the bulk and tail ESS of each scalar in `draws`."""
    from arviz_stats.base import array_stats

    scalars = np.dstack([values.reshape(*values.shape[:2], -1) for values in draws.values()]).transpose(
        2, 0, 1
    )
    errors, ess = array_stats.mcse(scalars, method="mean"), array_stats.ess(scalars, method="bulk")
    return scalars.mean(axis=(1, 2)), errors, ess, array_stats.ess(scalars, method="tail", prob=(0.05, 0.95))
