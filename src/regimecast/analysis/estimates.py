"""Summaries of draws, and the names of single parameters."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from regimecast.models.params import DIMS, Params

INTERVAL = 0.9  # every interval and band is equal-tailed, and holds this much
TAILS = ((1 - INTERVAL) / 2, (1 + INTERVAL) / 2)


def describe(draws: ndarray) -> dict[str, ndarray]:
    """Mean, sd and interval along the first axis."""
    lower, upper = np.quantile(draws, TAILS, axis=0)
    return {"mean": draws.mean(axis=0), "sd": draws.std(axis=0, ddof=1), "lower": lower, "upper": upper}


def scalars(params: Params, names: Sequence[str]) -> dict[str, ndarray]:
    """Each number of one point, or of many draws, under a label such as "A[low, high]"."""
    labelled = {}
    for name in sorted(params.keys() - {"initial"}, key=list(DIMS).index):
        values = params[name]
        for position in np.ndindex(values.shape[values.ndim - len(DIMS[name]) :]):
            labelled[f"{name}[{', '.join(names[k] for k in position)}]"] = values[..., *position]
    return labelled
