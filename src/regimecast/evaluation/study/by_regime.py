"""Assets' returns, grouped by the regime that was known beforehand."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.evaluation.study.resampling import counts, estimate, moments

TAIL, _FEWEST = 0.05, 5


def by_regime(
    returns: pd.DataFrame, known: pd.DataFrame, regimes: Sequence[str], years: Mapping[str, float], seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each asset's figures, and each pair's correlation. `years` holds each asset's steps a year."""
    weights, rows, pairs = counts(len(returns), seed), [], []
    for regime in regimes:
        is_own = ((known == regime) & returns.notna()).to_numpy()
        own, values, is_own = (x[..., is_own.any(axis=1)] for x in (weights, returns.to_numpy().T, is_own.T))
        for n, asset in enumerate(returns):
            figures = _figures(own[:, is_own[n]], values[n, is_own[n]], years[str(asset)])
            rows.append({"asset": asset, "regime": regime, "steps": int(is_own[n].sum())} | figures)
        for (one, other), x in zip(
            combinations(returns, 2), _correlations(own, values, is_own).T, strict=True
        ):
            pairs.append({"regime": regime, "asset": one, "other": other} | estimate("correlation", x))
    columns = ["regime", "asset", "other", "correlation", "correlation_lower", "correlation_upper"]
    table = pd.DataFrame(rows).set_index(["asset", "regime"]).loc[list(returns)]
    return table, pd.DataFrame(pairs, columns=columns)


def _figures(weights: ndarray, values: ndarray, year: float) -> dict[str, float]:
    names = "return", "volatility", "sharpe", "tail_loss"
    found = np.full((len(names), 2), np.nan)
    if len(values) >= _FEWEST:
        mean, sd = (x[:, 0] for x in moments(weights, values[:, None]))
        order, tail = np.argsort(values), TAIL * weights.sum(axis=1, keepdims=True)
        worst = np.diff(np.minimum(weights[:, order].cumsum(axis=1), tail), prepend=0)
        with np.errstate(all="ignore"):
            found = np.array(
                [mean * year, sd * year**0.5, mean / sd * year**0.5, -worst @ values[order] / tail[:, 0]]
            )
    return {
        key: x for name, each in zip(names, found, strict=True) for key, x in estimate(name, each).items()
    }


def _correlations(weights: ndarray, values: ndarray, is_own: ndarray) -> ndarray:
    """(resample, pair), each over the steps that both have."""
    one, other = np.triu_indices(len(values), 1)
    both, filled = is_own[one] & is_own[other], np.nan_to_num(values)
    x, y, exact = filled[one] * both, filled[other] * both, weights.astype(float)
    sizes, sum_x, sum_y, xx, yy, xy = (exact @ each.T for each in (both, x, y, x * x, y * y, x * y))
    with np.errstate(all="ignore"):
        found = (sizes * xy - sum_x * sum_y) / np.sqrt((sizes * xx - sum_x**2) * (sizes * yy - sum_y**2))
    return np.where(sizes[0] >= _FEWEST, found, np.nan)
