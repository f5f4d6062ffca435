"""Posterior predictive checks: the data's statistics among those of series replicated from the fit."""

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.diagnostics.residuals import autocorrelation
from regimecast.model import Hmm, Params, describe, simulation, spaced, take
from regimecast.progress import Progress
from regimecast.runtime import parallel

_REPLICATES = 200
_LONGEST_STEPWISE_REPLICATE = 5000  # Simulating a step at a time is slow.
_STAGE = "Checking the model"


def predictive_checks(hmm: Hmm, draws: Params, seed: int, progress: Progress) -> pd.DataFrame:
    """Return each statistic's observed value, the replicates' mean, sd and interval, and the p-value."""
    if simulation.is_stepwise(hmm):
        hmm = hmm.latest_steps(_LONGEST_STEPWISE_REPLICATE)
        replicated = _replicate_stepwise(hmm, draws, seed, progress)
    else:
        replicated = _replicate_in_parallel(hmm, draws, seed, progress)
    observed = pd.Series(_statistics(np.atleast_2d(hmm.data["y"]), hmm.observations.is_observed))
    upper_tail = (replicated >= observed).mean()
    lower_tail = (replicated <= observed).mean()
    p_values = np.minimum(2 * np.minimum(upper_tail, lower_tail), 1)
    columns = {"observed": observed, **describe(replicated.to_numpy()), "p_value": p_values}
    return pd.DataFrame(columns).rename_axis("statistic")


def _replicate_stepwise(hmm: Hmm, draws: Params, seed: int, progress: Progress) -> pd.DataFrame:
    """Simulate all the replicates together, and return a row of statistics for each that stayed finite."""
    progress(_STAGE, 0, None)
    chosen_draws = take(draws, spaced(draws, _REPLICATES))
    paths = simulation.replicates(hmm, chosen_draws, np.random.default_rng(seed))
    with np.errstate(all="ignore"):
        rows = [_statistics(path, hmm.observations.is_observed) for path in paths]
    replicated = pd.DataFrame(rows).replace([np.inf, -np.inf], np.nan).dropna()
    if len(replicated) < 2:
        # An sd needs two rows, so rows of NaN stand in.
        return replicated.reindex([0, 1])
    return replicated


def _replicate_in_parallel(hmm: Hmm, draws: Params, seed: int, progress: Progress) -> pd.DataFrame:
    """Simulate each replicate alone, and return a row of statistics for each."""

    def replicate(draw: int) -> dict[str, float]:
        one_draw = take(draws, slice(draw, draw + 1))
        paths = simulation.replicates(hmm, one_draw, np.random.default_rng([seed, draw]))
        return _statistics(paths[0], hmm.observations.is_observed)

    chosen = spaced(draws, _REPLICATES).tolist()
    return pd.DataFrame(parallel.each(replicate, chosen, progress, _STAGE))


def _statistics(values: ndarray, is_observed: ndarray) -> dict[str, float]:
    """Return the statistics of the first series, and the mean correlation if there are several.

    `values` is (series, time), and `is_observed` is (time, series).
    """
    statistics = _series_statistics(values[0, is_observed[:, 0]])
    series_count = len(values)
    if series_count == 1:
        return statistics
    complete_steps = values[:, is_observed.all(axis=1)]
    if complete_steps.shape[1] > 2:
        pairs = np.triu_indices(series_count, 1)
        statistics["mean correlation"] = np.corrcoef(complete_steps)[pairs].mean()
    return statistics


def _series_statistics(values: ndarray) -> dict[str, float]:
    sd = values.std() or 1.0
    standardised = (values - values.mean()) / sd
    squares = standardised**2
    move_sizes = np.abs(np.diff(standardised))
    lag_one = np.array([1])
    return {
        "mean": values.mean(),
        "spread": sd,
        "skewness": np.mean(squares * standardised),
        "kurtosis": np.mean(squares * squares),
        "minimum": values.min(),
        "maximum": values.max(),
        "persistence": autocorrelation(standardised, lag_one)[0],
        "clustering of moves": autocorrelation(move_sizes, lag_one)[0],
    }
