"""What each regime is like: its usual values, volatility, share of the time and duration."""

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast import markov
from regimecast.model import TAILS, Hmm, Params, describe
from regimecast.model.emissions.location import least_squares

_QUANTILE_LEVELS = (0.5, *TAILS)


def profile(hmm: Hmm, draws: Params, smoothed: ndarray, series: int = 0) -> pd.DataFrame:
    """Build a table with a row for each regime. Its columns are (quantity, mean | sd | lower | upper).

    `typical` is the median observation, and nine in ten lie from `usual_low` to `usual_high`: in the
    series' own units for levels, and as changes otherwise. `duration` is in steps; `share` is long-run.
    """
    draws = hmm.emission.marginal(draws, series)
    hmm = hmm.view(series)
    spec = hmm.spec
    scale = hmm.emission.scale

    typical, usual_low, usual_high = _quantiles(hmm, draws, smoothed)
    quantities = {"typical": typical, "usual_low": usual_low, "usual_high": usual_high}

    if spec.has_garch:
        # Under GARCH, sigma is only the volatility's floor.
        quantities["volatility"] = _realised_volatility(hmm, smoothed)
    elif scale:
        quantities["volatility"] = draws[scale]

    if hmm.model.is_one_way:
        quantities["share"] = _without_interval(smoothed.mean(axis=0))
    else:
        quantities["share"] = markov.stationary(draws["A"])

    if spec.regimes > 1:
        durations = markov.expected_durations(draws["A"])
        # A regime that is never left has lasted as long as the data show.
        quantities["duration"] = np.where(np.isinf(durations), smoothed.sum(axis=0), durations)

    steps_per_year = hmm.observations.cadence.steps_per_year
    if scale == "sigma" and not spec.is_level and steps_per_year:
        sigma_is_sd = hmm.emission.scale_is_sd and spec.has_fixed_distributions
        sds = draws["sigma"] if sigma_is_sd else _realised_volatility(hmm, smoothed)
        quantities["annual_volatility"] = sds * np.sqrt(steps_per_year)

    columns = {}
    for quantity, by_draw in quantities.items():
        for statistic, by_regime in describe(by_draw).items():
            columns[quantity, statistic] = by_regime
    return pd.DataFrame(columns, index=pd.Index(hmm.model.regime_names, name="regime"))


def _without_interval(by_regime: ndarray) -> ndarray:
    """Repeat a point estimate as two equal draws, so that its sd and its interval's width are zero."""
    return np.tile(by_regime, (2, 1))


def _realised_volatility(hmm: Hmm, smoothed: ndarray) -> ndarray:
    """Return the sd of the least-squares residuals in each regime, as (draw, regime)."""
    weights = smoothed[hmm.observations.is_observed[:, 0]]
    residuals = least_squares(hmm.observed)[1]
    squares = (residuals - residuals.mean()) ** 2
    variances = squares @ weights / (weights.sum(axis=0) + 1e-300)
    return _without_interval(np.sqrt(variances))


def _quantiles(hmm: Hmm, draws: Params, smoothed: ndarray) -> ndarray:
    """Return each regime's median and tails, as (quantile level, draw, regime)."""
    data = hmm.observations
    if hmm.spec.has_fixed_distributions:
        return data.transform.to_units([hmm.univariate.quantile(draws, level) for level in _QUANTILE_LEVELS])

    # Such a regime has no one distribution, so its quantiles are those of the data.
    is_observed = data.is_observed[:, 0]
    series = data.as_read if hmm.spec.is_level else data.modelled
    values = series[is_observed]
    by_regime = []
    for weights in smoothed[is_observed].T:
        quantiles = np.quantile(values, _QUANTILE_LEVELS, weights=weights + 1e-300, method="inverted_cdf")
        by_regime.append(quantiles)
    by_level = np.transpose(by_regime)
    return np.array([_without_interval(quantiles) for quantiles in by_level])
