"""What a suite is handed, and the two ways it can stop: something is absent, or the answers differ."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike


class Absent(Exception):
    """A peer or a data file is not on this machine."""


class Disagreement(Exception):
    """Two programs gave different answers, so their times cannot be compared."""


@dataclass(frozen=True)
class Bench:
    data: Path
    quick: bool
    skipped: list[str] = field(default_factory=list)

    def pick[T](self, full: T, quick: T) -> T:
        return quick if self.quick else full

    @contextmanager
    def optional(self) -> Iterator[None]:
        """Skip the rest of the block, with a message, if it needs something absent."""
        try:
            yield
        except Absent as absent:
            if str(absent) not in self.skipped:
                self.skipped.append(str(absent))
                tell(f"Skipped: {absent}")


def require(package: str) -> None:
    if find_spec(package) is None:
        raise Absent(f"{package} is not installed; it is in the `bench` dependency group")


def agree(subject: str, ours: ArrayLike, theirs: ArrayLike, within: ArrayLike) -> None:
    """Fail unless every element differs by `within` at most. NaN agrees with nothing."""
    if np.shape(ours) != np.shape(theirs):
        raise Disagreement(f"{subject}: the shapes are {np.shape(ours)} and {np.shape(theirs)}")
    our, their, allowed = (array.ravel() for array in np.broadcast_arrays(ours, theirs, within))
    if (apart := ~(np.abs(our - their) <= allowed)).any():
        first = apart.argmax()
        raise Disagreement(f"{subject}: {our[first]} and {their[first]} differ by over {allowed[first]:.3g}")


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
