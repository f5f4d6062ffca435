"""The mean, the scale, the noise and the transitions, joined into the inputs of the recursions.

Written once, for NumPy and PyTensor alike (`xp`). Time is the last axis, and parameters may have
leading axes for draws. `data` holds `y` and the (term, time) matrix of each part that has terms.
"""

from types import ModuleType
from typing import Any

import numpy as np
from numpy import ndarray

from regimecast.model.emissions.location_scale import NOISES
from regimecast.model.spec import Spec

type Arrays = dict[str, Any]


def location_and_log_scale(xp: ModuleType, params: Arrays, data: Arrays) -> tuple[Any, Any]:
    location, log_scale = params["mu"][..., None], xp.log(params["sigma"][..., None])
    if "mean" in data:
        location = location + params["beta"] @ data["mean"]
    if "scale" in data:
        log_scale = log_scale + params["gamma"] @ data["scale"]
    return location, log_scale


def noise_parameters(spec: Spec, params: Arrays) -> Arrays:
    return {name: params[name][..., None] for name in NOISES[spec.noise].parameters}


def log_density(xp: ModuleType, spec: Spec, params: Arrays, data: Arrays) -> Any:
    """Each observation's log-density in each regime, as (regime, time)."""
    if spec.is_categorical:
        return xp.log(params["B"])[..., data["y"]]
    location, log_scale = location_and_log_scale(xp, params, data)
    z = data["y"] - location
    z *= xp.exp(-log_scale)  # in place where that is possible: fresh arrays would double NumPy's time
    varying, constant = NOISES[spec.noise].log_density(xp, z, **noise_parameters(spec, params))
    varying += constant - log_scale
    return varying


def cdf(spec: Spec, params: Arrays, data: Arrays) -> ndarray:
    """The chance of a value below each observation, as (regime, time)."""
    if spec.is_categorical:
        # A random point within each symbol's own share makes these uniform, as for a continuous value.
        within = np.random.default_rng(0).random(len(data["y"]))
        return params["B"].cumsum(axis=-1)[..., data["y"]] - within * params["B"][..., data["y"]]
    location, log_scale = location_and_log_scale(np, params, data)
    return NOISES[spec.noise].cdf(
        (data["y"] - location) * np.exp(-log_scale), **noise_parameters(spec, params)
    )


def transitions(xp: ModuleType, params: Arrays, data: Arrays) -> Any:
    """`A` itself, or (time, from, to) where terms tilt the odds of each switch against staying."""
    if "transitions" not in data:
        return params["A"]
    switches = 1 - np.eye(params["A"].shape[-1] if xp is np else params["A"].type.shape[-1])
    slopes = params["delta"] * switches[:, :, None]
    tilt = (slopes[..., None] * data["transitions"][..., None, None, :, :]).sum(axis=-2)
    odds = params["A"][..., None] * xp.exp(tilt)
    return xp.moveaxis(odds / odds.sum(axis=-2, keepdims=True), -1, -3)
