"""Whether the model fits: one-step pseudo-residuals, and series replicated from the posterior."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy import ndarray
from scipy.special import chdtrc, ndtri

from regimecast import markov
from regimecast.model import simulation as paths
from regimecast.model.estimates import describe
from regimecast.model.hmm import Hmm, predicted
from regimecast.model.params import Params, spaced, take
from regimecast.progress import Progress, silent
from regimecast.runtime import parallel

_RESIDUAL_DRAWS, _REPLICATES, _LAGS, _QQ_POINTS = 100, 200, 20, 400
_LONGEST_DYNAMIC_REPLICA = 5000  # such models are simulated a step at a time
_FURTHEST = 1e-15  # a residual beyond about 7.9 sds is shown as that


@dataclass(frozen=True, eq=False)
class ResidualChecks:
    residuals: ndarray  # independent and standard normal if the model is right
    autocorrelation: ndarray  # of the residuals, from lag 1
    noise_band: float  # 95% of the autocorrelations of pure noise are smaller
    ljung_box_p: float
    qq: pd.DataFrame  # expected and observed quantiles of the residuals, with the tails in full

    @property
    def autocorrelated(self) -> bool:
        """Both significant and large enough to matter: a long series makes any trace significant."""
        return bool(self.ljung_box_p < 0.001 and np.abs(self.autocorrelation).max() > 0.1)


@dataclass(frozen=True, eq=False)
class Checks(ResidualChecks):
    predictive: pd.DataFrame  # by statistic: observed; the replicates' mean, sd, lower, upper; p_value

    @property
    def missed(self) -> list[str]:
        """The statistics of the data that no replicate, or next to none, came near."""
        return self.predictive.index[self.predictive["p_value"] < 0.02].tolist()


def check(hmm: Hmm, draws: Params, seed: int, progress: Progress = silent) -> Checks:
    return Checks(**vars(residual_checks(hmm, draws)), predictive=_predictive(hmm, draws, seed, progress))


def residual_checks(hmm: Hmm, draws: Params) -> ResidualChecks:
    residuals = pseudo_residuals(hmm, draws)
    size = len(residuals)
    lags = np.arange(1, min(_LAGS, size // 4) + 1)
    correlations = autocorrelation(residuals, lags)
    ljung_box = size * (size + 2) * np.sum(correlations**2 / (size - lags))
    return ResidualChecks(
        residuals=residuals,
        autocorrelation=correlations,
        noise_band=1.96 / np.sqrt(size),
        ljung_box_p=float(chdtrc(len(lags), ljung_box)),
        qq=_quantile_pairs(residuals),
    )


def pseudo_residuals(hmm: Hmm, draws: Params) -> ndarray:
    """Where each observation fell in its one-step forecast, on a standard normal scale."""

    def chance_below(n: int) -> ndarray:
        params = take(draws, n)
        initial, A, log_emission = hmm.inputs(params)
        priors = predicted(initial, A, markov.filtered(initial, A, log_emission))
        return np.einsum("tk,tk->t", priors, hmm.cdf(params))

    chosen = spaced(draws, _RESIDUAL_DRAWS).tolist()
    return ndtri(np.clip(sum(parallel.each(chance_below, chosen)) / len(chosen), _FURTHEST, 1 - _FURTHEST))


def autocorrelation(values: ndarray, lags: ndarray) -> ndarray:
    centred = values - values.mean()
    return np.array([centred[lag:] @ centred[:-lag] for lag in lags]) / max(centred @ centred, 1e-300)


def _quantile_pairs(residuals: ndarray) -> pd.DataFrame:
    size = len(residuals)
    from_ends = np.unique(np.geomspace(1, size / 2, _QQ_POINTS // 2).astype(int)) - 1
    ranks = np.union1d(from_ends, size - 1 - from_ends)
    return pd.DataFrame({"expected": ndtri((ranks + 0.5) / size), "observed": np.sort(residuals)[ranks]})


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


def _predictive(hmm: Hmm, draws: Params, seed: int, progress: Progress) -> pd.DataFrame:
    chosen = spaced(draws, _REPLICATES)

    def replicate(n: int) -> dict[str, float]:
        return _statistics(paths.replicate(hmm, take(draws, n), np.random.default_rng([seed, n])))

    if hmm.spec.parts:
        progress("Checking the model", 0, None)
        hmm, some, rng = hmm[-_LONGEST_DYNAMIC_REPLICA:], take(draws, chosen), np.random.default_rng(seed)
        regimes, past = paths.choose(some["initial"], rng), hmm.past[..., 0]
        # A draw with an explosive root can overflow. Its replica is then left out.
        with np.errstate(all="ignore"):
            replicas = paths.continue_paths(
                hmm.spec, some, regimes, past, hmm.outside, len(hmm), rng, hmm.data.get("scale")
            ).values
            replicates = pd.DataFrame(map(_statistics, replicas)).replace([np.inf, -np.inf], np.nan).dropna()
        replicates = replicates if len(replicates) > 1 else replicates.reindex([0, 1])
    else:
        replicates = pd.DataFrame(parallel.each(replicate, chosen.tolist(), progress, "Checking the model"))
    observed = pd.Series(_statistics(hmm.values))
    nearer_tail = np.minimum((replicates >= observed).mean(), (replicates <= observed).mean())
    columns = {
        "observed": observed,
        **describe(replicates.to_numpy()),
        "p_value": np.minimum(2 * nearer_tail, 1),
    }
    return pd.DataFrame(columns).rename_axis("statistic")
