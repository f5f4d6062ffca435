"""The dynamic model that forecasts for a fit whose regimes alone would do so badly."""

from typing import Any

import numpy as np

from regimecast import fitting
from regimecast.diagnostics.convergence import has_failed
from regimecast.inference import Run
from regimecast.model import Model, Panel, Problem, Settings, Spec, centre_and_spread, resolve
from regimecast.model.settings import time_of_day
from regimecast.progress import Progress, with_stage_template

# These are the windows, in steps, of the terms in a model of levels.
_MEAN_HAR_WINDOWS = (5, 10, 22, 66)
_SCALE_HAR_WINDOWS = (5, 22, 66)
_SCALE_MOVE_WINDOWS = (5, 44, 250)
# A model of changes has only these. Signed trends score a little better, but misbehave after a crash.
_SLOW_MOVE_WINDOWS = (66, 250)

_MIN_WINDOWS_IN_DATA = 4
_WEEKDAY_NUMBERS = {"mon": 0, "fri": 4}
_MIN_WEEKDAY_COUNT = 30


def needs_forecaster(spec: Settings) -> bool:
    """Tell whether a second, dynamic model should forecast the values."""
    return spec.forecaster and (ignores_the_level(spec) or _ignores_recent_moves(spec))


def regimes_follow_values(spec: Settings) -> bool:
    """Tell whether regimes are forecast by filtering the dynamic model's paths.

    That is so for a level. The chain of a model of changes is sound, so its own probabilities stand.
    """
    return bool(spec.are_levels.any())


def ignores_the_level(spec: Settings) -> bool:
    """Tell whether this is a model of levels with no lags, which forecasts badly."""
    emission = Model(spec).emission
    # In a joint model, GARCH is usually meant for the changes beside the level.
    is_dynamic = spec.is_autoregressive or (spec.has_garch and not spec.is_joint)
    is_static = not (is_dynamic or emission.is_discrete or emission.is_positive)
    return bool(spec.forecaster and spec.are_levels.any() and is_static)


def _ignores_recent_moves(spec: Settings) -> bool:
    """Tell whether this is a model of changes with a few fixed scales, which are too coarse for risk."""
    return spec.has_fixed_distributions and not (spec.is_level or spec.is_joint or spec.regressions)


def describe_forecaster(spec: Settings) -> str:
    """Name the dynamic model and its main terms."""
    if spec.is_joint:
        terms = ["each level on its own lag", "Student-t"]
    else:
        terms = ["HAR mean" if spec.is_level else "GJR-GARCH"]
        if spec.scale.labels:
            terms.append("regressed scale")
        terms.append("skewed t")
    return f"the dynamic model (two regimes, {', '.join(terms)})"


def forecaster_spec(problem: Problem) -> Spec:
    """Build the dynamic model's spec for these data. Nothing in it is particular to one index."""
    if problem.spec.is_joint:
        return _joint_spec(problem.spec)
    if problem.spec.is_level:
        return _level_spec(problem)
    return _changes_spec(problem)


def _joint_spec(spec: Spec) -> Spec:
    settings: dict[str, Any] = {
        "series": spec.series,
        "transform": spec.transform,
        "transforms": spec.transforms,
        "rounding": spec.rounding,
        "time_of_day": spec.time_of_day or False,
        "regimes": 2,
        "noise": "student-t",
        "mean": {"lags": 1},
        "shared": ["mu", "beta", "corr", "nu"],
        "order_by": "sigma",
        "priors": {"A": {"stay": 98, "switch": 2}},
        "uncertainty": "posterior",
        "sampler": {"starts": 4},
    }
    return Spec(**settings)


def _changes_spec(problem: Problem) -> Spec:
    spec = problem.spec
    shared = ["mu", "garch", "nu", "skew"]
    moves: tuple[int, ...] = ()
    if _is_long_enough(problem.panel, max(_SLOW_MOVE_WINDOWS)):
        moves = _SLOW_MOVE_WINDOWS
        shared.append("gamma")
    _, spread = centre_and_spread(problem.hmm.observed.values)
    # The terms, the variance's persistence and its floor are weakly identified, so their priors are tight.
    priors = {
        "A": {"stay": 980, "switch": 20},
        "garch": {"concentration": (3, 9, 200, 4)},
        "gamma": {"mean": 0, "sd": 0.1},
        "nu": {"shape": 4, "rate": 0.4},
        "sigma": {"shape": 10, "scale": 4.5 * spread},
    }
    settings: dict[str, Any] = {
        "transform": spec.transform,
        "rounding": spec.rounding,
        "time_of_day": spec.time_of_day or False,
        "regimes": 2,
        "noise": "skewed-t",
        "variance": "gjr",
        "scale": {"moves": moves},
        "shared": shared,
        "priors": priors,
        "uncertainty": "posterior",
        # Nearly equal regimes cause divergences, so take smaller steps.
        "sampler": {"starts": 4, "draws": 500, "target_accept": 0.96},
    }
    return Spec(**settings)


def _level_spec(problem: Problem) -> Spec:
    data = problem.panel
    daily_pattern = None
    if data.cadence.is_intraday and problem.spec.time_of_day is not False:
        daily_pattern = time_of_day.estimate(problem.steps["modelled"].diff(), problem.steps["previous"])
    weekdays = _weekday_terms(data)
    return Spec(
        regimes=2,
        transform=data.transform.name,
        noise="skewed-t",
        mean={"lags": 1, "har": _usable_windows(data, _MEAN_HAR_WINDOWS), "weekdays": weekdays},
        scale={
            "lags": 1,
            "har": _usable_windows(data, _SCALE_HAR_WINDOWS),
            "moves": _usable_windows(data, _SCALE_MOVE_WINDOWS),
            "weekdays": weekdays,
            "time_of_day": bool(daily_pattern),
        },
        time_of_day=daily_pattern,
        shared=["mu", "beta", "gamma", "nu", "skew"],
        # Spells last about 50 steps. Shorter ones would mimic the terms, and make the posterior multimodal.
        priors={"A": {"stay": 980, "switch": 20}},
        uncertainty="posterior",
        sampler={"starts": 6},
    )


def _is_long_enough(data: Panel, window: int) -> bool:
    return len(data) >= _MIN_WINDOWS_IN_DATA * window


def _usable_windows(data: Panel, windows: tuple[int, ...]) -> list[int]:
    return [window for window in windows if _is_long_enough(data, window)]


def _weekday_terms(data: Panel) -> list[str]:
    """Choose Monday and Friday, if the data are daily and hold enough of each."""
    if data.cadence.unit not in ("day", "trading day"):
        return []
    counts = np.bincount(data.index.day_of_week, minlength=7)  # type: ignore[attr-defined]
    return [day for day, number in _WEEKDAY_NUMBERS.items() if counts[number] >= _MIN_WEEKDAY_COUNT]


def fit_forecaster(run: Run, progress: Progress) -> Run | None:
    """Return the run's dynamic model, fitting it if it is missing or has failed its diagnostics.

    The result is None if the run's own model forecasts.
    """
    if not needs_forecaster(run.hmm.spec):
        return run.forecaster
    seed = run.seed
    if run.forecaster:
        if not has_failed(run.forecaster):
            return run.forecaster
        # The same seed would fail in the same way.
        seed = run.forecaster.seed // 2 + 1_000_003
    problem = resolve(run.problem.readings, forecaster_spec(run.problem))
    return fitting.fit(problem, seed, progress=with_stage_template(progress, "Forecaster: {}"))
