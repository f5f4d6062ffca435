"""The forecasts to beat: a random walk, HAR, and HAR with GJR-GARCH and skewed t from `arch`.

Each is regressed on the weekdays and covariates that our own forecast has, given as `x`: (time, term).
"""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtr, ndtri

from regimecast.evaluation.backtest.scores import HORIZONS, MEASURES, PATHS, Targets
from regimecast.model.ahead import terms_ahead
from regimecast.progress import Progress
from regimecast.runtime.parallel import Shared

RANDOM_WALK, HAR, GARCH = "random walk", "HAR", "HAR with GJR-GARCH"
_WINDOWS = (1, 5, 10, 22, 66)
_ORIGINS_AT_ONCE = 64
_without_warnings = Shared(lambda: warnings.catch_warnings(action="ignore"))


class _Normal:
    """As `scipy.stats.norm`, which would add half a second to every command that writes a report."""

    cdf, ppf = ndtr, ndtri

    @staticmethod
    def logpdf(z: Any) -> Any:
        return -0.5 * (z**2 + np.log(2 * np.pi))


@dataclass(frozen=True, eq=False)
class Autoregression:
    """All three are this: a linear mean, and a GJR-GARCH variance that may be constant."""

    intercept: float
    weights: ndarray  # on the latest values, oldest first
    slopes: ndarray  # on the exogenous terms
    variance: tuple[float, float, float, float]  # omega, alpha, gamma, beta
    noise: Any = _Normal  # with unit variance: logpdf, cdf and ppf
    converged: bool = True

    def log_density(self, mean: ndarray, sd: ndarray, values: ndarray) -> ndarray:
        return self.noise.logpdf((values - mean) / sd) - np.log(sd)

    def next_variance(self, variance: Any, error: Any) -> Any:
        omega, alpha, gamma, beta = self.variance
        return omega + (alpha + gamma * (error < 0)) * error**2 + beta * variance


@dataclass(frozen=True)
class _SkewedT:
    family: Any
    shape: ndarray

    def logpdf(self, z: ndarray) -> ndarray:
        finite = np.nan_to_num(z).ravel()
        return (
            self.family.loglikelihood(self.shape, finite, np.ones(z.size), individual=True).reshape(z.shape)
            + 0 * z
        )

    def cdf(self, z: ndarray) -> ndarray:
        return self.family.cdf(z, self.shape)

    def ppf(self, chances: ndarray) -> ndarray:
        return self.family.ppf(chances.ravel(), self.shape).reshape(chances.shape)


def _random_walk(values: ndarray, x: ndarray, is_level: bool) -> Autoregression:
    steps = np.diff(values) if is_level else values
    centres = x[-len(steps) :].mean(axis=0)  # centred terms add no drift
    slopes = np.linalg.lstsq(centred := x[-len(steps) :] - centres, steps)[0]
    variance = np.mean((steps - centred @ slopes) ** 2)
    return Autoregression(-centres @ slopes, np.array([float(is_level)]), slopes, (variance, 0, 0, 0))


def _windows(values: ndarray) -> list[int]:
    return [n for n in _WINDOWS if n == 1 or 8 * n <= len(values)]


def _averaging(windows: list[int]) -> ndarray:
    """(window, lag), oldest lag first: the weights that give each window's mean."""
    return np.array([(np.arange(windows[-1], 0, -1) <= n) / n for n in windows])


def _har(values: ndarray, x: ndarray) -> Autoregression:
    windows = _windows(values)
    past, y = sliding_window_view(values[:-1], windows[-1]), values[windows[-1] :]
    design = np.c_[np.ones(len(y)), past @ _averaging(windows).T, x[windows[-1] :]]
    fitted = np.linalg.lstsq(design, y)[0]
    means, slopes = np.split(fitted[1:], [len(windows)])
    return Autoregression(
        fitted[0], means @ _averaging(windows), slopes, (np.var(y - design @ fitted), 0, 0, 0)
    )


def _garch(values: ndarray, x: ndarray) -> Autoregression:
    from arch import arch_model  # slow to import

    # Its optimiser diverges unless the series is centred and its moves are of order one.
    windows, centre, plain = _windows(values), values.mean(), _har(values, x)
    for size in (5, 1, 10):
        unit = np.sqrt(plain.variance[0]) / size
        model = arch_model(
            (values - centre) / unit,
            x if x.size else None,
            "harx",
            lags=windows,
            o=1,
            dist="skewt",
            rescale=False,
        )
        with _without_warnings():
            result = model.fit(disp="off", show_warning=False, options={"maxiter": 500})
        # The plain regression is a special case, so a true optimum is no worse.
        floor = result.nobs * _Normal.logpdf(1.0) - result.nobs * np.log(size)
        if converged := bool(result.convergence_flag == 0 and result.loglikelihood >= floor - 1):
            break
    fitted = np.asarray(result.params)
    means, slopes = np.split(fitted[1:-6], [len(windows)])
    weights, (omega, alpha, gamma, beta) = means @ _averaging(windows), fitted[-6:-2]
    intercept = fitted[0] * unit + centre * (1 - weights.sum())
    noise = _SkewedT(model.distribution, fitted[-2:])
    variance = omega * unit**2, alpha, gamma, beta
    return Autoregression(intercept, weights, slopes * unit, variance, noise, converged)


def walk(
    values: ndarray,
    terms: Mapping[str, ndarray],
    targets: Targets,
    first: int,
    every: int,
    window: int | None,
    seed: int,
    progress: Progress,
) -> tuple[dict[str, ndarray], list[bool]]:
    """Each baseline's scores as (step, horizon, measure), and whether each GARCH refit converged."""
    fits: dict[str, Callable[[ndarray, ndarray], Autoregression]] = {
        RANDOM_WALK: partial(_random_walk, is_level=targets.is_level),
        HAR: _har,
        GARCH: _garch,
    }
    scores = {name: np.full((len(values), len(HORIZONS), len(MEASURES)), np.nan) for name in fits}
    ahead, converged = np.zeros((len(values), HORIZONS[-1], len(terms))), []
    for n, column in enumerate(terms_ahead(terms, np.arange(len(values)), HORIZONS[-1]).values()):
        ahead[..., n] = (column - column[:first, 0].mean()) / column[:first, 0].std()
    for start in range(first, len(values), every):
        progress("Scoring the baselines", start - first, len(values) - first)
        stop, uniforms = min(start + every, len(values)), _stratified(np.random.default_rng([seed, start]))
        seen = slice(max(0, start - (window or start)), start)
        for name, fit in fits.items():
            model = fit(values[seen], ahead[seen, 0])
            intercepts = model.intercept + ahead[:stop] @ model.slopes
            scores[name][start:stop] = _score(
                model, values[:stop], intercepts, start, targets, model.noise.ppf(uniforms)
            )
        converged.append(model.converged)
    return scores, converged


def _stratified(rng: np.random.Generator) -> ndarray:
    """(path, step). A year of forecasts shares these, so each step's are spread evenly to leave no bias."""
    even = np.tile((np.arange(PATHS)[:, None] + 0.5) / PATHS, HORIZONS[-1])
    return rng.permuted(even, axis=0)


def _score(
    model: Autoregression, values: ndarray, intercepts: ndarray, start: int, targets: Targets, shocks: ndarray
) -> ndarray:
    memory = len(model.weights)
    pasts = sliding_window_view(values[:-1], memory)
    errors = values[memory:] - intercepts[memory:, 0] - pasts @ model.weights
    variances = np.array(
        list(accumulate(errors[:-1], model.next_variance, initial=errors[: start - memory].var()))
    )
    if not any(model.variance[1:]):
        variances[:] = model.variance[0]

    scores = []
    for steps in np.array_split(np.arange(start, len(values)), -((start - len(values)) // _ORIGINS_AT_ONCE)):
        paths, means, sds = _simulate(
            model, pasts[steps - memory], intercepts[steps], variances[steps - memory], shocks
        )
        scores.append(targets.score(steps, paths, partial(model.log_density, means, sds)))
        surprises = targets.outcomes[steps, 0] - means[:, 0, 0]
        scores[-1][:, 0, MEASURES.index("pit")] = model.noise.cdf(surprises / sds[:, 0, 0])
    return np.concatenate(scores)


def _simulate(
    model: Autoregression, pasts: ndarray, intercepts: ndarray, variance: ndarray, shocks: ndarray
) -> tuple[ndarray, ...]:
    """Paths as (origin, path, step), and the mean and sd of their last step at each horizon."""
    steps, memory = shocks.shape[1], len(model.weights)
    paths, means, sds = np.empty((3, steps, len(pasts), PATHS))
    variance = variance[:, None]
    for t in range(steps):
        simulated = min(t, memory)
        known = intercepts[:, t] + pasts[:, simulated:] @ model.weights[: memory - simulated]
        means[t] = known[:, None] + np.tensordot(
            model.weights[memory - simulated :], paths[t - simulated : t], 1
        )
        sds[t] = np.sqrt(variance)
        error = sds[t] * shocks[:, t]
        paths[t], variance = means[t] + error, model.next_variance(variance, error)
    return tuple(np.moveaxis(x, 0, -1) for x in (paths, means[HORIZONS - 1], sds[HORIZONS - 1]))
