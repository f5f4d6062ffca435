"""The dynamic model that forecasts for a fit whose regimes alone would do so badly."""

from typing import Any

import numpy as np

from regimecast import fitting
from regimecast.diagnostics.convergence import has_failed
from regimecast.inference import Run
from regimecast.model import Problem, Spec, centre_and_spread, pose, time_of_day
from regimecast.progress import Progress, renamed

_HAR, _SCALE_HAR, _MOVES = (5, 10, 22, 66), (5, 22, 66), (5, 44, 250)
# In the scale of changes. Signed trends score a little better, but make the scale absurd after a crash.
_SLOW_MOVES = (66, 250)
_OBSERVATIONS_A_WINDOW = 4
_CHANGES: dict[str, Any] = {
    "regimes": 2,
    "noise": "skewed-t",
    "variance": "gjr",
    "uncertainty": "posterior",
    "sampler": {"starts": 4, "draws": 500, "target_accept": 0.96},  # regimes that coincide leave steep walls
}
# Left free, the terms, the variance's memory and its floor would trade places along a ridge.
_PRIORS_OF_CHANGES: dict[str, Any] = {
    "A": {"stay": 980, "switch": 20},
    "garch": {"concentration": (3, 9, 200, 4)},
    "gamma": {"mean": 0, "sd": 0.1},
    "nu": {"shape": 4, "rate": 0.4},
}
_JOINT: dict[str, Any] = {
    "regimes": 2,
    "noise": "student-t",
    "mean": {"lags": 1},
    "shared": ["mu", "beta", "corr", "nu"],
    "order_by": "sigma",
    "priors": {"A": {"stay": 98, "switch": 2}},
    "uncertainty": "posterior",
    "sampler": {"starts": 4},
}


def needs_forecaster(spec: Spec) -> bool:
    return spec.forecaster and (ignores_the_level(spec) or _ignores_recent_moves(spec))


def regimes_follow_values(spec: Spec) -> bool:
    """Tell whether regimes are forecast by filtering the dynamic model's paths.

    That is so for a level. The chain of a model of changes is sound, so its own probabilities stand.
    """
    return bool(spec.are_levels.any())


def ignores_the_level(spec: Spec) -> bool:
    """A model of levels with no lags does, so it forecasts badly."""
    is_static = not (spec.is_autoregressive or spec.emission.is_discrete or spec.emission.is_positive)
    return bool(spec.forecaster and spec.are_levels.any() and is_static and spec.variance == "constant")


def _ignores_recent_moves(spec: Spec) -> bool:
    """A few fixed scales are too coarse for the risk of changes."""
    return spec.has_fixed_distributions and not (spec.is_level or spec.is_joint or spec.regressions)


def described(spec: Spec) -> str:
    terms = ["HAR mean" if spec.is_level else "GJR-GARCH", *["regressed scale"] * bool(spec.scale.labels)]
    kind = ", ".join([*terms, "skewed t"])
    kind = "each level on its own lag, Student-t" if spec.is_joint else kind
    return f"the dynamic model (two regimes, {kind})"


def forecaster_spec(problem: Problem) -> Spec:
    """Nothing in it is particular to one index."""
    if (spec := problem.spec).is_joint:
        same = {key: getattr(spec, key) for key in ("series", "transform", "transforms", "rounding")}
        return Spec(**same, **_JOINT, time_of_day=spec.time_of_day or False)
    data, steps, pattern = problem.transformed, problem.steps, None

    def affordable(windows: tuple[int, ...]) -> list[int]:
        return [n for n in windows if n * _OBSERVATIONS_A_WINDOW <= len(data)]

    if not spec.is_level:
        scale = {"moves": _SLOW_MOVES if affordable(_SLOW_MOVES[-1:]) else ()}
        shared = ["mu", "garch", "nu", "skew", *["gamma"] * any(scale.values())]
        same = {
            "transform": spec.transform,
            "rounding": spec.rounding,
            "time_of_day": spec.time_of_day or False,
        }
        floor = {"shape": 10, "scale": 4.5 * centre_and_spread(problem.hmm.observed.values)[1]}
        return Spec(
            **_CHANGES, **same, scale=scale, shared=shared, priors=_PRIORS_OF_CHANGES | {"sigma": floor}
        )
    if data.cadence.is_intraday and problem.spec.time_of_day is not False:
        pattern = time_of_day.estimate(steps["modelled"].diff(), steps["previous"])
    weekdays = []
    if data.cadence.unit in ("day", "trading day"):
        seen = np.bincount(data.index.day_of_week, minlength=7)  # type: ignore[attr-defined]
        weekdays = [day for day, count in (("mon", seen[0]), ("fri", seen[4])) if count >= 30]
    return Spec(
        regimes=2,
        transform=data.transform.name,
        noise="skewed-t",
        mean={"lags": 1, "har": affordable(_HAR), "weekdays": weekdays},
        scale={"lags": 1, "har": affordable(_SCALE_HAR), "moves": affordable(_MOVES), "weekdays": weekdays}
        | {"time_of_day": bool(pattern)},
        time_of_day=pattern,
        shared=["mu", "beta", "gamma", "nu", "skew"],
        # Spells of about 50 steps. Left free, the regimes would copy the terms' quicker work in many ways.
        priors={"A": {"stay": 980, "switch": 20}},
        uncertainty="posterior",
        sampler={"starts": 6},
    )


def fit_forecaster(run: Run, progress: Progress) -> Run | None:
    """None if the run's own model forecasts. One that failed its diagnostics is fitted again."""
    if not needs_forecaster(run.hmm.spec) or (run.forecaster and not has_failed(run.forecaster)):
        return run.forecaster
    problem = pose(run.problem.reading, forecaster_spec(run.problem), others=run.problem.others)
    seed = (
        run.forecaster.seed // 2 + 1_000_003 if run.forecaster else run.seed
    )  # the same would fail the same way
    return fitting.fit(problem, seed, progress=renamed(progress, "Forecaster: {}"))
