"""Student's t noise, with `nu` degrees of freedom. Below two its variance would be infinite."""

import math
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
from scipy import special

from regimecast.markov.arithmetic import quick_log
from regimecast.markov.compiling import kernel
from regimecast.model.emissions.base import gammaln
from regimecast.model.emissions.location_scale import LocationScale
from regimecast.model.priors import GammaPrior


class StudentT(LocationScale):
    shapes: ClassVar = {"nu": (GammaPrior(shape=2.0, rate=0.1), 8.0, 2.0)}

    def noise_log_density(self, xp: ModuleType, z: Any, *shapes: Any) -> tuple[Any, Any]:
        nu = shapes[0]
        constant = gammaln(xp, (nu + 1) / 2) - gammaln(xp, nu / 2) - 0.5 * xp.log(math.pi * nu)
        varying = z**2 * (1 / nu)
        varying += 1
        varying = log_from_one(xp, varying)
        varying *= -0.5 * (nu + 1)
        return varying, constant

    def noise_moments(self, xp: ModuleType, *shapes: Any) -> tuple[Any, Any]:
        return 0.0, shapes[0] / (shapes[0] - 2)

    def noise_cdf(self, z: Any, *shapes: Any) -> np.ndarray:
        return special.stdtr(shapes[0], z)

    def noise_quantile(self, chance: Any, *shapes: Any) -> np.ndarray:
        return special.stdtrit(shapes[0], chance)

    def noise_draw(self, rng: np.random.Generator, size: int, *shapes: Any) -> np.ndarray:
        return rng.standard_t(shapes[0], size)


def log_from_one(xp: ModuleType, x: Any) -> Any:
    """The log of numbers no less than one, which may be overwritten. It runs in vector lanes."""
    if xp is not np:
        from regimecast.model.graph import kernels

        return kernels.quick_log(x)
    logs = np.require(x, float, ["C", "W"])
    _take_logs(logs.reshape(-1))
    return logs


@kernel
def _take_logs(x: np.ndarray) -> None:
    for n in range(len(x)):
        x[n] = quick_log(x[n])
