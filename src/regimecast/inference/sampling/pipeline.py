"""From a model to its posterior: find the modes, sample each that holds mass, and weight them by evidence."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy.special import softmax

from regimecast.inference.chains import Chains, chain_statistics
from regimecast.inference.em import Optimum
from regimecast.inference.posterior import Effort, Posterior
from regimecast.inference.reweighting import begin
from regimecast.inference.sampling import mode_search, nuts
from regimecast.inference.sampling.bagging import bag
from regimecast.inference.sampling.evidence import log_integral
from regimecast.inference.sampling.log_density import LogDensity
from regimecast.inference.sampling.mode_search import Mode
from regimecast.inference.sampling.partition import Part
from regimecast.inference.sampling.preconditioner import Preconditioner
from regimecast.model import Hmm, Params, stack
from regimecast.progress import Progress, renamed

_LEAST_SHARE, _MOST_MODES = 0.01, 6  # by Laplace's approximation, which can be out by a factor of three
_SCATTER = 2.0  # in posterior sds: R-hat needs starts that lie wider than the posterior


class _Sampled(NamedTuple):
    points: ndarray
    stats: dict[str, ndarray]
    seconds: float
    log_mass: float
    error: float  # of that; NaN if it is Laplace's


def sample(
    hmm: Hmm,
    seed: int,
    effort: Effort,
    needs_bagging: Callable[[Hmm, Params], bool],
    extra_starts: Sequence[Params],
    progress: Progress,
) -> tuple[Posterior, Optimum]:
    spec, density = hmm.spec, LogDensity(hmm)
    modes, best = mode_search.search(hmm, seed, extra_starts, progress)
    log_masses = np.array([mode.log_mass for mode in modes])
    count = min(int((softmax(log_masses) >= _LEAST_SHARE).sum()), _MOST_MODES)
    parts = []
    for n in range(count):
        stage = renamed(progress, f"{{}} mode {n + 1} of {count}") if count > 1 else progress
        parts.append(_sample_mode(density, modes[n], modes[:count], seed, effort, stage))
    heaviest_first = sorted(range(count), key=lambda n: -parts[n].log_mass)
    modes[:count], parts = [modes[n] for n in heaviest_first], [parts[n] for n in heaviest_first]
    log_masses[:count] = [part.log_mass for part in parts]

    def in_order(points: ndarray) -> Params:
        draws = density.constrain(points.reshape(-1, points.shape[-1]))
        return hmm.in_order(draws) if spec.ordered_by and not spec.pins else draws

    points = np.array([part.points for part in parts])
    draws, stats = (
        in_order(points),
        {name: np.vstack([x.stats[name] for x in parts]) for name in parts[0].stats},
    )
    seconds, errors = sum(part.seconds for part in parts), np.array([part.error for part in parts])
    chains = Chains(draws, stats, *chain_statistics(draws, stats, spec), len(hmm), seconds, errors)
    # Each labelling of an exchangeable model holds as much again.
    log_volumes = log_masses + math.lgamma(spec.regimes + 1) * spec.is_exchangeable
    log_volumes -= [hmm.log_likelihood(mode.params) for mode in modes]
    posterior = Posterior.of(hmm, chains, stack([mode.params for mode in modes]), log_volumes)
    if count > 1:
        posterior = posterior.resampled(np.random.default_rng([seed, len(hmm)]))
    highest = max(modes, key=lambda mode: mode.logp)  # unlike the heaviest, the same on every seed
    if effort.resamples and needs_bagging(hmm, highest.params):
        bagged = bag(density, modes, log_masses, points, effort.resamples, progress)
        posterior = replace(posterior, bagged=begin(hmm, in_order(bagged)))
    return posterior, best


def _sample_mode(
    density: LogDensity, mode: Mode, modes: Sequence[Mode], seed: int, effort: Effort, progress: Progress
) -> _Sampled:
    part, preconditioner = Part.of(mode, modes, density), Preconditioner.around(mode, density)
    target = preconditioner.of(part.restrict(density.posterior))

    def start(chain_seed: int) -> ndarray:
        z = np.random.default_rng(chain_seed).normal(0, _SCATTER, len(mode.point))
        least = part.log_share(preconditioner.to_point(0 * z)[0]) - 2
        while part.log_share(preconditioner.to_point(z)[0]) < least:
            z *= 0.8  # another mode holds that point, and the chain could stay there
        return z

    z, stats, seconds = nuts.sample(density.hmm, target, start, seed, effort.adaptation, progress)
    log_mass, error = mode.log_mass, math.nan
    if len(modes) > 1 or effort.needs_evidence:
        log_mass, error = log_integral(target.values, z, stats["lp"], np.random.default_rng(seed))
        log_mass += np.linalg.slogdet(mode.scales)[1]
    points, log_stretch = map(np.array, zip(*map(preconditioner.to_point, np.vstack(list(z))), strict=True))
    stats["lp"] = stats["lp"] - (log_stretch + [part.log_share(point) for point in points]).reshape(
        len(z), -1
    )
    if effort.is_thorough:
        log_prior, log_jacobian = (values.reshape(len(z), -1) for values in density.log_prior(points))
        stats |= {"log_prior": log_prior, "log_likelihood_total": stats["lp"] - log_prior - log_jacobian}
    return _Sampled(points, stats, seconds, log_mass, error)
