"""The posterior averaged over block bootstrap resamples of the series (Huggins and Miller's BayesBag).

Each resample's posterior is taken to be the sampled one, moved to that resample's own mode.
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
    centred, size = hmm.values - hmm.values.mean(), len(hmm)
    rho = min(abs(centred[1:] @ centred[:-1]) / (centred @ centred), 0.999)
    andrews = (6 * size * (rho / (1 - rho**2)) ** 2) ** (1 / 3)
    visits = 2 * np.nan_to_num(markov.expected_durations(params["A"]), posinf=0).max()
    return round(min(max(andrews, visits, size ** (1 / 3)), size / 4))


def bag(
    density: LogDensity, modes: Sequence[Mode], draws: ndarray, resamples: int, progress: Progress
) -> ndarray:
    """Bagged points. `draws` are those sampled at the first of `modes`."""
    hmm, size, first = density.hmm, len(density.hmm), modes[0]
    length = block_length(hmm, first.params)
    # The blocks are the same for every seed, as the nodes of a quadrature would be.
    blocks = np.random.default_rng(size).integers(size, size=(-(-size // length), resamples)).T

    def mode_of_resample(n: int) -> ndarray:
        resampled = density.on_steps(((blocks[n, :, None] + np.arange(length)) % size).ravel()[:size])
        start = max(modes, key=lambda mode: resampled(mode.point)[0])  # another history may favour a rival
        return maximise(resampled, start.point, start.scales, _TOLERANCE).point - first.point

    shifts = np.array(list(parallel.each(mode_of_resample, range(resamples), progress, "Resampling")))
    # Each join between blocks is a false switch, which would shorten every visit.
    of_the_chain = density.coordinates_of(hmm.dynamics.parameters)
    shifts[:, of_the_chain] -= np.median(shifts[:, of_the_chain], axis=0)
    chosen = np.linspace(0, len(draws) - 1, resamples * _DRAWS_A_RESAMPLE).astype(int)
    return draws[chosen] + np.tile(shifts, (_DRAWS_A_RESAMPLE, 1))
