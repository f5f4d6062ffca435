"""What is wrong with the sources of an update."""

from collections.abc import Sequence

from regimecast.data import Reading
from regimecast.model import Problem
from regimecast.model.resolving.covariates import Covariates, days_behind
from regimecast.store.status import is_stale
from regimecast.store.summary import SeriesSummary, Summary
from regimecast.wording import age_in_days, counted


def source_troubles(problem: Problem, fresh: Sequence[Reading], fresh_covariates: Covariates) -> list[str]:
    """Name the newest rows that could not be read, and the covariates that have fallen behind.

    `problem` is the run's after it has taken in the `fresh` readings.
    """
    troubles = []
    for reading in fresh:
        troubles += _unread_ends(reading)
    last_date = max(reading.series.index[-1] for reading in problem.readings)
    for label, covariate in problem.spec.covariates.items():
        for detail in _unread_ends(fresh_covariates[label]):
            troubles.append(f"The covariate {label}: {detail}")
        days = days_behind(covariate, problem.covariates[label], last_date)
        if days:
            troubles.append(f"The covariate {label} is stale: it is {days} days behind.")
    return troubles


def _unread_ends(reading: Reading) -> list[str]:
    return [finding.detail for finding in reading.findings if finding.kind == "unread end"]


def stale_sources(summary: Summary, new_by_series: Sequence[int] | None) -> list[str]:
    """Name each source that is old and brought nothing to an update.

    `new_by_series` counts each series' new observations. It is None if the update changed nothing.
    """
    if summary.left_out:  # A source did bring a value, and that has its own warning.
        return []
    every_series: Sequence[Summary | SeriesSummary] = summary.series or [summary]
    troubles = []
    for position, series in enumerate(every_series):
        if new_by_series and new_by_series[position] > 0:
            continue
        age = age_in_days(series.last_date) or 0
        if is_stale(age, series.stale_after_days):
            source = f"The source of {series.name}" if summary.series else "The source"
            troubles.append(
                f"{source} is stale: it has nothing after {series.last_date}, {counted(age, 'day')} ago."
            )
    return troubles
