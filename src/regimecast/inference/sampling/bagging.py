"""The posterior averaged over block bootstrap resamples of the series (Huggins and Miller's BayesBag).

A resample's posterior is taken to be that of the mode which is heaviest on it, moved to its own maximum.
"""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from regimecast import markov
from regimecast.inference.sampling.log_density import LogDensity
from regimecast.inference.sampling.mode_search import Mode
from regimecast.inference.sampling.optimise import maximise
from regimecast.model import Hmm, Params
from regimecast.progress import Progress
from regimecast.runtime import parallel

_DRAWS_A_RESAMPLE = 5
_TOLERANCE = 0.3  # in posterior sds, which the resamples' own spread dwarfs


def block_length(hmm: Hmm, params: Params) -> int:
    """Andrews's rule for an AR(1): at least two of the longest visits, and at most a quarter of the data."""
    values, size = hmm.observations.values, len(hmm)
    centred = np.nan_to_num(values - np.nanmean(values, axis=0))
    rho = min((abs((centred[1:] * centred[:-1]).sum(axis=0)) / (centred**2).sum(axis=0)).max(), 0.999)
    andrews = (6 * size * (rho / (1 - rho**2)) ** 2) ** (1 / 3)
    visits = 2 * np.nan_to_num(markov.expected_durations(params["A"]), posinf=0).max()
    return round(min(max(andrews, visits, size ** (1 / 3)), size / 4))


def bag(
    density: LogDensity,
    modes: Sequence[Mode],
    log_masses: ndarray,
    draws: ndarray,
    resamples: int,
    progress: Progress,
) -> ndarray:
    """Bagged points. `draws` is (mode, draw, coordinate), for those of `modes` that were sampled."""
    hmm, size, highest = density.hmm, len(density.hmm), max(modes, key=lambda mode: mode.logp)
    length = block_length(hmm, highest.params)
    # The blocks are the same for every seed, as the nodes of a quadrature would be.
    blocks = np.random.default_rng(size).integers(size, size=(-(-size // length), resamples)).T

    def move(n: int) -> tuple[int, ndarray]:
        """The mode that is heaviest on this resample, and how far it moves there."""
        resampled = density.on_steps(((blocks[n, :, None] + np.arange(length)) % size).ravel()[:size])
        own = int(np.argmax(log_masses + [resampled(mode.point)[0] - mode.logp for mode in modes]))
        return own, maximise(resampled, modes[own].point, modes[own].scales, _TOLERANCE).point - modes[
            own
        ].point

    owners, shifts = map(
        np.array, zip(*parallel.each(move, range(resamples), progress, "Resampling"), strict=True)
    )
    # Each join between blocks is a false switch, which would shorten every visit.
    of_the_chain = density.coordinates_of(hmm.dynamics.parameters)
    shifts[:, of_the_chain] -= np.median(shifts[:, of_the_chain], axis=0)
    owners, shifts = np.tile(owners, _DRAWS_A_RESAMPLE), np.tile(shifts, (_DRAWS_A_RESAMPLE, 1))
    lenders = np.where(
        owners < len(draws), owners, 0
    )  # a mode that was not sampled borrows the first's spread
    centres, chosen = (
        np.array([mode.point for mode in modes]),
        np.linspace(0, draws.shape[1] - 1, len(owners)),
    )
    return draws[lenders, chosen.astype(int)] - centres[lenders] + centres[owners] + shifts
