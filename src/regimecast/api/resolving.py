"""The choices that depend on the data, resolved on all of them or only on those before a date."""

from collections.abc import Callable, Mapping
from typing import Any

from regimecast import data
from regimecast.api.inputs import Place, Readings, spec_and_readings
from regimecast.data.series.window import is_within
from regimecast.errors import InputError, with_flags
from regimecast.evaluation.ordering import with_ordering
from regimecast.evaluation.regime_count import choose_count
from regimecast.model import Problem, Spec, resolve
from regimecast.model.resolving.covariates import load_covariates
from regimecast.progress import Progress, silent


def resolve_problem(
    series: Any,
    spec: Spec | Place | None,
    given: Mapping[str, Any] | None,
    seed: int = 1,
    progress: Progress = silent,
) -> Problem:
    """Resolve every choice that `spec` leaves open, and first read `series` unless it is readings already.

    `given` holds any covariates that the caller hands over in place of their sources.
    """
    requested, readings = spec_and_readings(series, spec, {})
    covariates = load_covariates(requested, given)

    def resolve_candidate(candidate: Spec) -> Problem:
        return resolve(readings, candidate, covariates)

    problem = choose_count(requested, resolve_candidate, seed, progress)
    if requested.order_by == "auto":
        return with_ordering(problem, progress)
    return problem


def resolver_before(
    readings: Readings, first: Any, given: Mapping[str, Any] | None, seed: int, progress: Progress
) -> Callable[..., Problem]:
    """Make a function that resolves a spec on the data before `first`, and then puts it on all of them.

    With `alone`, that function uses only the first of the `readings`.
    """
    given_covariates = given or {}

    def resolve(spec: Spec, alone: bool = False) -> Problem:
        whole = readings[:1] if alone else readings
        earlier = [reading.before(first) for reading in whole]
        sources = {covariate.source for covariate in spec.covariates.values()}
        covariates = {source: values for source, values in given_covariates.items() if source in sources}
        try:
            resolved = resolve_problem(earlier, spec, covariates, seed, progress)
        except InputError as error:
            date = data.cadence(readings[0].series.index).label(first)
            raise InputError(f"before {date}, {with_flags(error)}") from None
        last_seen = max(reading.series.index[-1] for reading in earlier)
        problem = resolved.on(whole, hindsight_to=last_seen)
        problem.require_covariates()
        return problem

    return resolve


def first_date(readings: Readings, start: data.Bound) -> Any:
    """Return the earliest date from `start` on, or by default the middle of the time that series share."""
    indexes = [reading.series.index for reading in readings]
    first_index, *other_indexes = indexes
    if start is not None:
        all_dates = first_index.append(other_indexes)
        return all_dates[is_within(all_dates, start, None)].min()
    latest_beginning = max(index[0] for index in indexes)
    shared = first_index[first_index >= latest_beginning]
    if shared.empty:
        return first_index[-1]
    return shared[len(shared) // 2]
