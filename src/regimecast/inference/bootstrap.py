"""The circular block bootstrap (Politis and Romano), which serves both bagging and studies.

The `arch` package has one too, but importing it would add over a second to a fit.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy import ndarray


@dataclass(frozen=True, eq=False)
class BlockBootstrap:
    """A set of resamples of a series, each made of blocks that wrap around from its end to its start.

    Attributes:
        size: The length of the series, and of each resample.
        block_length: The number of consecutive steps in a block.
        starts: The first position of each block, as (resample, block).
    """

    size: int
    block_length: int
    starts: ndarray

    @classmethod
    def draw(cls, size: int, block_length: int, count: int, seed: int) -> Self:
        """Draw `count` resamples of a series of `size` steps."""
        blocks = math.ceil(size / block_length)
        starts = np.random.default_rng(seed).integers(size, size=(blocks, count))
        return cls(size, block_length, starts.T)

    def __len__(self) -> int:
        return len(self.starts)

    def positions(self, number: int) -> ndarray:
        """Return the positions in the series that make up one resample, in order."""
        by_block = self.starts[number, :, None] + np.arange(self.block_length)
        return by_block.ravel()[: self.size] % self.size

    def counts(self, number: int) -> ndarray:
        """Count how often one resample draws each position."""
        return np.bincount(self.positions(number), minlength=self.size)
