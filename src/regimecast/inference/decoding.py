"""Regime probabilities and paths, over the posterior's draws."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from numpy import ndarray

from regimecast.inference import blocks
from regimecast.markov.batches import add_probabilities, count_matches
from regimecast.model import TAILS, Hmm, Params, spaced, split, take
from regimecast.progress import Progress, silent
from regimecast.runtime import parallel
from regimecast.runtime.allocator import reusing_memory

BAND_DRAWS = 400
_DRAWS_PER_TASK = 200

# A cell is one state at one step.
_BLOCK_CELLS = 30_000  # A pass over this many stays in the processor's cache.
_BAND_CELLS = 80_000  # At most this many are held at once for each of the bands' draws.


@dataclass(frozen=True, eq=False)
class Band:
    """A credible interval for each regime's probability at each step."""

    lower: ndarray
    upper: ndarray


@dataclass(frozen=True, eq=False)
class Decoding:
    """The regimes of a series, as the posterior sees them.

    Attributes:
        filtered: The probabilities given the data up to each step, as (time, regime).
        smoothed: The probabilities given all the data, as (time, regime).
        filtered_band: The credible band of `filtered`.
        smoothed_band: The credible band of `smoothed`.
        viterbi: The regime numbers on the likeliest path, at the heaviest mode's posterior mean.
        agreement: The share of draws whose own Viterbi path says the same at each step.
    """

    filtered: ndarray
    smoothed: ndarray
    filtered_band: Band
    smoothed_band: Band
    viterbi: ndarray
    agreement: ndarray


@dataclass(frozen=True, eq=False)
class _Block:
    """A stretch of the series, with the messages that the rest of the series sends it.

    Attributes:
        hmm: The steps of the block. The last stands for all that follows.
        kept: The steps whose probabilities are wanted. The last is among them only at the series' end.
        priors: The predicted probabilities of the first step's states, as (draw, state).
        log_backward: The log of the backward message at the last step, as (draw, state).
    """

    hmm: Hmm
    kept: slice
    priors: ndarray
    log_backward: ndarray

    def batches(self, draws: Params) -> Iterator[tuple[ndarray, ndarray, ndarray]]:
        """Yield the inputs of the recursions, for some of the draws at a time."""
        done = 0
        for _, A, log_emission in self.hmm.batches(draws):
            batch = slice(done, done + len(A))
            done = batch.stop
            log_emission[:, -1] += self.log_backward[batch]
            yield self.priors[batch], A, log_emission


def decode(hmm: Hmm, draws: Params, centre: Params, progress: Progress = silent) -> Decoding:
    """Decode the series under the `draws`, with the Viterbi path taken at `centre`."""
    viterbi = hmm.viterbi(centre)
    thinned = take(draws, spaced(draws, BAND_DRAWS))
    with reusing_memory(hmm.cells):
        filtered, smoothed = mean_probabilities(hmm, draws, progress)
        agreement = _agreement(hmm, thinned, viterbi, progress)
    filtered_band, smoothed_band = _bands(hmm, thinned, progress)
    return Decoding(filtered, smoothed, filtered_band, smoothed_band, viterbi, agreement)


def mean_probabilities(hmm: Hmm, draws: Params, progress: Progress = silent) -> tuple[ndarray, ndarray]:
    """Return the filtered and the smoothed regime probabilities, averaged over the draws."""
    tasks = split(draws, _DRAWS_PER_TASK)
    totals = sum(parallel.each(partial(_total_probabilities, hmm), tasks, progress, "Decoding"))
    by_state = np.divide(totals, len(draws["A"])).mT
    filtered, smoothed = np.minimum(hmm.dynamics.by_regime(by_state), 1)
    return filtered, smoothed


def end_to_end(parts: Sequence[Decoding]) -> Decoding:
    """Join the decodings of several sequences into one."""
    return Decoding(
        filtered=np.concatenate([part.filtered for part in parts]),
        smoothed=np.concatenate([part.smoothed for part in parts]),
        filtered_band=_join_bands([part.filtered_band for part in parts]),
        smoothed_band=_join_bands([part.smoothed_band for part in parts]),
        viterbi=np.concatenate([part.viterbi for part in parts]),
        agreement=np.concatenate([part.agreement for part in parts]),
    )


def _join_bands(bands: Sequence[Band]) -> Band:
    lower = np.concatenate([band.lower for band in bands])
    upper = np.concatenate([band.upper for band in bands])
    return Band(lower, upper)


def _total_probabilities(hmm: Hmm, draws: Params) -> ndarray:
    """Sum the draws' probabilities, as (filtered or smoothed, state, time)."""
    by_block = []
    for block in _blocks(hmm, draws, most_kept=hmm.cells):
        totals = np.zeros((1, 2, hmm.dynamics.states, len(block.hmm)))
        for inputs in block.batches(draws):
            add_probabilities(totals, *inputs)
        by_block.append(totals[0, ..., block.kept])
    return np.concatenate(by_block, axis=-1)


def _agreement(hmm: Hmm, draws: Params, path: ndarray, progress: Progress) -> ndarray:
    """Return the share of the draws whose Viterbi path matches `path`, at each step."""

    def count_in(batch: Params) -> ndarray:
        matches = np.zeros(len(hmm), np.int32)
        for inputs in hmm.batches(batch):
            count_matches(matches, path, hmm.dynamics.regime_of_state, *inputs)
        return matches

    counts = sum(parallel.each(count_in, split(draws, _DRAWS_PER_TASK), progress, "Comparing paths"))
    return np.divide(counts, len(draws["A"]))


def _bands(hmm: Hmm, draws: Params, progress: Progress) -> tuple[Band, Band]:
    """Return the credible bands of the filtered and the smoothed probabilities.

    Quantiles need all the draws at once, so there is room for only a block of time.
    """
    # A long series is cut into enough blocks for every thread to have work.
    fewest = 4 if hmm.cells > _BLOCK_CELLS // 3 else 1
    all_blocks = _blocks(hmm, draws, _BAND_CELLS, fewest)
    by_block = parallel.each(partial(_block_quantiles, hmm, draws), all_blocks, progress, "Credible bands")
    lower, upper = np.concatenate(list(by_block), axis=-1)
    return Band(lower[0].T, upper[0].T), Band(lower[1].T, upper[1].T)


def _block_quantiles(hmm: Hmm, draws: Params, block: _Block) -> ndarray:
    """Return the bands within one block, as (lower or upper, filtered or smoothed, regime, time)."""
    count = len(draws["A"])
    kept_steps = block.kept.stop - block.kept.start
    probabilities = np.empty((count, 2, hmm.spec.regimes, kept_steps), np.float32)
    done = 0
    for priors, A, log_emission in block.batches(draws):
        by_state = np.zeros((len(priors), 2, hmm.dynamics.states, len(block.hmm)))
        add_probabilities(by_state, priors, A, log_emission)
        by_regime = hmm.dynamics.by_regime(by_state[..., block.kept].mT).mT
        probabilities[done : done + len(priors)] = by_regime
        done += len(priors)
    probabilities.sort(axis=0)
    ranks = np.round(np.array(TAILS) * (count + 1) - 1).astype(int)
    return probabilities[ranks.clip(0, count - 1)]


def _blocks(hmm: Hmm, draws: Params, most_kept: int, fewest: int = 1) -> list[_Block]:
    """Cut the series into equal blocks, each short enough for a pass to stay in the processor's cache."""
    if "A" in hmm.model.fixed_values:
        # Past a forbidden move, odds too long for a float64 can still decide the regime, so no pass is cut.
        edges = _even_edges(len(hmm), math.ceil(hmm.cells / most_kept))
        initial = draws["initial"]
        return [_Block(hmm, slice(*ends), initial, np.zeros_like(initial)) for ends in pairwise(edges)]

    needed = math.ceil(len(hmm) * hmm.dynamics.states / _BLOCK_CELLS)
    most = max(1, len(hmm) // 2)
    count = min(max(needed, fewest), most)
    edges = _even_edges(len(hmm), count)
    firsts = edges[:-1]
    lasts = edges[1:].clip(max=len(hmm) - 1)
    priors = blocks.priors(hmm, draws, firsts)
    log_backward = blocks.log_backward_messages(hmm, draws, lasts)
    found = []
    for n in range(count):
        kept = slice(0, edges[n + 1] - edges[n])
        found.append(_Block(hmm[firsts[n] : lasts[n] + 1], kept, priors[n], log_backward[n]))
    return found


def _even_edges(size: int, count: int) -> ndarray:
    return np.linspace(0, size, count + 1).astype(int)
