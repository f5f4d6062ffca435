"""Regime probabilities and paths, over the posterior's draws."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from regimecast import markov, parallel
from regimecast.analysis.estimates import TAILS
from regimecast.models.hmm import Hmm
from regimecast.models.params import Params, mean_of, spaced, take
from regimecast.progress import Progress, silent

BAND_DRAWS = 400
_BLOCK_CELLS = 30_000  # steps times regimes held at once for each of those draws
_BATCH = 100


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
    viterbi: ndarray  # regime numbers, at the posterior mean
    agreement: ndarray  # the share of draws whose own Viterbi path says the same


def decode(hmm: Hmm, draws: Params, progress: Progress = silent) -> Decoding:
    filtered, smoothed = mean_probabilities(hmm, draws, progress)
    viterbi = markov.viterbi(*hmm.inputs(hmm.with_initial(mean_of(draws))))
    some = take(draws, spaced(draws, BAND_DRAWS))
    agreement = _agreement(hmm, some, viterbi, progress)
    return Decoding(filtered, smoothed, *_bands(hmm, some, progress), viterbi, agreement)


def _batches(draws: Params) -> list[range]:
    size = len(draws["A"])
    return [range(first, min(first + _BATCH, size)) for first in range(0, size, _BATCH)]


def mean_probabilities(hmm: Hmm, draws: Params, progress: Progress = silent) -> tuple[ndarray, ndarray]:
    """Filtered and smoothed."""

    def total_over(batch: range) -> ndarray:
        totals = np.zeros((2, hmm.spec.regimes, len(hmm)))
        for n in batch:
            decoded = markov.forward_backward(*hmm.inputs(take(draws, n)))
            totals[0] += decoded.filtered.T
            totals[1] += decoded.smoothed.T
        return totals

    means = np.divide(sum(parallel.each(total_over, _batches(draws), progress, "Decoding")), len(draws["A"]))
    return np.minimum(means[0].T, 1), np.minimum(means[1].T, 1)


def _agreement(hmm: Hmm, draws: Params, path: ndarray, progress: Progress) -> ndarray:
    def count_over(batch: range) -> ndarray:
        matches = np.zeros(len(hmm), np.int32)
        for n in batch:
            matches += markov.viterbi(*hmm.inputs(take(draws, n))) == path
        return matches

    return np.divide(
        sum(parallel.each(count_over, _batches(draws), progress, "Comparing paths")), len(draws["A"])
    )


def _bands(hmm: Hmm, draws: Params, progress: Progress) -> tuple[Band, Band]:
    """Quantiles need all draws at once, so they are taken a block of time at a time."""
    size, count = len(draws["A"]), hmm.spec.regimes
    starts = np.arange(0, len(hmm), _BLOCK_CELLS // count)
    stops = [*starts[1:], len(hmm)]
    edges = list(parallel.each(lambda n: _edges(hmm, take(draws, n), starts), range(size)))
    ranks = np.round(np.array(TAILS) * (size + 1) - 1).astype(int).clip(0, size - 1)

    def quantiles(block: int) -> ndarray:
        part = hmm[starts[block] : stops[block]]
        probabilities = np.empty((size, 2, count, len(part)), np.float32)
        for n in range(size):
            _, A, log_emission = part.inputs(take(draws, n))
            predicted, log_future = edges[n]
            log_emission[-1] += log_future[block]
            decoded = markov.forward_backward(predicted[block], A, log_emission)
            probabilities[n] = decoded.filtered.T, decoded.smoothed.T
            probabilities[n, 0, :, -1] = _without(decoded.filtered[-1], log_future[block])
        probabilities.sort(axis=0)
        return probabilities[ranks]

    blocks = parallel.each(quantiles, range(len(starts)), progress, "Credible bands")
    lower, upper = np.concatenate(list(blocks), axis=-1)
    return Band(lower[0].T, upper[0].T), Band(lower[1].T, upper[1].T)


def _edges(hmm: Hmm, params: Params, starts: ndarray) -> tuple[ndarray, ndarray]:
    """What a block needs from the rest: the prior for its first step, the future's weight on its last."""
    predicted, log_future = (
        np.tile(params["initial"], (len(starts), 1)),
        np.zeros((len(starts), hmm.spec.regimes)),
    )
    if len(starts) > 1:
        decoded = markov.forward_backward(*hmm.inputs(params))
        for block, start in enumerate(starts[1:], start=1):
            A = hmm.transition_into(params, start)
            predicted[block] = decoded.filtered[start - 1] @ A
            log_future[block - 1] = np.log(A @ (decoded.smoothed[start] / predicted[block]))
    return predicted, log_future


def _without(probabilities: ndarray, log_weight: ndarray) -> ndarray:
    unweighted = probabilities * np.exp(-log_weight)
    return unweighted / unweighted.sum()
