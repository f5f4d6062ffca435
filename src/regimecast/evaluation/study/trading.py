"""A rule's returns after costs, its yardsticks', and how they compare. What is not invested earns nothing."""

import numpy as np
import pandas as pd

from regimecast.evaluation.study.resampling import counts, estimate, moments

RULE, HINDSIGHT, HELD = "rule", "hindsight", "buy_and_hold"
_DECAY = 0.94  # of the variance that volatility targeting goes by


def traded(positions: pd.DataFrame, returns: pd.DataFrame, cost: float) -> pd.DataFrame:
    """By step: the `return` after costs, the `turnover` at the close before it, and the `exposure`.

    Each step starts at its `positions`, so weights that have drifted are traded back. The first are free.
    """
    gross = (positions * returns).sum(axis="columns")
    drifted = (positions * (1 + returns)).div(1 + gross, axis="index").shift()
    turnover = (positions - drifted).abs().sum(axis="columns")
    return pd.DataFrame(
        {"return": gross - cost * turnover, "turnover": turnover, "exposure": positions.sum(axis="columns")}
    )


def yardsticks(positions: pd.DataFrame, history: pd.DataFrame, delay: int) -> dict[str, pd.DataFrame]:
    """Their positions. `history` holds the returns, from as early as there are any."""
    average, nothing = positions.mean(), 0 * positions
    volatility = (history @ average).pow(2).ewm(alpha=1 - _DECAY, min_periods=10).mean() ** 0.5
    most = max(1.0, positions.abs().sum(axis="columns").max()) / max(average.abs().sum(), 1e-9)
    factor = (volatility.expanding().median() / volatility).clip(upper=most).shift(delay + 1).fillna(1)
    return {
        HELD: nothing + np.eye(len(average))[0],
        "constant": nothing + average,
        "volatility_target": (nothing + average).mul(factor[positions.index], axis="index"),
    }


def performance(results: dict[str, pd.DataFrame], year: float, seed: int) -> pd.DataFrame:
    """Rates are annual. A `lead` is the rule's figure less that row's."""
    returns = np.column_stack([each["return"] for each in results.values()]).clip(min=-1 + 1e-12)
    weights, logs = counts(len(returns), seed), np.log1p(returns)
    (mean, sd), growth = moments(weights, returns), np.expm1(moments(weights, logs)[0] * year)
    sharpe, levels = (
        np.divide(mean, sd, where=sd > 0, out=np.zeros_like(mean)) * year**0.5,
        logs.cumsum(axis=0),
    )
    drawdowns = -np.expm1((levels - np.maximum.accumulate(levels.clip(min=0))).min(axis=0))
    rows = {
        name: {
            "return": growth[0, n],
            "volatility": sd[0, n] * year**0.5,
            "sharpe": sharpe[0, n],
            "drawdown": drawdowns[n],
            "turnover": each["turnover"].mean() * year,
            "exposure": each["exposure"].mean(),
        }
        | estimate("return_lead", growth[:, 0] - growth[:, n])
        | estimate("sharpe_lead", sharpe[:, 0] - sharpe[:, n])
        | {"possible": name != HINDSIGHT}
        for n, (name, each) in enumerate(results.items())
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("strategy")
