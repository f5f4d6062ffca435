"""One-step pseudo-residuals, and whether they look like noise."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy import ndarray
from scipy.special import chdtrc, ndtri

from regimecast import markov
from regimecast.model import Hmm, Params, predicted, spaced, stack, take
from regimecast.runtime import parallel

_RESIDUAL_DRAWS = 100
_LAGS = 20
_QQ_POINTS = 400
_CRITICAL_Z = 3.1  # This gives a one-sided p-value of 0.001.
_NOTABLE_DESIGN_EFFECT = 1.2
_SMALLEST_PIT = 1e-15  # This limits a residual to about 7.9 sds.


@dataclass(frozen=True, eq=False)
class ResidualChecks:
    """One series' pseudo-residuals, which are independent and standard normal if the model is right."""

    series: int  # its position in a joint model
    residuals: ndarray  # NaN where nothing was observed
    autocorrelation: ndarray  # of the residuals, from lag 1
    noise_band: float  # 95% of the autocorrelations of pure noise are smaller
    ljung_box_p: float
    qq: pd.DataFrame  # expected and observed quantiles of the residuals, with the tails in full

    @property
    def autocorrelated(self) -> bool:
        """Tell whether the autocorrelation is both significant and large enough to matter."""
        # A long series makes any trace significant.
        return bool(self.ljung_box_p < 0.001 and np.abs(self.autocorrelation).max() > 0.1)


def residual_checks(hmm: Hmm, draws: Params) -> ResidualChecks:
    """Check every series' residuals, and return the checks of the most autocorrelated."""
    residuals = pseudo_residuals(hmm, draws)
    by_series = [_check_series(column, series) for series, column in enumerate(residuals.T)]
    return max(by_series, key=lambda checks: (checks.autocorrelated, np.abs(checks.autocorrelation).max()))


def _check_series(residuals: ndarray, series: int) -> ResidualChecks:
    observed = residuals[~np.isnan(residuals)]
    size = len(observed)
    lags = np.arange(1, min(_LAGS, size // 4) + 1)
    correlations = autocorrelation(observed, lags)
    ljung_box = size * (size + 2) * np.sum(correlations**2 / (size - lags))
    return ResidualChecks(
        series=series,
        residuals=residuals,
        autocorrelation=correlations,
        noise_band=1.96 / np.sqrt(size),
        ljung_box_p=float(chdtrc(len(lags), ljung_box)),
        qq=_qq_points(observed),
    )


def pseudo_residuals(hmm: Hmm, draws: Params, in_full: bool = False) -> ndarray:
    """Return each observation's one-step PIT on a standard normal scale, as (time, series).

    With `in_full`, a capped step is taken at its real value.
    """
    uncapped_steps = list(hmm.steps_in_full()) if in_full else []
    series_count = hmm.observations.values.shape[1]

    def pits_by_state(params: Params, series: int) -> ndarray:
        pits = hmm.pits(params, series)
        for step, one_step_model in uncapped_steps:
            pits[step] = one_step_model.pits(params, series)[0]
        return pits

    def pits_of_draw(draw: int) -> ndarray:
        params = take(draws, draw)
        initial, transition, log_emission = hmm.inputs(params)
        filtered = markov.filtered(initial, transition, log_emission)
        state_probabilities = predicted(initial, transition, filtered)
        by_series = [
            np.einsum("tk,tk->t", state_probabilities, pits_by_state(params, series))
            for series in range(series_count)
        ]
        return np.transpose(by_series)

    chosen = spaced(draws, _RESIDUAL_DRAWS).tolist()
    mean_pits = sum(parallel.each(pits_of_draw, chosen)) / len(chosen)
    residuals = ndtri(np.clip(mean_pits, _SMALLEST_PIT, 1 - _SMALLEST_PIT))
    return np.where(hmm.observations.is_observed, residuals, np.nan)


def autocorrelation(values: ndarray, lags: ndarray) -> ndarray:
    """Return the sample autocorrelation at each lag. It is zero for a constant series."""
    centred = values - values.mean()
    lagged_products = np.array([centred[lag:] @ centred[:-lag] for lag in lags])
    return lagged_products / max(centred @ centred, 1e-300)


def _qq_points(residuals: ndarray) -> pd.DataFrame:
    """Choose the points of a normal Q-Q plot: every one in the tails, and fewer towards the middle."""
    size = len(residuals)
    lower_ranks = np.unique(np.geomspace(1, size / 2, _QQ_POINTS // 2).astype(int)) - 1
    upper_ranks = size - 1 - lower_ranks
    ranks = np.union1d(lower_ranks, upper_ranks)
    return pd.DataFrame({"expected": ndtri((ranks + 0.5) / size), "observed": np.sort(residuals)[ranks]})


def needs_bagging(hmm: Hmm, params: Params) -> bool:
    """Tell whether to bag: as the spec asks, or else if the residuals at `params` are dependent.

    Dependent residuals make the posterior narrower than it should be.
    """
    if hmm.spec.uncertainty != "auto":
        return hmm.spec.uncertainty == "bagged"
    checks = residual_checks(hmm, stack([params]))
    return checks.autocorrelated or move_together(checks.residuals, hmm.observations.index)


def move_together(residuals: ndarray, dates: pd.Index) -> bool:
    """Tell whether pooled sequences' residuals, or their sizes, are correlated on the dates that they share.

    The design effect is the variance of a date's total, over what it would be if they were independent.
    """
    if dates.is_unique:
        return False
    signed = pd.Series(residuals, dates).dropna()
    for values in (signed, signed.abs()):
        centred = values - values.mean()
        squares = (centred**2).groupby(level=0).sum()
        cross_products = centred.groupby(level=0).sum() ** 2 - squares
        design_effect = 1 + cross_products.sum() / squares.sum()
        standard_error = np.sqrt((cross_products**2).sum())
        is_significant = cross_products.sum() > _CRITICAL_Z * standard_error
        if is_significant and design_effect > _NOTABLE_DESIGN_EFFECT:
            return True
    return False
