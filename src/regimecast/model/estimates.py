"""Summaries of draws, and the names of single parameters."""

import numpy as np
from numpy import ndarray

from regimecast.model.params import DIMS, Params
from regimecast.model.spec import Spec

INTERVAL = 0.9  # every interval and band is equal-tailed, and holds this much
TAILS = ((1 - INTERVAL) / 2, (1 + INTERVAL) / 2)


def describe(draws: ndarray) -> dict[str, ndarray]:
    """Mean, sd and interval along the first axis."""
    lower, upper = np.quantile(draws, TAILS, axis=0)
    return {"mean": draws.mean(axis=0), "sd": draws.std(axis=0, ddof=1), "lower": lower, "upper": upper}


def scalars(params: Params, spec: Spec) -> dict[str, ndarray]:
    """Each number of one point, or of many draws, under a label such as "A[low, high]"."""
    labelled, coords = {}, spec.coords
    for name in spec.parameters:
        for position in np.ndindex(spec.shape_of(name)):
            if name == "delta" and position[0] == position[1]:
                continue
            labels = [coords[dim][n] for dim, n in zip(DIMS[name], position, strict=True)]
            labels[0] = "shared" if name in spec.shared else labels[0]
            labelled[f"{name}[{', '.join(labels)}]"] = params[name][..., *position]
    return labelled
