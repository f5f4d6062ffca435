"""Ranking models by how well they forecast data that they have not seen."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regimecast.errors import InputError
from regimecast.evaluation.common_cells import CommonCells
from regimecast.evaluation.significance import difference
from regimecast.evaluation.trials import Trial, run_trial
from regimecast.limits import MAX_REGIMES
from regimecast.model import Model, Problem, Spec
from regimecast.progress import Progress, silent

YARDSTICK = "yardstick: 1 regime, 1 lag"
_FEWEST_SCORED = 20


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The result of comparing models.

    Attributes:
        table: A row for each model, best first.
        scores: Each model's log score, by day.
        choice: The simplest model within one standard error of the best.
        notes: Remarks on the result.
        problems: Each model with its data.
        seed: The seed of the fits.
        spec: The spec of the choice, to be resolved again on the data that it is fitted to.
    """

    table: pd.DataFrame
    scores: pd.DataFrame
    choice: str
    notes: tuple[str, ...]
    problems: dict[str, Problem]
    seed: int
    spec: Spec


def compare(
    specs: Mapping[str, Spec],
    resolve: Callable[[Spec], Problem],
    first: Any,
    seed: int,
    progress: Progress = silent,
) -> Comparison:
    """Score each model from the date `first` on. `resolve` resolves a spec on the data before that date."""
    _require_one_kind(specs)
    specs = _with_baseline(specs)
    problems = {name: resolve(spec) for name, spec in specs.items()}
    cells = CommonCells.of(problems.values(), first)
    if len(cells.steps) < _FEWEST_SCORED:
        raise InputError(
            f"only {len(cells.steps)} steps are left to score for every model, "
            f"and {_FEWEST_SCORED} are needed"
        )
    trials = {name: run_trial(name, problem, first, seed, progress) for name, problem in problems.items()}
    mean_scores = _scores_on(cells, trials).mean()
    leader = trials[str(mean_scores.idxmax())]
    if _needs_yardstick(leader):
        yardstick = resolve(_yardstick_for(leader.problem.spec))
        fewer_cells = CommonCells.of([*problems.values(), yardstick], first)
        if len(fewer_cells.steps) >= _FEWEST_SCORED:
            cells = fewer_cells
            problems[YARDSTICK] = yardstick
            trials[YARDSTICK] = run_trial(YARDSTICK, yardstick, first, seed, progress)
    scores = _scores_on(cells, trials)
    table = _table(trials, scores, _fitted_on_common_cells(trials, leader))
    choice = _choose(table, scores)
    resolved = problems[choice].spec
    spec = specs[choice].with_regimes(resolved.regimes)
    spec = spec.replace(transform=resolved.transform, transforms=resolved.transforms)
    notes = (*_notes(table, problems), *_left_out(cells, problems, first), *_advice(table, choice))
    return Comparison(table, scores, choice, notes, problems, seed, spec)


def _require_one_kind(specs: Mapping[str, Spec]) -> None:
    """Refuse to rank probabilities against densities, which change with the series' units."""
    model_of_kind = {_kind_of_score(spec): name for name, spec in specs.items()}
    if len(model_of_kind) > 1:
        one, other, *_ = model_of_kind
        raise InputError(
            f"{model_of_kind[one]} gives {one} and {model_of_kind[other]} gives {other}, "
            "which cannot be compared: compare models of one kind at a time"
        )


def _kind_of_score(spec: Spec) -> str:
    if Model(spec).emission.takes_symbols:
        return "probabilities of symbols"
    return "probabilities of counts" if Model(spec).emission.is_discrete else "densities of values"


def _needs_yardstick(leader: Trial) -> bool:
    """Tell whether the best model leaves autocorrelation that a single lag might capture.

    The yardstick is a density with a lag, so it suits neither counts, symbols nor pooled sequences.
    """
    spec = leader.problem.spec
    if spec.is_autoregressive or Model(spec).emission.is_discrete or leader.problem.sequences:
        return False
    return bool(leader.diagnostics["autocorrelated"])


def _yardstick_for(spec: Spec) -> Spec:
    """Make a model with one regime and one lag, which has the weekdays and covariates of `spec` too."""
    mean = dict(spec.mean) | {"lags": 1}
    return Spec(regimes=1, transform=spec.transform, transforms=spec.transforms, mean=mean)


def _with_baseline(specs: Mapping[str, Spec]) -> dict[str, Spec]:
    """Add the first model with one regime, unless some model has one already."""
    if any(spec.regimes == 1 for spec in specs.values()):
        return dict(specs)
    name, spec = next(iter(specs.items()))
    label = "1 regime" if name == f"{spec.regimes} regimes" else f"{name}, 1 regime"
    return {**specs, label: spec.with_regimes(1)}


def _scores_on(cells: CommonCells, trials: Mapping[str, Trial]) -> pd.DataFrame:
    return pd.DataFrame({name: cells.total(trial.scores) for name, trial in trials.items()})


def _fitted_on_common_cells(trials: Mapping[str, Trial], leader: Trial) -> pd.DataFrame:
    """Return the terms of each model's maximum log-likelihood, over the cells that all the candidates share.

    Models cap a step at different values, so a step that any of them caps is left out for all.
    """
    candidates = {name: trial for name, trial in trials.items() if name != YARDSTICK}
    cells = CommonCells.of([trial.problem for trial in candidates.values()], skip_capped=True)
    fitted = pd.DataFrame({name: cells.total(trial.fitted) for name, trial in candidates.items()})
    if YARDSTICK in trials:
        # It takes the leader's terms where its lag is unknown, so that adding it changes no candidate's.
        with_lag = CommonCells.of([trial.problem for trial in trials.values()], skip_capped=True)
        own_terms = with_lag.total(trials[YARDSTICK].fitted)
        fitted[YARDSTICK] = own_terms.combine_first(cells.total(leader.fitted))
    return fitted


def _count_parameters(problem: Problem) -> int:
    """Count the free parameters, including those that standardise pooled series."""
    further_series = max(len(problem.spec.standards) - 1, 0)
    # Each pooled series after the first has a spread of its own, and a level has a centre too.
    per_series = 2 if problem.spec.is_level else 1
    return problem.hmm.free_parameters + further_series * per_series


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
            **trial.diagnostics,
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
    best = usable.index[0]
    gaps = {name: difference(np.asarray(scores[name] - scores[best])) for name in usable.index}
    close = [name for name, gap in gaps.items() if gap.mean >= -np.nan_to_num(gap.standard_error)]
    return str(usable.loc[close, "parameters"].idxmin())


def _left_out(cells: CommonCells, problems: Mapping[str, Problem], first: Any) -> list[str]:
    """Say how many values are not scored because some model does not predict them."""
    most = max(CommonCells.of([problem], first).is_common.sum() for problem in problems.values())
    common = cells.is_common.sum()
    if common == most:
        return []
    return [
        f"The scores cover the {common:,} values that every model predicts alike, of up to {most:,}. "
        "The rest are lost to calendars that differ, or to missing values."
    ]


def _advice(table: pd.DataFrame, choice: str) -> list[str]:
    """Suggest what to try next."""
    candidates = table.drop(YARDSTICK, errors="ignore")
    count = int(table["regimes"][choice])
    notes = []
    if YARDSTICK in table.index and table["score"][YARDSTICK] > table["score"][choice]:
        notes.append(
            "The choice loses to the yardstick. For forecasts, compare again with one lag in the mean."
        )
    if count == candidates["regimes"].max() and 1 < count < MAX_REGIMES:
        notes.append(
            f"The choice is the largest count tried, so more may do better: "
            f"try {count} to {min(count + 2, MAX_REGIMES)} regimes."
        )
    failed = candidates.index[candidates["unconverged_fits"] == candidates["fits"]].tolist()
    if failed:
        notes.append(f"No fit of {', '.join(failed)} converged, so it could not be chosen.")
    return notes


def _notes(table: pd.DataFrame, problems: Mapping[str, Problem]) -> list[str]:
    """Warn of regimes that only follow the level, and of fits that did not converge."""
    notes = []
    static = [name for name, problem in problems.items() if not problem.spec.is_autoregressive]
    banded = table.loc[static].query("regimes > 1 and autocorrelated")
    plain = table.drop(static).query("regimes == 1")
    lead = plain["score"].max() - banded["score"].max()  # It is NaN unless there are models of both kinds.
    if lead > 0:
        notes.append(
            "The extra regimes only follow the level as it drifts: a model with one regime that looks at the "
            f"last value forecasts better, by {lead:.2f} a step. Read such regimes as "
            "bands of the level, and their number as a convention."
        )
    unconverged = table.index[table["unconverged_fits"] > 0].tolist()
    if unconverged:
        notes.append(f"Some fits of {', '.join(unconverged)} did not converge: their scores are less sure.")
    return notes
