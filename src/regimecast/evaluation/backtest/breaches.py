"""How often value at risk was exceeded, and whether that is as often, and as randomly, as it should be."""

from collections.abc import Mapping
from itertools import product

import numpy as np
import pandas as pd
from numpy import ndarray
from scipy.special import chdtrc, xlogy

from regimecast.evaluation.backtest.record import FORECASTER
from regimecast.forecast import risk
from regimecast.inference.question import CONFIDENCES
from regimecast.model import Observations


def risk_columns(figures: ndarray, data: Observations) -> dict[str, ndarray]:
    """The `change` on each step, and what was said of it on the eve."""
    changes = data.in_full.values[:, 0] * data.scales[:, 0]
    columns = {"change": risk.move_size(changes, 1, data.transform.takes_log)}
    for s, c, m in np.ndindex(figures.shape[1:]):
        columns[risk.column(risk.MEASURES[m], CONFIDENCES[c], risk.SIDES[s])] = figures[:, s, c, m]
    return columns


def breach_table(columns: Mapping[str, ndarray], pits: Mapping[str, ndarray]) -> pd.DataFrame:
    """Ours are counted from its `columns`, and other models' from where each value fell in their forecast."""
    rows, is_scored = [], ~np.isnan(columns["change"] + pits[FORECASTER])
    for (sign, side), level, (model, pit) in product(
        zip((-1, 1), risk.SIDES, strict=True), CONFIDENCES, pits.items()
    ):
        breached = pit > level if sign > 0 else pit < 1 - level
        if model == FORECASTER:
            breached = sign * columns["change"] > columns[risk.column("var", level, side)]
        rows.append(
            {"side": side, "confidence": level, "model": model} | coverage(breached[is_scored], 1 - level)
        )
    return pd.DataFrame(rows)


def coverage(breached: ndarray, chance: float) -> dict[str, float]:
    """Kupiec's test is of the rate. Christoffersen's is of the rate and independence together."""

    def best_log_likelihood(counts: ndarray) -> float:
        return float(xlogy(counts, counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)).sum())

    counts = np.bincount(breached, minlength=2)
    pairs = np.bincount(2 * breached[:-1] + breached[1:], minlength=4).reshape(2, 2)
    rate = max(2 * (best_log_likelihood(counts) - float(counts @ np.log([1 - chance, chance]))), 0)
    clustering = max(2 * (best_log_likelihood(pairs) - best_log_likelihood(pairs.sum(axis=0))), 0)
    return {
        "days": len(breached),
        "breaches": int(counts[1]),
        "expected": chance * len(breached),
        "kupiec_p": chdtrc(1, rate),
        "independence_p": chdtrc(1, clustering),
        "christoffersen_p": chdtrc(2, rate + clustering),
    }
