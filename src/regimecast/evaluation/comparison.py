"""Ranking models by how well they forecast data that they have not seen."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from regimecast.diagnostics.residuals import residual_checks
from regimecast.errors import InputError
from regimecast.evaluation.pooled_walk import sequence_walks
from regimecast.evaluation.significance import difference
from regimecast.evaluation.walk_forward import Refit, WalkForward
from regimecast.limits import MAX_REGIMES
from regimecast.model import Problem, Spec
from regimecast.progress import Progress, renamed, silent

YARDSTICK = "yardstick: 1 regime, 1 lag"
_FEWEST_SCORED = 20


@dataclass(frozen=True, eq=False)
class Trial:
    problem: Problem
    scores: pd.Series  # one-step log-densities of the series in its own units
    facts: dict[str, Any]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`table` has a row for each model, best first. `scores` has a column for each, by day."""

    table: pd.DataFrame
    scores: pd.DataFrame
    choice: str  # the simplest model within one standard error of the best
    notes: tuple[str, ...]
    problems: dict[str, Problem]
    seed: int
    spec: Spec  # the choice, to be settled afresh on the data that it is fitted to


def compare(
    specs: Mapping[str, Spec],
    pose: Callable[[Spec], Problem],
    first: Any,
    seed: int,
    progress: Progress = silent,
) -> Comparison:
    """`pose` settles a spec on the data before `first`, the first date to be scored."""
    if len({spec.emission.takes_symbols for spec in specs.values()}) > 1:
        raise InputError("chances of symbols and densities of values cannot be compared")
    specs = _with_baseline(specs)
    problems = {name: pose(spec) for name, spec in specs.items()}
    trials = {name: _try(name, problem, first, seed, progress) for name, problem in problems.items()}
    table, _ = _rank(trials)
    best = trials[table.index[0]]
    if best.facts["autocorrelated"] and not (
        best.problem.spec.is_autoregressive or best.problem.spec.symbols or best.problem.sequences
    ):
        spec = best.problem.spec  # whose weekdays and covariates it gets too
        yardstick = pose(
            Spec(
                regimes=1,
                transform=spec.transform,
                transforms=spec.transforms,
                mean=dict(spec.mean) | {"lags": 1},
            )
        )
        trials[YARDSTICK] = _try(YARDSTICK, yardstick, first, seed, progress)
    usable = [name for name in table.index if table.loc[name, "unconverged_fits"] < table.loc[name, "fits"]]
    if not usable:
        raise InputError(
            "no fit of any model converged, so none can be chosen: try fewer regimes or more data"
        )
    close = _rank({name: trials[name] for name in usable})[0]
    close = close[close["gap"] >= -close["standard_error"].fillna(0)]
    choice = str(close["parameters"].idxmin())
    table, scores = _rank(trials, against=table.index[0])
    problems = {name: trial.problem for name, trial in trials.items()}
    settled = problems[choice].spec
    spec = (
        specs[choice]
        .with_regimes(settled.regimes)
        .replace(transform=settled.transform, transforms=settled.transforms)
    )
    return Comparison(
        table, scores, choice, (*_notes(table, problems), *_advice(table, choice)), problems, seed, spec
    )


def _with_baseline(specs: Mapping[str, Spec]) -> dict[str, Spec]:
    if any(spec.regimes == 1 for spec in specs.values()):
        return dict(specs)
    name, spec = next(iter(specs.items()))
    label = "1 regime" if name == f"{spec.regimes} regimes" else f"{name}, 1 regime"
    return {**specs, label: spec.with_regimes(1)}


def _try(name: str, problem: Problem, first: Any, seed: int, progress: Progress) -> Trial:
    problem = (
        replace(problem, spec=problem.spec.replace(uncertainty="posterior")) if problem.sequences else problem
    )
    data, exact = (
        problem.observations,
        replace(problem.hmm, spec=problem.spec.replace(uncertainty="posterior")),
    )
    if (left := data.is_observed[data.index >= first].any(axis=1).sum()) < _FEWEST_SCORED:
        raise InputError(f"only {left} steps are left to score, and {_FEWEST_SCORED} are needed")
    walks = list(sequence_walks(problem, first, seed).values()) or [WalkForward(exact, seed)]
    walked = [
        _scores(walk, first, renamed(progress, "Scoring " + name.replace("{", "{{").replace("}", "}}")))
        for walk in walks
    ]
    # Pooled sequences move together, so a date counts once, with their mean score.
    scores, refits = pd.concat([x for x, _ in walked], axis=1, sort=True).mean(axis=1), walked[0][1]

    final = walks[0].final()
    checks = residual_checks(walks[0].hmm, final.posterior.draws)
    log_likelihood = final.best.log_likelihood + data.log_jacobian.sum()
    count = problem.hmm.free_parameters
    facts = {
        "regimes": problem.spec.regimes,
        "transform": problem.spec.transform,
        "parameters": count,
        "observations": len(problem.hmm.observed),
        "aic": 2 * count - 2 * log_likelihood,
        "bic": math.log(len(problem.hmm.observed)) * count - 2 * log_likelihood,
        "residual_autocorrelation": checks.autocorrelation[0],
        "ljung_box_p": checks.ljung_box_p,
        "autocorrelated": checks.autocorrelated,
        "fits": len(refits),
        "unconverged_fits": sum(not refit.converged for refit in refits),
    }
    return Trial(problem, scores, facts)


def _scores(walk: WalkForward, first: Any, progress: Progress) -> tuple[pd.Series, set[Refit]]:
    data, scores = walk.hmm.observations, list[float]()
    start = int(data.index.searchsorted(first))
    progress("", 0, len(data) - start)
    refits = {walk.refit(start - 1)}
    for day in walk.days(*refits):
        progress("", len(scores), len(data) - start)
        scores.append(day.move.log_score)
        refits.add(day.refit)
    return (data.log_jacobian.iloc[start:] + scores)[data.is_observed[start:].any(axis=1)], refits


def _rank(trials: Mapping[str, Trial], against: str | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    scores = pd.concat({name: trial.scores for name, trial in trials.items()}, axis="columns", join="inner")
    best = scores[against or scores.mean().idxmax()]
    rows = {}
    for name, trial in trials.items():
        gap = difference(np.asarray(scores[name] - best))
        rows[name] = {"score": scores[name].mean(), "gap": gap.mean, "standard_error": gap.standard_error}
        rows[name] |= trial.facts
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
    return table.sort_values("score", ascending=False, kind="stable"), scores


def _advice(table: pd.DataFrame, choice: str) -> list[str]:
    candidates, count, notes = table.drop(YARDSTICK, errors="ignore"), int(table["regimes"][choice]), []
    if YARDSTICK in table.index and table["score"][YARDSTICK] > table["score"][choice]:
        notes.append(
            "The choice loses to the yardstick. For forecasts, compare again with one lag in the mean."
        )
    if 1 < count == candidates["regimes"].max() < MAX_REGIMES:
        notes.append(
            f"The choice is the largest count tried, so more may do better: "
            f"try {count} to {min(count + 2, MAX_REGIMES)} regimes."
        )
    if failed := candidates.index[candidates["unconverged_fits"] == candidates["fits"]].tolist():
        notes.append(f"No fit of {', '.join(failed)} converged, so it could not be chosen.")
    return notes


def _notes(table: pd.DataFrame, problems: Mapping[str, Problem]) -> list[str]:
    notes = []
    static = [name for name, problem in problems.items() if not problem.spec.is_autoregressive]
    banded = table.loc[static].query("regimes > 1 and autocorrelated")
    plain = table.drop(static).query("regimes == 1")
    if len(banded) and len(plain) and (lead := plain["score"].max() - banded["score"].max()) > 0:
        notes.append(
            "The extra regimes only follow the level as it drifts: a model with one regime that looks at the "
            f"last value forecasts better, by {lead:.2f} a step. Read such regimes as "
            "bands of the level, and their number as a convention."
        )
    if table["observations"].nunique() > 1:
        notes.append(
            "AIC and BIC cover slightly different days, since lags and returns use up the first ones."
        )
    if shaky := table.index[table["unconverged_fits"] > 0].tolist():
        notes.append(f"Some fits of {', '.join(shaky)} did not converge: their scores are less sure.")
    return notes
