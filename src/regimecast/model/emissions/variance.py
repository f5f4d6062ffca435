"""From a spec's parameters to the variance recursions of `garch`.

`sigma` is the sd that the variance would sink to with no shocks. A row of `garch` shares out the rest: the
weight of the last shock, or of a rise and of a fall; the `memory` of the last variance; and the `decay`.
"""

from types import ModuleType
from typing import Any

import numpy as np
from numpy import ndarray

from regimecast.model.component import Arrays
from regimecast.model.emissions import garch
from regimecast.model.params import Params

SHARES = {"garch": ("shock", "memory", "decay"), "gjr": ("rise", "fall", "memory", "decay")}
CONCENTRATIONS = {"garch": (2.5, 20.0, 1.5), "gjr": (1.2, 2.0, 20.0, 1.5)}
# From the shares to (omega / sigma**2, rise, fall, memory). A shock is a rise only half of the time.
_TO_WEIGHTS = {
    3: np.array([[1, 1, 1, 0], [0, 0, 0, 1], [1, 0, 0, 0.0]]),
    4: np.array([[1, 2, 0, 0], [1, 0, 2, 0], [0, 0, 0, 1], [1, 0, 0, 0.0]]),
}
_IS_OMEGA, _PERSISTENCE = np.array([1.0, 0, 0, 0]), np.array([0, 0.5, 0.5, 1])
_BACKCAST_STEPS, _BACKCAST_DECAY = 75, 0.94


def backcast(residuals: ndarray) -> float:
    """The variance before the first step, as `arch` takes it."""
    early = residuals[:_BACKCAST_STEPS] - residuals.mean()
    return float(np.average(early**2, weights=_BACKCAST_DECAY ** np.arange(len(early))))


def weights_of(xp: ModuleType, params: Arrays) -> Any:
    shares = params["garch"]
    size = (shares.shape if xp is np else shares.type.shape)[-1]
    weights = (shares[..., None] * _TO_WEIGHTS[size]).sum(axis=-2)
    return weights * (params["sigma"][..., None] ** 2 * _IS_OMEGA + (1 - _IS_OMEGA))


def _first(weights: Any, data: Arrays) -> Any:
    return (weights * (_IS_OMEGA + _PERSISTENCE * data["backcast"][0])).sum(axis=-1)


def along(xp: ModuleType, params: Arrays, data: Arrays, errors: Any, regimes: int) -> Any:
    """The variance at each step of `errors`, on from the parameters' own `variance` if they carry one."""
    weights = weights_of(xp, params)
    if xp is not np:
        from regimecast.model.graph.kernels import variances

        errors, weights = (x * np.ones((regimes, 1)) for x in (errors, weights))  # what is shared has one row
        return variances(errors, data["is_shock"], weights, _first(weights, data))
    first = params["variance"] if "variance" in params else _first(weights, data)
    flat = errors.reshape(first.size, -1), data["is_shock"], weights.reshape(-1, 4), first.ravel()
    return garch.variances(*map(_laid_out, flat)).reshape(errors.shape)


def after(params: Params, earlier: Arrays, data: Arrays) -> ndarray:
    """The variance that follows the `earlier` data, which may be none."""
    weights, size = weights_of(np, params), len(earlier["y"])
    first, slopes = _first(weights, data), [params[name] for name in ("beta", "gamma") if name in params]
    rows = np.concatenate([params["mu"][..., None], *slopes], axis=-1).reshape(first.size, -1)
    terms = (earlier.get(target, np.empty((0, size))) for target in ("mean", "scale"))
    flat = earlier["y"], earlier["is_shock"], *terms, rows, weights.reshape(-1, 4), first.ravel()
    return garch.following(*map(_laid_out, flat)).reshape(first.shape)


def stepped(params: Params, errors: ndarray) -> ndarray:
    flat = errors.ravel(), params["weights"].reshape(-1, 4), params["variance"].ravel()
    return garch.stepped(*map(_laid_out, flat)).reshape(errors.shape)


def _laid_out(array: ndarray) -> ndarray:
    return np.require(array, None, ["C", "W"])
