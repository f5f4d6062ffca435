"""The dynamic model that forecasts a level."""

import numpy as np

from regimecast import fitting
from regimecast.inference import Run
from regimecast.model import Observations, Spec, pose
from regimecast.progress import Progress, renamed

_HAR, _SCALE_HAR, _MOVES = (5, 10, 22, 66), (5, 22, 66), (5, 44, 250)
_OBSERVATIONS_A_WINDOW = 4


def needs_forecaster(spec: Spec) -> bool:
    """A model of levels with no lags ignores where the level is, so it forecasts badly."""
    return spec.is_level and not (spec.is_autoregressive or spec.symbols)


def forecaster_spec(data: Observations) -> Spec:
    """Nothing in it is particular to one index."""

    def affordable(windows: tuple[int, ...]) -> list[int]:
        return [n for n in windows if n * _OBSERVATIONS_A_WINDOW <= len(data)]

    weekdays = []
    if data.cadence.unit in ("day", "trading day"):
        seen = np.bincount(data.index.day_of_week, minlength=7)  # type: ignore[attr-defined]
        weekdays = [day for day, count in (("mon", seen[0]), ("fri", seen[4])) if count >= 30]
    return Spec(
        regimes=2,
        transform=data.transform.name,
        noise="skewed-t",
        mean={"lags": 1, "har": affordable(_HAR), "weekdays": weekdays},
        scale={"lags": 1, "har": affordable(_SCALE_HAR), "moves": affordable(_MOVES), "weekdays": weekdays},
        shared=["mu", "beta", "gamma", "nu", "skew"],
        # Spells of about 50 steps. Left free, the regimes would copy the terms' quicker work in many ways.
        priors={"A": {"stay": 980, "switch": 20}},
        uncertainty="posterior",
        sampler={"starts": 6},
    )


def fit_forecaster(run: Run, progress: Progress) -> Run | None:
    """None if the run's own model forecasts."""
    if run.forecaster or not needs_forecaster(run.hmm.spec):
        return run.forecaster
    problem = pose(run.problem.reading, forecaster_spec(run.problem.transformed))
    return fitting.fit(problem, run.seed, progress=renamed(progress, "Forecaster: {}"))
