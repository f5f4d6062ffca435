"""Smallest ESS a second of sampling, on log VIX.

For each sampler alike, that is the least of the bulk, tail and sd ESS over all parameters.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

import regimecast as rc
from benchmarks import series
from benchmarks.bench import Bench, agree, tell
from benchmarks.internals import Resolved
from benchmarks.peers import stan
from benchmarks.table import Row

_STANDARD_ERRORS = 5


class Estimates(NamedTuple):
    means: ndarray  # of each scalar
    errors: ndarray  # their Monte Carlo errors
    ess: dict[str, float]  # the least over the scalars, by kind

    @property
    def least_ess(self) -> float:
        return min(self.ess.values())

    def __str__(self) -> str:
        return ", ".join(f"{kind} {size:,.0f}" for kind, size in self.ess.items())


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
    ours = estimates(draws)
    our_rate = ours.least_ess / seconds_of_ours
    tell(f"{case}: regimecast took {seconds_of_ours:.3g} s, with an ESS of {ours}")
    if name is None:
        yield Row(case, our_rate, unit="ESS/s")
        return

    near = {key: values.mean(axis=(0, 1)) for key, values in draws.items()}
    peer = stan.Stan(program, np.log(vix.to_numpy()), fit.spec, near)
    agree(
        f"log-density of the {case} model",
        Resolved(vix, fit.spec).log_density(near),
        peer.log_density(),
        1e-6,
    )
    for how, given_curvature, warm_up, goal in (
        ("Stan adapts a dense metric", False, 200, targets[0]),
        ("Stan is handed the curvature at the mode", True, 50, targets[1]),
    ):
        seconds, sampled = peer.sample(warm_up, bench.pick(stan_draws, 150), given_curvature)
        theirs = estimates({key: sampled[key] for key in draws})
        tell(f"{case}: {how}, and took {seconds:.3g} s, with an ESS of {theirs}")
        within = _STANDARD_ERRORS * np.hypot(ours.errors, theirs.errors)
        agree(f"posterior means of the {case} model, against Stan", ours.means, theirs.means, within)
        yield Row(f"{case}: {how}", our_rate, {name: theirs.least_ess / seconds}, "ESS/s", times_faster=goal)


def estimates(draws: dict[str, ndarray]) -> Estimates:
    """Summarise `draws`, each of which is (chain, draw, ...)."""
    from arviz_stats.base import array_stats

    flattened = [values.reshape(*values.shape[:2], -1) for values in draws.values()]
    scalars = np.dstack(flattened).transpose(2, 0, 1)
    ess = {
        "bulk": array_stats.ess(scalars, method="bulk").min(),
        "tail": array_stats.ess(scalars, method="tail", prob=(0.05, 0.95)).min(),
        "sd": array_stats.ess(scalars, method="sd").min(),
    }
    return Estimates(scalars.mean(axis=(1, 2)), array_stats.mcse(scalars, method="mean"), ess)
