"""The posterior averaged over block bootstrap resamples of the series (Huggins and Miller's BayesBag).

A resample's posterior is taken to be that of the mode which is heaviest on it, moved to its own maximum.
That maximum knows nothing of the days that the resample left out, and yet it must decode them. So it is
constrained to keep the meaning of the regimes: their order, and which of them hold the extreme values.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy import ndarray

from regimecast.inference.extremes import outer_leads, record_misclassification
from regimecast.inference.sampling.log_density import LogDensity
from regimecast.inference.sampling.mode_search import Mode
from regimecast.inference.sampling.optimise import maximise
from regimecast.inference.sampling.resamples import Resamples
from regimecast.model import Hmm, Params, stack, take
from regimecast.progress import Progress
from regimecast.runtime import parallel

_DRAWS_PER_RESAMPLE = 5
_TOLERANCE = 0.3  # This is in posterior sds, which the resamples' own spread dwarfs.
_AMPLE_LEAD = 7.0  # This much log-density means odds of over a thousand to one.
_SHRINKAGES = (0.8, 0.6, 0.4, 0.2, 0.0)


def bag(
    density: LogDensity,
    modes: Sequence[Mode],
    log_masses: ndarray,
    draws: ndarray,
    count: int,
    progress: Progress,
) -> Params:
    """Draw from `count` resamples. `draws` is (mode, draw, coordinate), for the `modes` that were sampled."""
    highest = max(modes, key=lambda mode: mode.logp)
    resamples = Resamples.of(density.hmm, highest.params, count)
    mode_of_resample = _choose_modes(density, modes, log_masses, resamples)

    def shift(number: int) -> ndarray:
        mode = modes[mode_of_resample[number]]
        resampled = density.on_steps(resamples.steps(number))
        return maximise(resampled, mode.point, mode.scales, _TOLERANCE).point - mode.point

    shifts = np.array(list(parallel.each(shift, range(count), progress, "Resampling")))
    # Each join between blocks is a false switch, which would shorten every visit.
    is_transition = density.coordinates_of(density.hmm.dynamics.parameters)
    shifts[:, is_transition] -= np.median(shifts[:, is_transition], axis=0)

    mode_of_draw = np.tile(mode_of_resample, _DRAWS_PER_RESAMPLE)
    offsets = np.tile(shifts, (_DRAWS_PER_RESAMPLE, 1)) + _deviations(modes, draws, mode_of_draw)
    return density.in_order(_constrained(density, modes, mode_of_draw, offsets))


def _choose_modes(
    density: LogDensity, modes: Sequence[Mode], log_masses: ndarray, resamples: Resamples
) -> ndarray:
    """Find the heaviest mode on each resample, among those that call the series' records best."""
    if len(modes) == 1:
        return np.zeros(len(resamples), int)

    def gains(number: int) -> list[float]:
        resampled = density.on_steps(resamples.steps(number))
        return [resampled(mode.point)[0] - mode.logp for mode in modes]

    resampled_masses = log_masses + np.array(list(parallel.each(gains, range(len(resamples)))))
    grades = np.array([record_misclassification(density.hmm, mode.params) for mode in modes])
    # A mode that wins on no resample is ruled out by the data, however well it calls the records.
    best_grade = grades[resampled_masses.argmax(axis=1)].min()
    return np.where(grades <= best_grade, resampled_masses, -np.inf).argmax(axis=1)


def _deviations(modes: Sequence[Mode], draws: ndarray, mode_of_draw: ndarray) -> ndarray:
    """Return posterior draws less their mode. A mode that was not sampled borrows the first's."""
    sampled = np.where(mode_of_draw < len(draws), mode_of_draw, 0)
    chosen = np.linspace(0, draws.shape[1] - 1, len(mode_of_draw)).astype(int)
    centres = np.array([mode.point for mode in modes])
    return draws[sampled, chosen] - centres[sampled]


def _constrained(
    density: LogDensity, modes: Sequence[Mode], mode_of_draw: ndarray, offsets: ndarray
) -> ndarray:
    """Move each mode by its offset, or by as much of that as keeps the meaning of its regimes."""
    centres = np.array([mode.point for mode in modes])[mode_of_draw]
    at_modes = stack([mode.params for mode in modes])
    at_centres = take(at_modes, mode_of_draw)
    points = centres + offsets
    pending = np.arange(len(points))
    for factors in _shrinkage_factors(density):
        moved = density.in_order(points[pending])
        has_changed = _changes_meaning(density.hmm, take(at_centres, pending), moved)
        pending = pending[has_changed]
        if not len(pending):
            break
        points[pending] = centres[pending] + factors * offsets[pending]
    return points


def _shrinkage_factors(density: LogDensity) -> Iterator[ndarray]:
    """Yield ever smaller factors by which to shrink each coordinate of an offset.

    A regime's width is the usual fault, so the means shrink last and their intervals stay wide.
    """
    is_mean = density.coordinates_of(["mu"])
    is_spread = ~is_mean & ~density.coordinates_of(density.hmm.dynamics.parameters)
    factors = np.ones(len(is_mean))
    for is_shrunk in (is_spread, is_mean):
        for shrinkage in _SHRINKAGES:
            factors = np.where(is_shrunk, shrinkage, factors)
            yield factors


def _changes_meaning(hmm: Hmm, before: Params, after: Params) -> ndarray:
    """Tell which draws lose their order, or over half of an outer regime's lead unless it stays ample."""
    leads = outer_leads(hmm, before)
    keeps_lead = outer_leads(hmm, after) >= np.minimum(leads / 2, _AMPLE_LEAD)
    loses_lead = ((leads > 0) & ~keeps_lead).any(axis=1)
    if hmm.spec.symbols:  # The model does not order their regimes.
        return loses_lead
    loses_order = (np.diff(hmm.ordering_key(after)) < 0).any(axis=1)
    return loses_lead | loses_order
