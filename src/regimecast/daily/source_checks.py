"""What is wrong with the sources of an update. The command, a watchlist and Python all report these."""

from collections.abc import Sequence

from regimecast.data import Reading
from regimecast.model import Problem
from regimecast.model.covariates import Covariates, days_behind


def source_troubles(problem: Problem, fresh: Sequence[Reading], fresh_covariates: Covariates) -> list[str]:
    """Name the newest rows that could not be read, and the covariates that have fallen behind.

    `problem` is the run's after it has taken in the `fresh` readings.
    """
    troubles = [detail for reading in fresh for detail in _unread_ends(reading)]
    last_date = problem.reading.series.index[-1]
    for label, covariate in problem.spec.covariates.items():
        troubles += [f"The covariate {label}: {detail}" for detail in _unread_ends(fresh_covariates[label])]
        if days := days_behind(covariate, problem.covariates[label], last_date):
            troubles.append(f"The covariate {label} is stale: it is {days} days behind.")
    return troubles


def _unread_ends(reading: Reading) -> list[str]:
    return [finding.detail for finding in reading.findings if finding.kind == "unread end"]
