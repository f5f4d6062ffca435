"""What emissions and dynamics have in common: each owns its parameters, their priors and first guesses."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy import ndarray

from regimecast.model.params import Params
from regimecast.model.priors import Prior

if TYPE_CHECKING:
    from regimecast.model.hmm import Hmm
    from regimecast.model.spec import Spec

# Of NumPy or PyTensor, whichever `xp` is. Time is the last axis, and parameters may have leading axes for
# draws. The data are `y`, and any (term, time) matrix of "mean", "scale" and "transitions".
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


@dataclass(frozen=True)
class Component(ABC):
    spec: "Spec"

    @property
    @abstractmethod
    def parameters(self) -> dict[str, Parameter]: ...

    @abstractmethod
    def default_priors(self, hmm: "Hmm") -> dict[str, Prior]: ...

    @abstractmethod
    def first_guess(self, hmm: "Hmm", labels: ndarray, number: int) -> Params:
        """Parameters for the `number`th start of the search, from a rough regime number for each step."""

    def reference_entries(self, hmm: "Hmm") -> dict[str, tuple[int, ...]]:
        """For rows of probabilities: the entry of each that its log-odds are taken against."""
        return {}
