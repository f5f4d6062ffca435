"""The choices that the data settle, made on all of them or only on those before a date."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from regimecast import data
from regimecast.api.inputs import Place, Readings, gathered
from regimecast.data.series.window import is_within
from regimecast.errors import InputError, with_flags
from regimecast.evaluation.ordering import with_ordering
from regimecast.evaluation.regime_count import choose_count
from regimecast.model import Problem, Spec, pose
from regimecast.model.covariates import load_covariates
from regimecast.progress import Progress, silent


def pose_from(
    series: Any,
    spec: Spec | Place | None,
    given: Mapping[str, Any] | None,
    seed: int = 1,
    progress: Progress = silent,
) -> Problem:
    checked, (first, *others) = gathered(series, spec, {})
    covariates = load_covariates(checked, given)
    problem = choose_count(checked, lambda each: pose(first, each, covariates, others), seed, progress)
    return with_ordering(problem, progress) if checked.order_by == "auto" else problem


def settler(
    readings: Readings, first: Any, given: Mapping[str, Any] | None, seed: int, progress: Progress
) -> Callable[..., Problem]:
    """Gives problems that hold all of `readings`, but were settled on the data before `first` alone."""

    def settle(spec: Spec, alone: bool = False) -> Problem:
        whole = readings[:1] if alone else readings
        earlier = [replace(each, series=each.series[each.series.index < first]) for each in whole]
        sources = {covariate.source for covariate in spec.covariates.values()}
        own = {key: x for key, x in (given or {}).items() if key in sources}
        try:
            settled = pose_from(earlier, spec, own, seed, progress)
        except InputError as error:
            raise InputError(
                f"before {data.cadence(readings[0].series.index).label(first)}, {with_flags(error)}"
            ) from None
        problem = settled.on(whole, hindsight_to=max(each.series.index[-1] for each in earlier))
        problem.require_covariates()
        return problem

    return settle


def first_date(readings: Readings, start: data.Bound) -> Any:
    """The earliest from `start` on. With none, halfway through the time that the series share."""
    indexes = [each.series.index for each in readings]
    if start is None:
        shared = indexes[0][indexes[0] >= max(index[0] for index in indexes)]
        return shared[len(shared) // 2] if len(shared) else indexes[0][-1]
    every = indexes[0].append(indexes[1:])
    return every[is_within(every, start, None)].min()
