"""Bijectors from unconstrained coordinates to parameters, for PyMC.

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
        return _unordered(value / self._unit(inputs), self.ascending) / _STEP

    def backward(self, value: Any, *inputs: Any) -> Any:
        return _ordered(value * _STEP, self.ascending) * self._unit(inputs)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return (_is_gap(self.ascending) * _STEP * value + pt.log(_STEP * self._unit(inputs))).sum(axis=-1)

    def _unit(self, inputs: tuple[Any, ...]) -> Any:
        return inputs[-1][..., :1] if self.ascending else inputs[-1]


@dataclass(frozen=True)
class Positive(Transform):
    ascending: int | None = None
    lower: float = 0.0
    name, ndim_supp = "free", 1

    def forward(self, value: Any, *inputs: Any) -> Any:
        return _unordered(pt.log(value - self.lower), self.ascending) / _STEP

    def backward(self, value: Any, *inputs: Any) -> Any:
        return pt.exp(_ordered(value * _STEP, self.ascending)) + self.lower

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        logs = _ordered(value * _STEP, self.ascending)
        return (logs + _is_gap(self.ascending) * _STEP * value + math.log(_STEP)).sum(axis=-1)


@dataclass(frozen=True)
class Simplex(Transform):
    """Rows of `size` probabilities, each as log-odds against its entry at `references`.

    A reference should be well known, or its error would tie the row's coordinates together.
    """

    size: int
    references: tuple[int, ...]
    name, ndim_supp = "free", 1

    def forward(self, value: Any, *inputs: Any) -> Any:
        against = self._others - np.eye(self.size)[list(self.references), None]
        return _times(pt.log(value), against.swapaxes(1, 2)) / _STEP

    def backward(self, value: Any, *inputs: Any) -> Any:
        odds = pt.exp(_times(value, _STEP * self._others))
        return odds * (1 / odds.sum(axis=-1, keepdims=True))

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return pt.log(self.backward(value)).sum(axis=-1) + (self.size - 1) * math.log(_STEP)

    @property
    def _others(self) -> np.ndarray:
        """(row, coordinate, entry): which entry each coordinate stands for."""
        return np.array([np.delete(np.eye(self.size), entry, axis=0) for entry in self.references])


@dataclass(frozen=True)
class CorrelationFactor(Transform):
    """The Cholesky factor of a correlation matrix, from Fisher's z of its canonical partial correlations."""

    size: int
    name, ndim_supp = "free", 2

    def forward(self, value: Any, *inputs: Any) -> Any:
        rows, columns = np.tril_indices(self.size, -1)
        left = 1 - _times(value**2, self._before)
        return pt.arctanh(value[..., rows, columns] / pt.sqrt(left[..., rows, columns])) / _STEP

    def backward(self, value: Any, *inputs: Any) -> Any:
        below, places = np.tri(self.size, k=-1), np.zeros((self.size, self.size), int)
        places[below > 0] = range(math.comb(self.size, 2))
        partial = pt.tanh(_STEP * value)[..., places] * below
        return (partial + np.eye(self.size)) * pt.exp(0.5 * _times(pt.log1p(-(partial**2)), self._before))

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        rows, columns = np.tril_indices(self.size, -1)
        return ((rows - columns + 1) / 2 * pt.log1p(-(pt.tanh(_STEP * value) ** 2)) + math.log(_STEP)).sum(
            axis=-1
        )

    @property
    def _before(self) -> np.ndarray:
        return np.tri(self.size, k=-1).T


def _is_gap(size: int | None) -> np.ndarray:
    return 1 - np.eye(size or 1)[0]


def _ordered(value: Any, size: int | None) -> Any:
    """An ascending vector from its mean and the logs of its gaps.

    The data pin the mean down whatever the gaps. The lowest entry, the usual choice, would bend with them.
    """
    if size is None:
        return value
    is_gap, running_sum = _is_gap(size), np.triu(np.ones((size, size)))
    centred = running_sum - is_gap[:, None] * running_sum.mean(axis=1, keepdims=True)
    return _times((1 - is_gap) * (value - 1) + pt.exp(is_gap * value), centred)


def _unordered(value: Any, size: int | None) -> Any:
    return value if size is None else pt.concatenate([value.mean(keepdims=True), pt.log(pt.diff(value))])


def _times(value: Any, matrix: np.ndarray) -> Any:
    """`value @ matrix`, without BLAS."""
    return (value[..., None] * matrix).sum(axis=-2)
