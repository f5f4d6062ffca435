"""What the parts of a model have in common: each owns its parameters, their priors and first guesses."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy import ndarray

from regimecast.model.panel import Panel
from regimecast.model.params import Params
from regimecast.model.settings.fields import Settings
from regimecast.model.settings.priors import Prior

# These are arrays of NumPy or PyTensor, whichever `xp` is. Time is the last axis, and parameters may have
# leading axes for draws. The data are `y`, and any (term, time) matrix of "mean", "scale" and "transitions".
type Arrays = dict[str, Any]


@dataclass(frozen=True)
class Parameter:
    prior: type[Prior]
    dims: tuple[str, ...] = ("regime",)
    lower: float = 0.0  # the bound, if the prior is for positive values
    zero_diagonal: bool = False  # its entries from a regime to itself are fixed at zero

    @property
    def is_correlation(self) -> bool:
        return self.prior.support == "correlation"


@dataclass(frozen=True, eq=False)
class Dataset:
    """A panel, with the arrays that a model's components have prepared from it."""

    observations: Panel
    data: dict[str, ndarray]

    @property
    def values(self) -> ndarray:
        """Return the first series' modelled values, with its holes filled."""
        return np.atleast_2d(self.data["y"])[0]

    @cached_property
    def observed(self) -> Self:
        """Keep only the steps that have an observation, for first guesses and statistics of the data."""
        is_observed = self.observations.is_observed.any(axis=1)
        return self if is_observed.all() else self[np.flatnonzero(is_observed)]

    def __len__(self) -> int:
        return self.data["y"].shape[-1]

    def __getitem__(self, steps: slice | ndarray) -> Self:
        return replace(self, observations=self.observations[steps], data=select_steps(self.data, steps))


def select_steps(data: dict[str, ndarray], steps: slice | ndarray) -> dict[str, ndarray]:
    return {name: np.ascontiguousarray(array[..., steps]) for name, array in data.items()}


@dataclass(frozen=True)
class Component(ABC):
    spec: Settings

    @property
    @abstractmethod
    def parameters(self) -> dict[str, Parameter]: ...

    @abstractmethod
    def default_priors(self, dataset: Dataset) -> dict[str, Prior]: ...

    @abstractmethod
    def first_guess(self, dataset: Dataset, labels: ndarray, number: int) -> Params:
        """Guess the parameters for the `number`th start of the search, from a rough regime for each step."""

    def reference_entries(self, dataset: Dataset) -> dict[str, tuple[int, ...]]:
        """For each row of probabilities, choose the entry that its log-odds are taken against."""
        return {}
