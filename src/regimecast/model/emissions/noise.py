"""Distributions of noise at unit scale. Each function takes the noise's `shapes` in order."""

import math
from abc import ABC, abstractmethod
from types import ModuleType
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy import ndarray
from scipy import special

from regimecast.model.component import Parameter
from regimecast.model.emissions.base import gammaln
from regimecast.model.emissions.em_steps import LOG_NORMAL_AT_ZERO
from regimecast.model.kernels.logs import take_logs
from regimecast.model.params import Params
from regimecast.model.settings.priors import GammaPrior, NormalPrior, Prior


class Shape(NamedTuple):
    """A shape parameter, such as the degrees of freedom, has one value in each regime."""

    default_prior: Prior
    first_guess: float
    lower_bound: float


class Noise(ABC):
    shapes: ClassVar[dict[str, Shape]] = {}

    @abstractmethod
    def log_density(self, xp: ModuleType, z: Any, /, *shapes: Any) -> tuple[Any, Any]:
        """Return two terms to add: one that varies with `z`, and one that does not."""

    @abstractmethod
    def cdf(self, z: Any, /, *shapes: Any) -> ndarray: ...

    @abstractmethod
    def quantile(self, level: Any, /, *shapes: Any) -> ndarray: ...

    @abstractmethod
    def draw(self, rng: np.random.Generator, size: int, /, *shapes: Any) -> ndarray: ...

    def moments(self, xp: ModuleType, /, *shapes: Any) -> tuple[Any, Any]:
        """Return the mean and the variance."""
        return 0.0, 1.0

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {
            name: Parameter(type(shape.default_prior), lower=shape.lower_bound)
            for name, shape in self.shapes.items()
        }

    def default_priors(self) -> dict[str, Prior]:
        return {name: shape.default_prior for name, shape in self.shapes.items()}

    def first_guess(self, regimes: int) -> Params:
        return {name: np.full(regimes, shape.first_guess) for name, shape in self.shapes.items()}


class NormalNoise(Noise):
    def log_density(self, xp: ModuleType, z: Any, *shapes: Any) -> tuple[Any, Any]:
        varying = z**2
        varying *= -0.5
        return varying, LOG_NORMAL_AT_ZERO

    def cdf(self, z: Any, *shapes: Any) -> ndarray:
        return special.ndtr(z)

    def quantile(self, level: Any, *shapes: Any) -> ndarray:
        return special.ndtri(level)

    def draw(self, rng: np.random.Generator, size: int, *shapes: Any) -> ndarray:
        return rng.standard_normal(size)


class StudentTNoise(Noise):
    """Student's t has `nu` degrees of freedom. Below two, its variance would be infinite."""

    shapes: ClassVar = {"nu": Shape(GammaPrior(shape=2.0, rate=0.1), first_guess=8.0, lower_bound=2.0)}

    def log_density(self, xp: ModuleType, z: Any, *shapes: Any) -> tuple[Any, Any]:
        nu = shapes[0]
        constant = gammaln(xp, (nu + 1) / 2) - gammaln(xp, nu / 2) - 0.5 * xp.log(math.pi * nu)
        varying = z**2 * (1 / nu)
        varying += 1
        varying = log_from_one(xp, varying)
        varying *= -0.5 * (nu + 1)
        return varying, constant

    def moments(self, xp: ModuleType, *shapes: Any) -> tuple[Any, Any]:
        nu = shapes[0]
        return 0.0, nu / (nu - 2)

    def cdf(self, z: Any, *shapes: Any) -> ndarray:
        return special.stdtr(shapes[0], z)

    def quantile(self, level: Any, *shapes: Any) -> ndarray:
        return special.stdtrit(shapes[0], level)

    def draw(self, rng: np.random.Generator, size: int, *shapes: Any) -> ndarray:
        return rng.standard_t(shapes[0], size)


class SkewedTNoise(StudentTNoise):
    """Fernández and Steel's skewed t stretches the right half, and shrinks the left, by exp(skew)."""

    shapes: ClassVar = StudentTNoise.shapes | {
        "skew": Shape(NormalPrior(mean=0.0, sd=0.5), first_guess=0.0, lower_bound=-np.inf)
    }

    def log_density(self, xp: ModuleType, z: Any, *shapes: Any) -> tuple[Any, Any]:
        nu, skew = shapes
        unskewed = z * xp.cosh(skew) - abs(z) * xp.sinh(skew)
        varying, constant = super().log_density(xp, unskewed, nu)
        return varying, constant - xp.log(xp.cosh(skew))

    def moments(self, xp: ModuleType, *shapes: Any) -> tuple[Any, Any]:
        nu, skew = shapes
        mean_absolute_t = 2 * nu / (nu - 1) * xp.exp(super().log_density(xp, 0.0, nu)[1])
        mean = 2 * mean_absolute_t * xp.sinh(skew)
        return mean, nu / (nu - 2) * (2 * xp.cosh(2 * skew) - 1) - mean**2

    def cdf(self, z: Any, *shapes: Any) -> ndarray:
        nu, skew = shapes
        left_mass = special.expit(-2 * skew)
        tail = super().cdf(-np.abs(z * np.exp(-skew * np.sign(z))), nu)
        return np.where(z < 0, 2 * left_mass * tail, 1 - 2 * (1 - left_mass) * tail)

    def quantile(self, level: Any, *shapes: Any) -> ndarray:
        nu, skew = shapes
        left_mass = special.expit(-2 * skew)
        side = np.where(level < left_mass, -1, 1)
        tail = np.where(side < 0, level / left_mass, (1 - level) / (1 - left_mass)) / 2
        return -side * super().quantile(tail, nu) * np.exp(side * skew)

    def draw(self, rng: np.random.Generator, size: int, *shapes: Any) -> ndarray:
        nu, skew = shapes
        side = np.where(rng.random(size) < special.expit(-2 * skew), -1, 1)
        return side * np.abs(super().draw(rng, size, nu)) * np.exp(side * skew)


def log_from_one(xp: ModuleType, x: Any) -> Any:
    """Take the log of numbers no less than one, in vector lanes. `x` may be overwritten."""
    if xp is not np:
        from regimecast.model.kernels import ops

        return ops.quick_log(x)
    logs = np.require(x, float, ["C", "W"])
    take_logs(logs.reshape(-1))
    return logs
