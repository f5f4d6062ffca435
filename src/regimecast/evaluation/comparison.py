"""Ranking models by how well they forecast data that they have not seen."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.diagnostics.residuals import residual_checks
from regimecast.errors import InputError
from regimecast.evaluation.common_cells import CommonCells
from regimecast.evaluation.pooled_walk import sequence_walks
from regimecast.evaluation.significance import difference
from regimecast.evaluation.walk_forward import Refit, WalkForward
from regimecast.inference.reweighting import pointwise
from regimecast.limits import MAX_REGIMES
from regimecast.model import Hmm, Observations, Params, Problem, Spec, stack
from regimecast.progress import Progress, renamed, silent

YARDSTICK = "yardstick: 1 regime, 1 lag"
_FEWEST_SCORED = 20


@dataclass(frozen=True, eq=False)
class Trial:
    """One model's log-densities are in the series' own units, with a series for each pooled sequence."""

    problem: Problem
    scores: list[pd.Series]  # of each step, with parameters learnt from the steps before it
    fitted: list[pd.Series]  # of each step, at the maximum of the likelihood of all the data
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
    _require_one_kind(specs)
    specs = _with_baseline(specs)
    problems = {name: pose(spec) for name, spec in specs.items()}
    cells = CommonCells.of(problems.values(), first)
    if len(cells.steps) < _FEWEST_SCORED:
        raise InputError(
            f"only {len(cells.steps)} steps are left to score for every model, "
            f"and {_FEWEST_SCORED} are needed"
        )
    trials = {name: _try(name, problem, first, seed, progress) for name, problem in problems.items()}
    leader = trials[str(_scores_on(cells, trials).mean().idxmax())]
    if _needs_yardstick(leader):
        yardstick = pose(_yardstick_for(leader.problem.spec))
        fewer_cells = CommonCells.of([*problems.values(), yardstick], first)
        if len(fewer_cells.steps) >= _FEWEST_SCORED:
            cells = fewer_cells
            problems[YARDSTICK] = yardstick
            trials[YARDSTICK] = _try(YARDSTICK, yardstick, first, seed, progress)
    scores = _scores_on(cells, trials)
    table = _table(trials, scores, _fitted_on_common_cells(trials, leader))
    choice = _choose(table, scores)
    settled = problems[choice].spec
    spec = (
        specs[choice]
        .with_regimes(settled.regimes)
        .replace(transform=settled.transform, transforms=settled.transforms)
    )
    notes = (*_notes(table, problems), *_left_out(cells, problems, first), *_advice(table, choice))
    return Comparison(table, scores, choice, notes, problems, seed, spec)


def _require_one_kind(specs: Mapping[str, Spec]) -> None:
    """Refuse to rank probabilities against densities, which change with the series' units."""
    kinds = {_what_it_gives(spec): name for name, spec in specs.items()}
    if len(kinds) > 1:
        (one_kind, one), (other_kind, other), *_ = kinds.items()
        raise InputError(
            f"{one} gives {one_kind} and {other} gives {other_kind}, which cannot be compared: "
            "compare models of one kind at a time"
        )


def _what_it_gives(spec: Spec) -> str:
    if spec.emission.takes_symbols:
        return "probabilities of symbols"
    return "probabilities of counts" if spec.emission.is_discrete else "densities of values"


def _needs_yardstick(leader: Trial) -> bool:
    """The yardstick is a density with a lag, so it suits neither counts, symbols nor pooled sequences."""
    spec = leader.problem.spec
    if spec.is_autoregressive or spec.emission.is_discrete or leader.problem.sequences:
        return False
    return bool(leader.facts["autocorrelated"])


def _yardstick_for(spec: Spec) -> Spec:
    """It gets the model's weekdays and covariates too."""
    mean = dict(spec.mean) | {"lags": 1}
    return Spec(regimes=1, transform=spec.transform, transforms=spec.transforms, mean=mean)


def _with_baseline(specs: Mapping[str, Spec]) -> dict[str, Spec]:
    if any(spec.regimes == 1 for spec in specs.values()):
        return dict(specs)
    name, spec = next(iter(specs.items()))
    label = "1 regime" if name == f"{spec.regimes} regimes" else f"{name}, 1 regime"
    return {**specs, label: spec.with_regimes(1)}


def _try(name: str, problem: Problem, first: Any, seed: int, progress: Progress) -> Trial:
    exact_spec = problem.spec.replace(uncertainty="posterior")
    if problem.sequences:
        walks = list(sequence_walks(replace(problem, spec=exact_spec), first, seed).values())
    else:
        walks = [WalkForward(replace(problem.hmm, spec=exact_spec), seed)]
    scoring = renamed(progress, "Scoring " + name.replace("{", "{{").replace("}", "}}"))
    walked = [_walk(walk, first, scoring) for walk in walks]
    refits = walked[0][1]  # pooled sequences share theirs

    final = walks[0].final()
    checks = residual_checks(walks[0].hmm, final.posterior.draws)
    facts = {
        "residual_autocorrelation": checks.autocorrelation[0],
        "ljung_box_p": checks.ljung_box_p,
        "autocorrelated": checks.autocorrelated,
        "fits": len(refits),
        "unconverged_fits": sum(not refit.converged for refit in refits),
    }
    return Trial(problem, [scores for scores, _ in walked], _fitted(problem, final.best.params), facts)


def _walk(walk: WalkForward, first: Any, progress: Progress) -> tuple[pd.Series, set[Refit]]:
    """Score each step from `first` on, and give the refits that it took."""
    data = walk.hmm.observations
    scores: list[float] = []
    start = int(data.index.searchsorted(first))
    progress("", 0, len(data) - start)
    refits = {walk.refit(start - 1)}
    for day in walk.days(*refits):
        progress("", len(scores), len(data) - start)
        scores.append(day.move.log_score)
        refits.add(day.refit)
    return _in_own_units(data[start:], np.array(scores)), refits


def _fitted(problem: Problem, params: Params) -> list[pd.Series]:
    """Give each step's log-density at `params`, given the steps before it, for each sequence."""

    def of_one(hmm: Hmm, own: Params) -> pd.Series:
        (log_densities,) = pointwise(hmm, stack([own]))
        return _in_own_units(hmm.observations, log_densities[0])

    if not problem.sequences:
        return [of_one(problem.hmm, params)]
    return [of_one(each.hmm, problem.in_units_of(name, params)) for name, each in problem.sequences.items()]


def _in_own_units(data: Observations, log_densities: ndarray) -> pd.Series:
    """Add the transform's Jacobian, and keep the observed steps."""
    return (data.log_jacobian + log_densities)[data.is_observed.any(axis=1)]


def _scores_on(cells: CommonCells, trials: Mapping[str, Trial]) -> pd.DataFrame:
    return pd.DataFrame({name: cells.total(trial.scores) for name, trial in trials.items()})


def _fitted_on_common_cells(trials: Mapping[str, Trial], leader: Trial) -> pd.DataFrame:
    """Give the terms of each model's maximum log-likelihood, over the cells that all the candidates share.

    Models cap a step at different values, so a step that any of them caps is left out for all.
    """
    candidates = {name: trial for name, trial in trials.items() if name != YARDSTICK}
    cells = CommonCells.of([trial.problem for trial in candidates.values()], skip_capped=True)
    fitted = pd.DataFrame({name: cells.total(trial.fitted) for name, trial in candidates.items()})
    if YARDSTICK in trials:
        # It takes the leader's terms where its lag is unknown, so that adding it changes no candidate's.
        with_lag = CommonCells.of([trial.problem for trial in trials.values()], skip_capped=True)
        fitted[YARDSTICK] = with_lag.total(trials[YARDSTICK].fitted).combine_first(cells.total(leader.fitted))
    return fitted


def _count_parameters(problem: Problem) -> int:
    """Each pooled series after the first has a spread of its own, and a level has a centre too."""
    further_series = max(len(problem.spec.standards) - 1, 0)
    return problem.hmm.free_parameters + further_series * (2 if problem.spec.is_level else 1)


def _table(trials: Mapping[str, Trial], scores: pd.DataFrame, fitted: pd.DataFrame) -> pd.DataFrame:
    best = scores.drop(columns=YARDSTICK, errors="ignore").mean().idxmax()
    rows = {}
    for name, trial in trials.items():
        gap = difference(np.asarray(scores[name] - scores[best]))
        count = _count_parameters(trial.problem)
        deviance = -2 * fitted[name].sum()
        rows[name] = {
            "score": scores[name].mean(),
            "gap": gap.mean,
            "standard_error": gap.standard_error,
            "regimes": trial.problem.spec.regimes,
            "transform": trial.problem.spec.transform,
            "parameters": count,
            "observations": len(fitted),
            "aic": deviance + 2 * count,
            "bic": deviance + math.log(len(fitted)) * count,
            **trial.facts,
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
    return table.sort_values("score", ascending=False, kind="stable")


def _choose(table: pd.DataFrame, scores: pd.DataFrame) -> str:
    """Take the simplest candidate within one standard error of the best, among those that ever converged."""
    usable = table.drop(YARDSTICK, errors="ignore").query("unconverged_fits < fits")
    if usable.empty:
        raise InputError(
            "no fit of any model converged, so none can be chosen: try fewer regimes or more data"
        )
    gaps = {name: difference(np.asarray(scores[name] - scores[usable.index[0]])) for name in usable.index}
    close = [name for name, gap in gaps.items() if gap.mean >= -np.nan_to_num(gap.standard_error)]
    return str(usable.loc[close, "parameters"].idxmin())


def _left_out(cells: CommonCells, problems: Mapping[str, Problem], first: Any) -> list[str]:
    most = max(CommonCells.of([problem], first).is_common.sum() for problem in problems.values())
    common = cells.is_common.sum()
    if common == most:
        return []
    return [
        f"The scores cover the {common:,} values that every model predicts alike, of up to {most:,}. "
        "The rest are lost to calendars that differ, or to missing values."
    ]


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
    if shaky := table.index[table["unconverged_fits"] > 0].tolist():
        notes.append(f"Some fits of {', '.join(shaky)} did not converge: their scores are less sure.")
    return notes
