"""The posterior's modes, and how its mass divides among them by Laplace's approximation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy import ndarray

from regimecast.errors import InputError
from regimecast.inference import em
from regimecast.inference.em import Optimum
from regimecast.inference.sampling.log_density import LogDensity
from regimecast.inference.sampling.optimise import Maximum, inverse_hessian_root, maximise
from regimecast.inference.starts import guess, interior
from regimecast.model import Hmm, Params, centre_and_spread, take
from regimecast.model.emissions.location_scale import SCALE_FLOOR
from regimecast.progress import Progress, silent
from regimecast.runtime import parallel

_MOST_CANDIDATES, _MOST_REFINED = 12, 4
_SAME_VALUE = 0.02  # in log-likelihood or log-density
_SAME_MODE = 1.0  # in posterior sds
_FEWEST_TIES = 4.5  # observations that share one value
_REACH = 25.0  # in log-likelihood: a joint model's optima further below the best hold no mass
_WORTH_OPTIMISING = 15.0  # how far below the best mode a relabelling of it may start


@dataclass(frozen=True, eq=False)
class Mode:
    params: Params
    point: ndarray
    scales: ndarray  # point + scales @ z is roughly the posterior, for standard normal z
    logp: float

    @property
    def log_mass(self) -> float:
        return self.logp + np.linalg.slogdet(np.sqrt(2 * np.pi) * self.scales)[1]

    def is_near(self, other: "Mode") -> bool:
        return bool(np.linalg.norm(np.linalg.solve(self.scales, other.point - self.point)) < _SAME_MODE)


def search(
    hmm: Hmm, seed: int, extra_starts: Sequence[Params] = (), progress: Progress = silent
) -> tuple[list[Mode], Optimum]:
    """The distinct modes, heaviest first, and the maximum-likelihood fit."""
    density = LogDensity(hmm)
    if hmm.has_em_step:
        optima = em.search(hmm, seed, extra_starts, progress)
        return _modes_from(density, _candidates(hmm, optima), silent), optima[0]
    starts = [guess(hmm, number, seed) for number in range(hmm.spec.sampler.starts)]
    if hmm.spec.is_joint and not hmm.spec.mean.lags:  # with so many parameters, each gradient search is slow
        plain = em.gaussian_likeness(hmm)
        ends = _candidates(plain, em.search(plain, seed, (), progress), np.inf)[:_MOST_REFINED]
        starts = [starts[0] | end for end in ends]
    found = _modes_from(density, [*starts, *extra_starts], progress)
    return found, _maximum_likelihood(density, found)


def _candidates(hmm: Hmm, optima: Sequence[Optimum], reach: float = _REACH) -> list[Params]:
    # A regime made of one repeated value reflects rounding or a stale feed, not the market.
    usable = [optimum for optimum in optima if optimum.collapsed_on < _FEWEST_TIES] or optima
    if hmm.spec.is_joint:
        least = max(each.log_likelihood for each in usable) - reach - hmm.free_parameters / 10
        usable = [optimum for optimum in usable if optimum.log_likelihood >= least]
    return [usable[n].params for n in _distinct([optimum.log_likelihood for optimum in usable])]


def _distinct(values: Sequence[float]) -> list[int]:
    kept: list[int] = []
    for n in sorted(range(len(values)), key=lambda n: -values[n]):
        if not kept or values[kept[-1]] - values[n] > _SAME_VALUE:
            kept.append(n)
    return kept[:_MOST_CANDIDATES]


def _modes_from(density: LogDensity, starts: Sequence[Params], progress: Progress) -> list[Mode]:
    modes = _optimise(density, starts, progress)
    modes += _optimise(density, _near_swaps(density, max(modes, key=lambda mode: mode.log_mass)), silent)
    distinct: list[Mode] = []
    for mode in sorted(modes, key=lambda mode: -mode.logp):
        if not any(kept.is_near(mode) for kept in distinct):
            distinct.append(mode)
    return sorted(distinct, key=lambda mode: -mode.log_mass)


def _optimise(density: LogDensity, starts: Sequence[Params], progress: Progress) -> list[Mode]:
    def as_mode(maximum: Maximum) -> Mode:
        hmm, point, scales = density.hmm, maximum.point, maximum.scales
        params = take(density.constrain(point[None]), 0)
        if not density.ordered_by and not hmm.spec.left_to_right:
            moved = density.relabelling(np.argsort(hmm.ordering_key(params), kind="stable"))
            params, point, scales = hmm.in_order(params), point[moved], scales[moved]
        return Mode(params, point, inverse_hessian_root(density, point, scales), maximum.value)

    points = [density.unconstrain(interior(density.hmm, start)) for start in starts]
    maxima = list(parallel.each(partial(maximise, density), points, progress, "Searching for optima"))
    if not any(maximum.value > -1e99 for maximum in maxima) and maxima:
        raise InputError("this model gives the data no chance at any of its starting points")
    # A search that stalled, as one pressed against the ordering does, has not found an optimum.
    maxima = [maximum for maximum in maxima if maximum.converged] or maxima
    return [as_mode(maxima[n]) for n in _distinct([maximum.value for maximum in maxima])]


def _near_swaps(density: LogDensity, best: Mode) -> list[Params]:
    """Relabellings of neighbours that the ordering barely tells apart. Chains cannot cross to these."""
    spec, swaps = density.hmm.spec, []
    for k in range(spec.regimes - 1 if density.ordered_by else 0):
        order = np.arange(spec.regimes)
        order[[k, k + 1]] = k + 1, k
        swapped = density.hmm.relabel(best.params, order) | {spec.order_by: best.params[spec.order_by]}
        swapped = interior(density.hmm, swapped) if spec.pins else swapped
        if density(density.unconstrain(swapped))[0] > best.logp - _WORTH_OPTIMISING:
            swaps.append(swapped)
    return swaps


def _maximum_likelihood(density: LogDensity, modes: Sequence[Mode]) -> Optimum:
    """By gradient, for models whose EM step has no closed form. The start follows the spec."""
    floor, optima = SCALE_FLOOR * centre_and_spread(density.hmm.view().observed.values)[1], []
    for mode in modes[:_MOST_REFINED]:
        maximum = maximise(density.likelihood, mode.point, mode.scales)
        params = take(density.constrain(maximum.point[None]), 0)
        params = params if density.ordered_by else density.hmm.in_order(params)
        collapsed = float(np.sum(params.get(density.hmm.emission.scale or "", np.inf) < floor))
        optima.append(Optimum(params, maximum.value, maximum.converged, maximum.iterations, collapsed))
    return min(optima, key=lambda optimum: (optimum.collapsed_on > 0, -optimum.log_likelihood))
