"""Bijectors from unconstrained coordinates to parameters, written over an array namespace.

They differ from PyMC's own in two ways. A step of one is small and has no units, so the jitter that
samplers add to their starting points cannot throw a chain into a poor mode. And they use few kinds
of operation, each of which Numba has to compile.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

_STEP = 0.05


class Bijector(ABC):
    """A bijector's methods also take the arguments of the prior, and allow leading axes for draws."""

    axes: ClassVar[int] = 1  # of a parameter, that it works across

    @abstractmethod
    def forward(self, xp: ModuleType, value: Any, *prior: Any) -> Any:
        """Convert a parameter to coordinates."""

    @abstractmethod
    def backward(self, xp: ModuleType, value: Any, *prior: Any) -> Any: ...

    @abstractmethod
    def log_jac_det(self, xp: ModuleType, value: Any, *prior: Any) -> Any:
        """Return the log-determinant of the Jacobian of `backward`."""


@dataclass(frozen=True)
class Real(Bijector):
    """Steps are measured in the sd of a normal prior. `ascending` is the length of an ordered vector."""

    ascending: int | None = None

    def forward(self, xp: ModuleType, value: Any, *prior: Any) -> Any:
        return _unordered(xp, value / self._unit(prior), self.ascending) / _STEP

    def backward(self, xp: ModuleType, value: Any, *prior: Any) -> Any:
        return _ordered(xp, value * _STEP, self.ascending) * self._unit(prior)

    def log_jac_det(self, xp: ModuleType, value: Any, *prior: Any) -> Any:
        return (_is_gap(self.ascending) * _STEP * value + xp.log(_STEP * self._unit(prior))).sum(axis=-1)

    def _unit(self, prior: tuple[Any, ...]) -> Any:
        return prior[-1][..., :1] if self.ascending else prior[-1]


@dataclass(frozen=True)
class Positive(Bijector):
    ascending: int | None = None
    lower: float = 0.0

    def forward(self, xp: ModuleType, value: Any, *prior: Any) -> Any:
        return _unordered(xp, xp.log(value - self.lower), self.ascending) / _STEP

    def backward(self, xp: ModuleType, value: Any, *prior: Any) -> Any:
        return xp.exp(_ordered(xp, value * _STEP, self.ascending)) + self.lower

    def log_jac_det(self, xp: ModuleType, value: Any, *prior: Any) -> Any:
        logs = _ordered(xp, value * _STEP, self.ascending)
        return (logs + _is_gap(self.ascending) * _STEP * value + math.log(_STEP)).sum(axis=-1)


@dataclass(frozen=True)
class Simplex(Bijector):
    """Each row of `size` probabilities is given as log-odds against its entry at `references`.

    A reference should be well known, or its error would tie the row's coordinates together.
    """

    size: int
    references: tuple[int, ...]

    def forward(self, xp: ModuleType, value: Any, *prior: Any) -> Any:
        against = self._others - np.eye(self.size)[list(self.references), None]
        return _times(xp.log(value), against.swapaxes(1, 2)) / _STEP

    def backward(self, xp: ModuleType, value: Any, *prior: Any) -> Any:
        odds = xp.exp(_times(value, _STEP * self._others))
        return odds * (1 / odds.sum(axis=-1, keepdims=True))

    def log_jac_det(self, xp: ModuleType, value: Any, *prior: Any) -> Any:
        return xp.log(self.backward(xp, value)).sum(axis=-1) + (self.size - 1) * math.log(_STEP)

    @property
    def _others(self) -> np.ndarray:
        """Mark the entry that each coordinate stands for, as (row, coordinate, entry)."""
        return np.array([np.delete(np.eye(self.size), entry, axis=0) for entry in self.references])


@dataclass(frozen=True)
class CorrelationFactor(Bijector):
    """A correlation matrix's Cholesky factor is given by Fisher's z of its partial correlations."""

    size: int
    axes = 2

    def forward(self, xp: ModuleType, value: Any, *prior: Any) -> Any:
        rows, columns = np.tril_indices(self.size, -1)
        left = 1 - _times(value**2, self._before)
        return xp.arctanh(value[..., rows, columns] / xp.sqrt(left[..., rows, columns])) / _STEP

    def backward(self, xp: ModuleType, value: Any, *prior: Any) -> Any:
        below = np.tri(self.size, k=-1)
        places = np.zeros((self.size, self.size), int)
        places[below > 0] = range(math.comb(self.size, 2))
        partial = xp.tanh(_STEP * value)[..., places] * below
        return (partial + np.eye(self.size)) * xp.exp(0.5 * _times(xp.log1p(-(partial**2)), self._before))

    def log_jac_det(self, xp: ModuleType, value: Any, *prior: Any) -> Any:
        rows, columns = np.tril_indices(self.size, -1)
        log_residuals = xp.log1p(-(xp.tanh(_STEP * value) ** 2))
        return ((rows - columns + 1) / 2 * log_residuals + math.log(_STEP)).sum(axis=-1)

    @property
    def _before(self) -> np.ndarray:
        return np.tri(self.size, k=-1).T


def _is_gap(size: int | None) -> np.ndarray:
    return 1 - np.eye(size or 1)[0]


def _ordered(xp: ModuleType, value: Any, size: int | None) -> Any:
    """Build an ascending vector from its mean and the logs of its gaps.

    The data pin the mean down whatever the gaps. The lowest entry, the usual choice, would bend with them.
    """
    if size is None:
        return value
    is_gap = _is_gap(size)
    running_sum = np.triu(np.ones((size, size)))
    centred = running_sum - is_gap[:, None] * running_sum.mean(axis=1, keepdims=True)
    return _times((1 - is_gap) * (value - 1) + xp.exp(is_gap * value), centred)


def _unordered(xp: ModuleType, value: Any, size: int | None) -> Any:
    if size is None:
        return value
    return xp.concatenate([value.mean(axis=-1, keepdims=True), xp.log(xp.diff(value))], axis=-1)


def _times(value: Any, matrix: np.ndarray) -> Any:
    """Compute `value @ matrix` without BLAS."""
    return (value[..., None] * matrix).sum(axis=-2)
