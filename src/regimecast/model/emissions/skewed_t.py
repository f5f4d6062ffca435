"""Fernández and Steel's skewed t: the right half is stretched, and the left half shrunk, by exp(skew)."""

from types import ModuleType
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from regimecast.model.emissions.student_t import StudentT
from regimecast.model.priors import NormalPrior


class SkewedT(StudentT):
    shapes: ClassVar = StudentT.shapes | {"skew": (NormalPrior(mean=0.0, sd=0.5), 0.0, -np.inf)}

    def noise_log_density(self, xp: ModuleType, z: Any, *shapes: Any) -> tuple[Any, Any]:
        nu, skew = shapes
        varying, constant = super().noise_log_density(xp, z * xp.cosh(skew) - abs(z) * xp.sinh(skew), nu)
        return varying, constant - xp.log(xp.cosh(skew))

    def noise_moments(self, xp: ModuleType, *shapes: Any) -> tuple[Any, Any]:
        nu, skew = shapes
        mean_size = 2 * nu / (nu - 1) * xp.exp(super().noise_log_density(xp, 0.0, nu)[1])
        mean = 2 * mean_size * xp.sinh(skew)
        return mean, nu / (nu - 2) * (2 * xp.cosh(2 * skew) - 1) - mean**2

    def noise_cdf(self, z: Any, *shapes: Any) -> np.ndarray:
        nu, skew = shapes
        left, tail = expit(-2 * skew), super().noise_cdf(-np.abs(z * np.exp(-skew * np.sign(z))), nu)
        return np.where(z < 0, 2 * left * tail, 1 - 2 * (1 - left) * tail)

    def noise_quantile(self, chance: Any, *shapes: Any) -> np.ndarray:
        nu, skew = shapes
        left = expit(-2 * skew)
        side = np.where(chance < left, -1, 1)
        tail = np.where(side < 0, chance / left, (1 - chance) / (1 - left)) / 2
        return -side * super().noise_quantile(tail, nu) * np.exp(side * skew)

    def noise_draw(self, rng: np.random.Generator, size: int, *shapes: Any) -> np.ndarray:
        nu, skew = shapes
        side = np.where(rng.random(size) < expit(-2 * skew), -1, 1)
        return side * np.abs(super().noise_draw(rng, size, nu)) * np.exp(side * skew)
