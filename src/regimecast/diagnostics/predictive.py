"""Posterior predictive checks: the data's statistics among those of series replicated from the fit."""

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.diagnostics.residuals import autocorrelation
from regimecast.model import Hmm, Params, describe, simulation, spaced, take
from regimecast.progress import Progress
from regimecast.runtime import parallel

_REPLICATES = 200
_LONGEST_DYNAMIC_REPLICATE = 5000  # such models are simulated a step at a time


def predictive_checks(hmm: Hmm, draws: Params, seed: int, progress: Progress) -> pd.DataFrame:
    """By statistic: observed; the replicates' mean, sd, lower and upper; p_value."""
    chosen = spaced(draws, _REPLICATES)

    def statistics(values: ndarray) -> dict[str, float]:
        """Of the first series, and of how it moves with the rest."""
        is_observed = hmm.observations.is_observed
        found, complete = _statistics(values[0, is_observed[:, 0]]), values[:, is_observed.all(axis=1)]
        if len(values) > 1 and complete.shape[1] > 2:
            found["mean correlation"] = np.corrcoef(complete)[np.triu_indices(len(values), 1)].mean()
        return found

    def replicate(n: int) -> dict[str, float]:
        return statistics(
            simulation.replicates(hmm, take(draws, slice(n, n + 1)), np.random.default_rng([seed, n]))[0]
        )

    if simulation.is_stepwise(hmm):
        progress("Checking the model", 0, None)
        hmm = hmm[-_LONGEST_DYNAMIC_REPLICATE:]
        paths = simulation.replicates(hmm, take(draws, chosen), np.random.default_rng(seed))
        with np.errstate(all="ignore"):  # one that overflowed is left out
            replicates = pd.DataFrame(map(statistics, paths)).replace([np.inf, -np.inf], np.nan).dropna()
        replicates = replicates if len(replicates) > 1 else replicates.reindex([0, 1])
    else:
        replicates = pd.DataFrame(parallel.each(replicate, chosen.tolist(), progress, "Checking the model"))
    observed = pd.Series(statistics(np.atleast_2d(hmm.data["y"])))
    nearer_tail = np.minimum((replicates >= observed).mean(), (replicates <= observed).mean())
    columns = {
        "observed": observed,
        **describe(replicates.to_numpy()),
        "p_value": np.minimum(2 * nearer_tail, 1),
    }
    return pd.DataFrame(columns).rename_axis("statistic")


def _statistics(values: ndarray) -> dict[str, float]:
    sd, lag_one = values.std() or 1.0, np.array([1])
    standardised = (values - values.mean()) / sd
    squares = standardised**2
    return {
        "mean": values.mean(),
        "spread": sd,
        "skewness": np.mean(squares * standardised),
        "kurtosis": np.mean(squares * squares),
        "minimum": values.min(),
        "maximum": values.max(),
        "persistence": autocorrelation(standardised, lag_one)[0],
        "clustering of moves": autocorrelation(np.abs(np.diff(standardised)), lag_one)[0],
    }
