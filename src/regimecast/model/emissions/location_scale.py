"""The families of noise, each for unit scale. To add one, write a class here and list it in `NOISES`.

`xp` is NumPy or PyTensor. Parameters arrive shaped to broadcast against `z`.
"""

import math
from types import ModuleType
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import special


class Normal:
    parameters = ()

    def log_density(self, xp: ModuleType, z: Any) -> tuple[Any, Any]:
        """Two parts to add: one that varies with `z`, and one that does not."""
        varying = z**2
        varying *= -0.5
        return varying, -0.5 * math.log(2 * math.pi)

    def cdf(self, z: Any) -> ndarray:
        return special.ndtr(z)

    def quantile(self, chance: Any) -> ndarray:
        return special.ndtri(chance)

    def draw(self, rng: np.random.Generator, size: int) -> ndarray:
        return rng.standard_normal(size)


class StudentT:
    parameters = ("nu",)

    def log_density(self, xp: ModuleType, z: Any, nu: Any) -> tuple[Any, Any]:
        gammaln = special.gammaln if xp is np else xp.gammaln
        constant = gammaln((nu + 1) / 2) - gammaln(nu / 2) - 0.5 * xp.log(math.pi * nu)
        return -0.5 * (nu + 1) * xp.log1p(z**2 * (1 / nu)), constant

    def cdf(self, z: Any, nu: Any) -> ndarray:
        return special.stdtr(nu, z)

    def quantile(self, chance: Any, nu: Any) -> ndarray:
        return special.stdtrit(nu, chance)

    def draw(self, rng: np.random.Generator, size: int, nu: Any) -> ndarray:
        return rng.standard_t(nu, size)


class SkewedT:
    """Fernández and Steel's: a t whose right half is stretched, and left half shrunk, by exp(skew)."""

    parameters = ("nu", "skew")
    _t = StudentT()

    def log_density(self, xp: ModuleType, z: Any, nu: Any, skew: Any) -> tuple[Any, Any]:
        varying, constant = self._t.log_density(xp, z * xp.cosh(skew) - abs(z) * xp.sinh(skew), nu)
        return varying, constant - xp.log(xp.cosh(skew))

    def cdf(self, z: Any, nu: Any, skew: Any) -> ndarray:
        left, tail = special.expit(-2 * skew), self._t.cdf(-np.abs(z * np.exp(-skew * np.sign(z))), nu)
        return np.where(z < 0, 2 * left * tail, 1 - 2 * (1 - left) * tail)

    def quantile(self, chance: Any, nu: Any, skew: Any) -> ndarray:
        left = special.expit(-2 * skew)
        side = np.where(chance < left, -1, 1)
        tail = np.where(side < 0, chance / left, (1 - chance) / (1 - left)) / 2
        return -side * self._t.quantile(tail, nu) * np.exp(side * skew)

    def draw(self, rng: np.random.Generator, size: int, nu: Any, skew: Any) -> ndarray:
        side = np.where(rng.random(size) < special.expit(-2 * skew), -1, 1)
        return side * np.abs(self._t.draw(rng, size, nu)) * np.exp(side * skew)


NOISES: dict[str, Any] = {"normal": Normal(), "student-t": StudentT(), "skewed-t": SkewedT()}
