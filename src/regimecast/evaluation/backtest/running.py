"""A whole backtest: the point-in-time history, what hindsight adds, and the forecasts' scores."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from regimecast.errors import InputError
from regimecast.evaluation.backtest import baselines
from regimecast.evaluation.backtest.breaches import risk_columns
from regimecast.evaluation.backtest.hindsight import Hindsight, look_back
from regimecast.evaluation.backtest.record import FORECASTER, ONE_REGIME, REGIMES, Recorder
from regimecast.evaluation.backtest.scores import HORIZONS, Targets, targets
from regimecast.evaluation.backtest.tables import Scores, tabulate
from regimecast.evaluation.pooled_walk import sequence_walks
from regimecast.evaluation.walk_forward import WalkForward
from regimecast.fitting import RESAMPLES
from regimecast.forecast.forecaster import forecaster_spec, needs_forecaster
from regimecast.inference.decoding import mean_probabilities
from regimecast.model import Problem, Spec
from regimecast.progress import Progress, silent
from regimecast.runtime import parallel
from regimecast.wording import counted

_SHORTEST_WINDOW = 100


@dataclass(frozen=True)
class Plan:
    seed: int = 1
    window: int | None = None  # the steps that each refit sees; None for an expanding window
    forecast: bool = True
    above: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    problem: Problem
    plan: Plan
    table: pd.DataFrame  # the rows of backtest.csv
    refits: pd.DataFrame  # model, date, converged, bagged
    hindsight: Hindsight
    scores: Scores | None
    event: str | None  # what the Brier scores' question "event" asks, in words
    seconds: float
    sequences: dict[str, "Backtest"] = field(default_factory=dict)  # of each pooled series

    @property
    def lead(self) -> "Backtest":
        """That of the first pooled series, which the hindsight and scores are of, or else this one."""
        return next(iter(self.sequences.values()), self)

    @property
    def probabilities(self) -> pd.DataFrame:
        """Point-in-time, by date and regime."""
        return self.table.filter(regex="^p_").set_axis(list(self.problem.spec.regime_names), axis="columns")


def run(
    spec: Spec,
    pose: Callable[..., Problem],
    start: Any,
    plan: Plan,
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> Backtest:
    """`pose` settles a spec on the data before `start`, the first date of the history."""
    began, problem = time.perf_counter(), pose(spec)
    spec = spec.with_regimes(problem.spec.regimes)
    if not problem.sequences:
        return replace(
            _run(problem, spec, pose, start, plan, checkpoint, progress), seconds=time.perf_counter() - began
        )
    spec, each = (
        spec.replace(pooled=False, series=(), transforms={}, standards={}, transform=problem.spec.transform),
        {},
    )
    for n, (name, walk) in enumerate(sequence_walks(problem, start, plan.seed, plan.window).items()):
        own = problem.sequences[name]
        if own.observations.index[-1] >= start or not n:
            asked = replace(plan, forecast=False, above=None) if n else plan
            each[name] = _run(own, spec, partial(pose, alone=True), start, asked, None, progress, walk)
    table = pd.concat({name: backtest.table for name, backtest in each.items()}, names=["sequence"])
    return replace(
        each[problem.spec.series[0]],
        problem=problem,
        table=table,
        sequences=each,
        seconds=time.perf_counter() - began,
    )


def _run(
    problem: Problem,
    spec: Spec,
    pose: Callable[[Spec], Problem],
    start: Any,
    plan: Plan,
    checkpoint: Path | None,
    progress: Progress,
    shared: WalkForward | None = None,
) -> Backtest:
    index = problem.observations.index
    first = int(index.searchsorted(start))
    _check(plan, problem)
    if first == len(index):
        raise InputError(f"{problem.title} ends before the backtest starts: put a series that goes on first")
    if not problem.observations.is_observed[first:].any():
        raise InputError("every value from the backtest's first date on is excluded")
    before = problem.before(start)
    year = max(1, round(before.transformed.cadence.year))

    problems, goals = {REGIMES: problem}, None
    if plan.forecast and not spec.emission.takes_symbols:
        goals = targets(problem.hmm, first, plan.above)
        if needs_forecaster(problem.spec):
            spec = forecaster_spec(before).replace(sampler={"starts": 2})
            problems[FORECASTER] = pose(spec)
        if spec.regimes > 1:
            problems[ONE_REGIME] = pose(spec.with_regimes(1).replace(uncertainty="posterior"))
    walks = {
        name: WalkForward(each.hmm, plan.seed, plan.window, year if plan.window else np.inf)
        for name, each in problems.items()
    } | ({REGIMES: shared} if shared else {})
    with parallel.single_threaded_blas():
        record = Recorder(walks, first, goals, checkpoint).run(progress)
        refits = [
            (name, index[step], record[f"{name} refits"][step] > 0, abs(record[f"{name} refits"][step]) == 2)
            for name in walks
            for step in np.flatnonzero(record[f"{name} refits"]).tolist()
        ]
        scores = None
        if goals:
            theirs, fits = _baselines(
                problem, problems.get(FORECASTER, problem), goals, first, year, plan, progress
            )
            refits += [(baselines.GARCH, date, converged, False) for date, converged in fits]
            scores = tabulate(record, theirs, goals, first, problem.hmm)
        progress("Looking back with all the data", 0, None)
        final = walks[REGIMES].final(RESAMPLES)
        smoothed = mean_probabilities(problem.hmm, final.posterior.reported_draws)[1]

    known, later = (
        pd.DataFrame(x, index, list(problem.spec.regime_names)).iloc[first:]
        for x in (record["probabilities"], smoothed)
    )
    table = known.add_prefix("p_").assign(regime=known.idxmax(axis="columns"))
    table.insert(0, "value", problem.observations.as_read)
    table[["log_score", "pit"]] = record["one step"][first:]
    if "risk" in record:
        table = table.assign(**risk_columns(record["risk"][first:], problem.observations[first:]))
    return Backtest(
        problem=problem,
        plan=plan,
        table=table.rename_axis("date"),
        refits=pd.DataFrame(refits, columns=["model", "date", "converged", "bagged"]),
        hindsight=look_back(known, later),
        scores=scores,
        event=_in_words(problem, goals) if goals else None,
        seconds=0,
    )


def _baselines(
    problem: Problem,
    forecaster: Problem,
    goals: Targets,
    first: int,
    year: int,
    plan: Plan,
    progress: Progress,
) -> tuple[dict[str, np.ndarray], list[tuple[Any, bool]]]:
    """Their scores by step, and each GARCH fit's date and success. They skip steps with no observation.

    They get the terms of our `forecaster`, and the values as it has capped them.
    """
    seen = np.flatnonzero(problem.observations.is_observed[:, 0])
    steps = seen - len(problem.hmm)  # counted from the end, since lags use up the first ones
    values = forecaster.transformed.values[steps, 0]
    terms = {label: x[steps] for label, x in forecaster.exogenous.items()}
    goals = replace(goals, outcomes=goals.outcomes[seen], tie_breaks=goals.tie_breaks[seen])
    first = int(seen.searchsorted(first))
    scores, converged = baselines.walk(values, terms, goals, first, year, plan.window, plan.seed, progress)
    rows = seen.searchsorted(np.arange(len(problem.hmm))).clip(max=len(seen) - 1)
    dates = problem.observations.index[seen][first - 1 :: year]
    return {name: x[rows] for name, x in scores.items()}, list(zip(dates, converged, strict=False))


def _check(plan: Plan, problem: Problem) -> None:
    if plan.window is not None and plan.window < _SHORTEST_WINDOW:
        raise InputError(f"a rolling window needs at least {_SHORTEST_WINDOW} steps, not {plan.window}")
    if plan.above is not None:
        if not problem.observations.transform.is_level:
            raise InputError(
                "only a series of levels takes --above: for changes, the event scored is a large fall"
            )
        if not np.isfinite(plan.above) or (problem.observations.transform.takes_log and plan.above <= 0):
            raise InputError(f"the series can never pass {plan.above:g}")


def _in_words(problem: Problem, goals: Targets) -> str:
    if goals.is_level:
        return f"a value above {problem.observations.transform.to_units(goals.thresholds[0]):.4g}"
    form = problem.units[0].column(goals.thresholds)
    limits = (
        f"{form(limit)} in {counted(n, 'step')}" for limit, n in zip(goals.thresholds, HORIZONS, strict=True)
    )
    return f"a total change below {' or '.join(limits)}"
