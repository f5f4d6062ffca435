"""Regime probabilities and paths, over the posterior's draws."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from numpy import ndarray

from regimecast import markov
from regimecast.markov.batches import add_probabilities, count_matches
from regimecast.model import TAILS, Hmm, Params, spaced, split, take
from regimecast.progress import Progress, silent
from regimecast.runtime import parallel
from regimecast.runtime.allocator import reusing_memory

BAND_DRAWS = 400
_BLOCK_CELLS = 30_000  # steps times regimes held at once for each of those draws
_DRAWS_A_TASK = 200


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
        totals = np.zeros((1, 2, hmm.dynamics.states, len(hmm)))
        for inputs in hmm.batches(some):
            add_probabilities(totals, *inputs)
        return totals[0]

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
    """Quantiles need all draws at once, so they are taken a block of time at a time."""
    size, count = len(draws["A"]), hmm.dynamics.states
    starts = np.arange(0, len(hmm), _BLOCK_CELLS // count)
    stops = [*starts[1:], len(hmm)]
    edges = parallel.each(lambda n: _edges(hmm, take(draws, n), starts), range(size))
    predicted, log_future = (np.stack(each, axis=1) for each in zip(*edges, strict=True))
    ranks = np.round(np.array(TAILS) * (size + 1) - 1).astype(int).clip(0, size - 1)

    def quantiles(block: int) -> ndarray:
        part, done = hmm[starts[block] : stops[block]], 0
        probabilities = np.empty((size, 2, hmm.spec.regimes, len(part)), np.float32)
        for _, A, log_emission in part.batches(draws):
            some, each = slice(done, done + len(A)), np.zeros((len(A), 2, count, len(part)))
            log_emission[:, -1] += log_future[block, some]
            add_probabilities(each, predicted[block, some], A, log_emission)
            each[:, 0, :, -1] = _without(each[:, 0, :, -1], log_future[block, some])
            probabilities[some], done = hmm.dynamics.by_regime(each.mT).mT, some.stop
        probabilities.sort(axis=0)
        return probabilities[ranks]

    blocks = parallel.each(quantiles, range(len(starts)), progress, "Credible bands")
    lower, upper = np.concatenate(list(blocks), axis=-1)
    return Band(lower[0].T, upper[0].T), Band(lower[1].T, upper[1].T)


def _edges(hmm: Hmm, params: Params, starts: ndarray) -> tuple[ndarray, ndarray]:
    """What a block needs from the rest: the prior for its first step, the future's weight on its last."""
    predicted = np.tile(params["initial"], (len(starts), 1))
    log_future = np.zeros_like(predicted)
    if len(starts) > 1:
        decoded = markov.forward_backward(*hmm.inputs(params))
        for block, start in enumerate(starts[1:], start=1):
            A = hmm.transition_into(params, start)
            predicted[block] = decoded.filtered[start - 1] @ A
            log_future[block - 1] = np.log(A @ (decoded.smoothed[start] / predicted[block]))
    return predicted, log_future


def _without(probabilities: ndarray, log_weight: ndarray) -> ndarray:
    unweighted = probabilities * np.exp(-log_weight)
    return unweighted / unweighted.sum(axis=-1, keepdims=True)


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
