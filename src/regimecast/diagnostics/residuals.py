"""One-step pseudo-residuals, and whether they look like noise."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy import ndarray
from scipy.special import chdtrc, ndtri

from regimecast import markov
from regimecast.model import Hmm, Params, predicted, spaced, stack, take
from regimecast.runtime import parallel

_RESIDUAL_DRAWS, _LAGS, _QQ_POINTS = 100, 20, 400
_SURE_SDS = 3.1  # a one-sided p-value of 0.001
_NOTABLE_DESIGN_EFFECT = 1.2
_FURTHEST = 1e-15  # a residual beyond about 7.9 sds is shown as that


@dataclass(frozen=True, eq=False)
class ResidualChecks:
    series: int  # which of a joint model's these are of
    residuals: (
        ndarray  # independent and standard normal if the model is right; NaN where nothing was observed
    )
    autocorrelation: ndarray  # of the residuals, from lag 1
    noise_band: float  # 95% of the autocorrelations of pure noise are smaller
    ljung_box_p: float
    qq: pd.DataFrame  # expected and observed quantiles of the residuals, with the tails in full

    @property
    def autocorrelated(self) -> bool:
        """Both significant and large enough to matter: a long series makes any trace significant."""
        return bool(self.ljung_box_p < 0.001 and np.abs(self.autocorrelation).max() > 0.1)


def residual_checks(hmm: Hmm, draws: Params) -> ResidualChecks:
    """Of the series whose residuals are the most dependent."""
    every = [_checks(x, n) for n, x in enumerate(pseudo_residuals(hmm, draws).T)]
    return max(every, key=lambda checks: (checks.autocorrelated, np.abs(checks.autocorrelation).max()))


def _checks(residuals: ndarray, series: int) -> ResidualChecks:
    seen = residuals[~np.isnan(residuals)]
    size = len(seen)
    lags = np.arange(1, min(_LAGS, size // 4) + 1)
    correlations = autocorrelation(seen, lags)
    ljung_box = size * (size + 2) * np.sum(correlations**2 / (size - lags))
    return ResidualChecks(
        series=series,
        residuals=residuals,
        autocorrelation=correlations,
        noise_band=1.96 / np.sqrt(size),
        ljung_box_p=float(chdtrc(len(lags), ljung_box)),
        qq=_quantile_pairs(seen),
    )


def pseudo_residuals(hmm: Hmm, draws: Params, in_full: bool = False) -> ndarray:
    """Where each observation fell in its one-step forecast, on a standard normal scale: (time, series).

    `in_full` takes a capped step at its real value.
    """
    capped_steps = list(hmm.steps_in_full()) if in_full else []

    def cdf(params: Params, series: int) -> ndarray:
        found = hmm.pits(params, series)
        for step, alone in capped_steps:
            found[step] = alone.pits(params, series)[0]
        return found

    def chance_below(n: int) -> ndarray:
        params = take(draws, n)
        initial, A, log_emission = hmm.inputs(params)
        priors = predicted(initial, A, markov.filtered(initial, A, log_emission))
        return np.transpose(
            [np.einsum("tk,tk->t", priors, cdf(params, n)) for n in range(hmm.observations.values.shape[1])]
        )

    chosen = spaced(draws, _RESIDUAL_DRAWS).tolist()
    chances = np.clip(sum(parallel.each(chance_below, chosen)) / len(chosen), _FURTHEST, 1 - _FURTHEST)
    return np.where(hmm.observations.is_observed, ndtri(chances), np.nan)


def autocorrelation(values: ndarray, lags: ndarray) -> ndarray:
    centred = values - values.mean()
    return np.array([centred[lag:] @ centred[:-lag] for lag in lags]) / max(centred @ centred, 1e-300)


def _quantile_pairs(residuals: ndarray) -> pd.DataFrame:
    size = len(residuals)
    from_ends = np.unique(np.geomspace(1, size / 2, _QQ_POINTS // 2).astype(int)) - 1
    ranks = np.union1d(from_ends, size - 1 - from_ends)
    return pd.DataFrame({"expected": ndtri((ranks + 0.5) / size), "observed": np.sort(residuals)[ranks]})


def needs_bagging(hmm: Hmm, params: Params) -> bool:
    """Whether the residuals at `params` are dependent, which leaves the posterior surer than it should be."""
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
        is_significant = cross_products.sum() > _SURE_SDS * np.sqrt((cross_products**2).sum())
        if is_significant and design_effect > _NOTABLE_DESIGN_EFFECT:
            return True
    return False
