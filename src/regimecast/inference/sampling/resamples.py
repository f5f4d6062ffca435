"""Circular block bootstrap resamples of a series, with no join that the model forbids."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy import ndarray

from regimecast import markov
from regimecast.model import Hmm, Params


def block_length(hmm: Hmm, params: Params) -> int:
    """Andrews's rule for an AR(1): at least two of the longest visits, and at most a quarter of the data."""
    values, size = hmm.observations.values, len(hmm)
    centred = np.nan_to_num(values - np.nanmean(values, axis=0))
    rho = min((abs((centred[1:] * centred[:-1]).sum(axis=0)) / (centred**2).sum(axis=0)).max(), 0.999)
    andrews = (6 * size * (rho / (1 - rho**2)) ** 2) ** (1 / 3)
    visits = 2 * np.nan_to_num(markov.expected_durations(params["A"]), posinf=0).max()
    return round(min(max(andrews, visits, size ** (1 / 3)), size / 4))


@dataclass(frozen=True, eq=False)
class Resamples:
    starts: ndarray  # (resample, block)
    length: int  # of a block
    path: ndarray  # the likeliest regime at each step
    may_begin: ndarray  # by regime
    may_follow: ndarray  # (regime, next regime)

    @classmethod
    def of(cls, hmm: Hmm, params: Params, count: int) -> Self:
        size = len(hmm)
        length = block_length(hmm, params)
        # The blocks are the same for every seed, as the nodes of a quadrature would be.
        starts = np.random.default_rng(size).integers(size, size=(-(-size // length), count)).T
        regimes = np.arange(hmm.spec.regimes)
        may_begin = regimes == 0 if hmm.spec.initial == "first" else np.full(len(regimes), True)
        # A fixed probability too small to occur in a series of this length is as good as a ban.
        is_banned = hmm.spec.pins.get("A", np.ones_like(params["A"])) < 1 / size
        return cls(starts, length, hmm.viterbi(params), may_begin, ~is_banned)

    def __len__(self) -> int:
        return len(self.starts)

    def steps(self, number: int) -> ndarray:
        """Give the steps of the series that make up one resample.

        A join that the model forbids would force a step into the wrong regime, as an outlier that widens it.
        So a stretch that would make one is replaced by a random one that does not.
        """
        size = len(self.path)
        rng = np.random.default_rng([size, number])
        allowed = self.may_begin
        stretches = []
        for first, count in self._stretches(number):
            if not allowed[self.path[first]]:
                firsts = np.flatnonzero(allowed[self.path[: size - count + 1]])
                first = int(rng.choice(firsts)) if len(firsts) else first
            stretches.append(np.arange(first, first + count))
            allowed = self.may_follow[self.path[first + count - 1]]
        return np.concatenate(stretches)[:size]

    def _stretches(self, number: int) -> list[tuple[int, int]]:
        """List the first step and the length of each block. One that wraps round the end makes two."""
        stretches = []
        for start in self.starts[number].tolist():
            before_end = min(self.length, len(self.path) - start)
            stretches.append((start, before_end))
            if before_end < self.length:
                stretches.append((0, self.length - before_end))
        return stretches
