"""Regime probabilities and paths, over the posterior's draws."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter

import numpy as np
from numpy import ndarray

from regimecast.inference import blocks
from regimecast.markov.batches import add_probabilities, count_matches
from regimecast.model import TAILS, Hmm, Params, spaced, split, take
from regimecast.progress import Progress, silent
from regimecast.runtime import parallel
from regimecast.runtime.allocator import reusing_memory

BAND_DRAWS = 400
_BLOCK_CELLS = 30_000  # steps times states
_DRAWS_A_TASK = 200
_BAND_CELLS = 80_000  # the most that are held at once for each of those draws


@dataclass(frozen=True, eq=False)
class Band:
    lower: ndarray
    upper: ndarray


@dataclass(frozen=True, eq=False)
class Decoding:
    """Probabilities are (time, regime)."""

    filtered: ndarray
    smoothed: ndarray
    filtered_band: Band
    smoothed_band: Band
    viterbi: ndarray  # regime numbers, at the heaviest mode's posterior mean
    agreement: ndarray  # the share of draws whose own Viterbi path says the same


def decode(hmm: Hmm, draws: Params, centre: Params, progress: Progress = silent) -> Decoding:
    viterbi = hmm.viterbi(centre)
    some = take(draws, spaced(draws, BAND_DRAWS))
    with reusing_memory(hmm.cells):
        filtered, smoothed = mean_probabilities(hmm, draws, progress)
        agreement = _agreement(hmm, some, viterbi, progress)
    return Decoding(filtered, smoothed, *_bands(hmm, some, progress), viterbi, agreement)


def mean_probabilities(hmm: Hmm, draws: Params, progress: Progress = silent) -> tuple[ndarray, ndarray]:
    """Filtered and smoothed."""

    def total_over(some: Params) -> ndarray:
        sums = []
        for block in _blocks(hmm, some, most_kept=hmm.cells):
            totals = np.zeros((1, 2, hmm.dynamics.states, len(block.part)))
            for inputs in block.batches(some):
                add_probabilities(totals, *inputs)
            sums.append(totals[0, ..., block.kept])
        return np.concatenate(sums, axis=-1)

    totals = sum(parallel.each(total_over, split(draws, _DRAWS_A_TASK), progress, "Decoding"))
    filtered, smoothed = np.minimum(hmm.dynamics.by_regime(np.divide(totals, len(draws["A"])).mT), 1)
    return filtered, smoothed


def _agreement(hmm: Hmm, draws: Params, path: ndarray, progress: Progress) -> ndarray:
    def count_over(some: Params) -> ndarray:
        matches = np.zeros(len(hmm), np.int32)
        for inputs in hmm.batches(some):
            count_matches(matches, path, hmm.dynamics.regime_of_state, *inputs)
        return matches

    counts = sum(parallel.each(count_over, split(draws, _DRAWS_A_TASK), progress, "Comparing paths"))
    return np.divide(counts, len(draws["A"]))


def _bands(hmm: Hmm, draws: Params, progress: Progress) -> tuple[Band, Band]:
    """Quantiles need all draws at once, which only a block at a time leaves room for."""
    size = len(draws["A"])
    ranks = np.round(np.array(TAILS) * (size + 1) - 1).astype(int).clip(0, size - 1)

    def quantiles(block: "_Block") -> ndarray:
        probabilities, done = (
            np.empty((size, 2, hmm.spec.regimes, block.kept.stop - block.kept.start), np.float32),
            0,
        )
        for inputs in block.batches(draws):
            each = np.zeros((len(inputs[0]), 2, hmm.dynamics.states, len(block.part)))
            add_probabilities(each, *inputs)
            by_regime = hmm.dynamics.by_regime(each[..., block.kept].mT).mT
            probabilities[done : done + len(each)], done = by_regime, done + len(each)
        probabilities.sort(axis=0)
        return probabilities[ranks]

    fewest = 4 if hmm.cells > _BLOCK_CELLS // 3 else 1  # work for every thread
    parts = _blocks(hmm, draws, _BAND_CELLS, fewest)
    found = parallel.each(quantiles, parts, progress, "Credible bands")
    lower, upper = np.concatenate(list(found), axis=-1)
    return Band(lower[0].T, upper[0].T), Band(lower[1].T, upper[1].T)


@dataclass(frozen=True, eq=False)
class _Block:
    """The last step of `part` stands for all that follows, and so is kept only at the end of the series."""

    part: Hmm
    kept: slice
    priors: ndarray  # (draw, state)
    log_futures: ndarray

    def batches(self, draws: Params) -> Iterator[tuple[ndarray, ndarray, ndarray]]:
        done = 0
        for _, A, log_emission in self.part.batches(draws):
            some, done = slice(done, done + len(A)), done + len(A)
            log_emission[:, -1] += self.log_futures[some]
            yield self.priors[some], A, log_emission


def _blocks(hmm: Hmm, draws: Params, most_kept: int, fewest: int = 1) -> list[_Block]:
    """Of even length, and short enough for a pass over one to stay in the processor's cache."""
    if "A" in hmm.spec.pins:
        # Past a forbidden move, odds too long for a float64 can still decide the regime, so no pass is cut.
        edges = np.linspace(0, len(hmm), -(-hmm.cells // most_kept) + 1).astype(int)
        return [_Block(hmm, slice(*ends), draws["initial"], 0 * draws["initial"]) for ends in pairwise(edges)]
    count = min(max(-(-len(hmm) * hmm.dynamics.states // _BLOCK_CELLS), fewest), max(1, len(hmm) // 2))
    edges = np.linspace(0, len(hmm), count + 1).astype(int)
    starts, lasts = edges[:-1], edges[1:].clip(max=len(hmm) - 1)
    parts = (hmm[first : last + 1] for first, last in zip(starts, lasts, strict=True))
    messages = blocks.priors(hmm, draws, starts), blocks.log_futures(hmm, draws, lasts)
    return list(map(_Block, parts, (slice(0, size) for size in np.diff(edges)), *messages))


def end_to_end(parts: Sequence[Decoding]) -> Decoding:
    def joined(name: str) -> ndarray:
        return np.concatenate(list(map(attrgetter(name), parts)))

    bands = (
        Band(joined(f"{kind}_band.lower"), joined(f"{kind}_band.upper")) for kind in ("filtered", "smoothed")
    )
    return Decoding(
        joined("filtered"),
        joined("smoothed"),
        next(bands),
        next(bands),
        joined("viterbi"),
        joined("agreement"),
    )
