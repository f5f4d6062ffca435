"""The usual way to write an HMM in PyMC: the forward algorithm as a `scan`, differentiated automatically."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy import ndarray
from pymc.pytensorf import rewrite_pregrad


def logp_and_gradient(model: pm.Model, y: ndarray, point: list[ndarray]) -> Callable[[], Any]:
    """`model`'s priors and coordinates, with this likelihood in place of its own."""
    A, mu, sigma = model.replace_rvs_by_values([model["A"], model["mu"], model["sigma"]])
    count = len(model.coords["regime"])
    initial = pt.linalg.solve((np.eye(count) - A + 1).T, np.ones(count))
    densities = pt.exp(pm.logp(pm.Normal.dist(mu, sigma), y[:, None]))

    # Rescaling is quicker than working in logarithms.
    def step(density: Any, predicted: Any, A: Any) -> tuple[Any, Any]:
        joint = predicted * density
        return (joint[:, None] * A).sum(axis=0) / joint.sum(), joint.sum()

    _, evidence = pytensor.scan(step, [densities], [initial, None], [A], return_updates=False)
    logp = rewrite_pregrad(model.varlogp + pt.log(evidence).sum())
    outputs = [logp, *pt.grad(logp, model.value_vars)]
    return partial(pytensor.function(model.value_vars, outputs, trust_input=True), *point)
