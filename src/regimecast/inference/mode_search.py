"""The posterior's modes, and how its mass divides among them by Laplace's approximation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from regimecast.inference import em
from regimecast.inference.em import Optimum
from regimecast.inference.log_density import Density
from regimecast.inference.optimise import Summit, maximise, rescale
from regimecast.inference.starts import centre_and_spread, guess
from regimecast.model.emissions.normal import SIGMA_FLOOR
from regimecast.model.hmm import Hmm
from regimecast.model.params import Params, relabel, take
from regimecast.progress import Progress, silent
from regimecast.runtime import parallel

_MOST_CANDIDATES, _MOST_REFINED = 12, 4
_SAME_HEIGHT = 0.02  # in log-likelihood or log-density
_SAME_MODE = 1.0  # in posterior sds
_FEWEST_TIES = 4.5  # observations that share one value
_WORTH_CLIMBING = 15.0  # how far below the best mode a relabelling of it may start


@dataclass(frozen=True, eq=False)
class Mode:
    params: Params
    free: ndarray
    scales: ndarray  # free + scales @ z is roughly the posterior, for standard normal z
    logp: float

    @property
    def log_mass(self) -> float:
        return self.logp + np.linalg.slogdet(self.scales)[1]

    def is_near(self, other: "Mode") -> bool:
        return bool(np.linalg.norm(np.linalg.solve(self.scales, other.free - self.free)) < _SAME_MODE)


def search(
    hmm: Hmm, seed: int, extra_starts: Sequence[Params] = (), progress: Progress = silent
) -> tuple[list[Mode], Optimum]:
    """The distinct modes, heaviest first, and the maximum-likelihood fit."""
    density = Density(hmm)
    density(density.to_free(hmm.interior(guess(hmm, 0, seed))))  # compiles, before the search shows
    if hmm.spec.has_closed_form_em:
        optima = em.search(hmm, seed, extra_starts, progress)
        return _modes_from(density, _candidates(optima), silent), optima[0]
    starts = [guess(hmm, number, seed) for number in range(hmm.spec.sampler.starts)]
    found = _modes_from(density, [*starts, *extra_starts], progress)
    return found, _maximum_likelihood(density, found)


def _candidates(optima: Sequence[Optimum]) -> list[Params]:
    # A regime made of one repeated value reflects rounding or a stale feed, not the market.
    usable = [optimum for optimum in optima if optimum.collapsed_on < _FEWEST_TIES] or optima
    return [usable[n].params for n in _distinct([optimum.log_likelihood for optimum in usable])]


def _distinct(heights: Sequence[float]) -> list[int]:
    kept: list[int] = []
    for n in sorted(range(len(heights)), key=lambda n: -heights[n]):
        if not kept or heights[kept[-1]] - heights[n] > _SAME_HEIGHT:
            kept.append(n)
    return kept[:_MOST_CANDIDATES]


def _modes_from(density: Density, starts: Sequence[Params], progress: Progress) -> list[Mode]:
    modes = _climb(density, starts, progress)
    modes += _climb(density, _close_calls(density, max(modes, key=lambda mode: mode.log_mass)), silent)
    distinct: list[Mode] = []
    for mode in sorted(modes, key=lambda mode: -mode.logp):
        if not any(kept.is_near(mode) for kept in distinct):
            distinct.append(mode)
    return sorted(distinct, key=lambda mode: -mode.log_mass)


def _climb(density: Density, starts: Sequence[Params], progress: Progress) -> list[Mode]:
    def reach(free: ndarray) -> Summit:
        return maximise(density, free)

    def survey(summit: Summit) -> Mode:
        params = take(density.to_draws(summit.free[None]), 0)
        return Mode(params, summit.free, rescale(density, summit.free, summit.scales), summit.height)

    free = [density.to_free(density.hmm.interior(start)) for start in starts]
    summits = list(parallel.each(reach, free, progress, "Searching for optima"))
    # A climb that stalled, as one pressed against the ordering does, has not found an optimum.
    summits = [summit for summit in summits if summit.converged] or summits
    return [survey(summits[n]) for n in _distinct([summit.height for summit in summits])]


def _close_calls(density: Density, best: Mode) -> list[Params]:
    """Relabellings of neighbours that the ordering barely tells apart. Chains cannot cross to these."""
    spec, swaps = density.hmm.spec, []
    for k in range(0 if spec.is_categorical else spec.regimes - 1):
        order = np.arange(spec.regimes)
        order[[k, k + 1]] = k + 1, k
        swapped = relabel(best.params, order) | {spec.order_by: best.params[spec.order_by]}
        if density(density.to_free(swapped))[0] > best.logp - _WORTH_CLIMBING:
            swaps.append(swapped)
    return swaps


def _maximum_likelihood(density: Density, modes: Sequence[Mode]) -> Optimum:
    """By gradient, for models whose EM step has no closed form. The start follows the spec."""
    floor, optima = SIGMA_FLOOR * centre_and_spread(density.hmm.values)[1], []
    for mode in modes[:_MOST_REFINED]:
        summit = maximise(density.likelihood, mode.free, mode.scales)
        params = take(density.to_draws(summit.free[None]), 0)
        collapsed = float(np.sum(params.get("sigma", np.inf) < floor))
        optima.append(Optimum(params, summit.height, summit.converged, summit.iterations, collapsed))
    return min(optima, key=lambda optimum: (optimum.collapsed_on > 0, -optimum.log_likelihood))
