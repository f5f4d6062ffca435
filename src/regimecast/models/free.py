"""Maps from free coordinates to parameters, for PyMC.

They differ from PyMC's own in two ways. A step of one is small and has no units, so the jitter that
samplers add to their starting points cannot throw a chain into a poor mode. And they use few kinds
of operation, each of which Numba has to compile.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.transforms import Transform

_STEP = 0.05


@dataclass(frozen=True)
class Real(Transform):
    """For a normal prior: steps are measured in its sd. `ascending` is the length of an ordered vector."""

    ascending: int | None = None
    name, ndim_supp = "free", 1

    def forward(self, value: Any, *inputs: Any) -> Any:
        value = value / self._unit(inputs)
        if self.ascending:
            gaps, first = _gaps(value), self._first()
            value = pt.where(first, gaps, pt.log(pt.where(first, 1.0, gaps)))
        return value / _STEP

    def backward(self, value: Any, *inputs: Any) -> Any:
        value = value * _STEP
        if self.ascending:
            first = self._first()
            value = _running_sum(first * value + pt.exp((1 - first) * value) - first, self.ascending)
        return value * self._unit(inputs)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        gaps = 1 - self._first() if self.ascending else 0.0
        return (gaps * _STEP * value + pt.log(_STEP * self._unit(inputs))).sum(axis=-1)

    def _unit(self, inputs: tuple[Any, ...]) -> Any:
        return inputs[-1][..., :1] if self.ascending else inputs[-1]

    def _first(self) -> np.ndarray:
        return np.eye(self.ascending or 1)[0]


@dataclass(frozen=True)
class Positive(Transform):
    ascending: int | None = None
    least: float = 0.0
    name, ndim_supp = "free", 1

    def forward(self, value: Any, *inputs: Any) -> Any:
        return pt.log(_gaps(value) if self.ascending else value - self.least) / _STEP

    def backward(self, value: Any, *inputs: Any) -> Any:
        gaps = pt.exp(value * _STEP)
        return _running_sum(gaps, self.ascending) if self.ascending else gaps + self.least

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return (value * _STEP + math.log(_STEP)).sum(axis=-1)


@dataclass(frozen=True)
class Simplex(Transform):
    """Rows of `size` probabilities, as log-odds against the last."""

    size: int
    name, ndim_supp = "free", 1

    def forward(self, value: Any, *inputs: Any) -> Any:
        return pt.log(value[..., :-1] / value[..., -1:]) / _STEP

    def backward(self, value: Any, *inputs: Any) -> Any:
        odds = pt.exp(_times(value, _STEP * np.eye(self.size - 1, self.size)))
        return odds * (1 / odds.sum(axis=-1, keepdims=True))

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return pt.log(self.backward(value)).sum(axis=-1) + (self.size - 1) * math.log(_STEP)


def _gaps(value: Any) -> Any:
    return pt.concatenate([value[..., :1], pt.diff(value)], axis=-1)


def _running_sum(value: Any, size: int) -> Any:
    return _times(value, np.triu(np.ones((size, size))))


def _times(value: Any, matrix: np.ndarray) -> Any:
    """`value @ matrix`, without BLAS."""
    return (value[..., None] * matrix).sum(axis=-2)
