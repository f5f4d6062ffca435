"""From a model to its posterior: find the modes, sample each that holds mass, and weight them by evidence."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from regimecast.inference.chains import Chains, chain_statistics
from regimecast.inference.em import Optimum
from regimecast.inference.posterior import Effort, Posterior
from regimecast.inference.reweighting import begin
from regimecast.inference.sampling import mode_search
from regimecast.inference.sampling.bagging import bag
from regimecast.inference.sampling.log_density import LogDensity
from regimecast.inference.sampling.mode_sampling import sample_modes
from regimecast.model import Hmm, Params, stack
from regimecast.progress import Progress

_LEAST_SHARE, _MOST_MODES = 0.01, 6  # by Laplace's approximation, which can be out by a factor of three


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
    began = time.perf_counter()
    parts = sample_modes(density, modes[:count], seed, effort, progress)
    seconds = time.perf_counter() - began
    heaviest_first = sorted(range(count), key=lambda n: -parts[n].log_mass)
    modes[:count], parts = [modes[n] for n in heaviest_first], [parts[n] for n in heaviest_first]
    log_masses[:count] = [part.log_mass for part in parts]

    points = np.array([part.points for part in parts])
    draws = density.in_order(np.vstack([part.points for part in parts]))
    common = [name for name in parts[0].stats if all(name in part.stats for part in parts)]
    stats = {name: np.vstack([part.stats[name] for part in parts]) for name in common}
    statistics, measures = chain_statistics(draws, stats, spec)
    if "accepted" in stats:
        measures = {name: np.array([part.measures[name] for part in parts]) for name in parts[0].measures}
    chains = Chains(draws, stats, statistics, measures, len(hmm), seconds, np.array([x.error for x in parts]))
    # Each labelling of an exchangeable model holds as much again.
    log_volumes = log_masses + math.lgamma(spec.regimes + 1) * spec.is_exchangeable
    log_volumes -= [hmm.log_likelihood(mode.params) for mode in modes]
    posterior = Posterior.of(hmm, chains, stack([mode.params for mode in modes]), log_volumes)
    if count > 1:
        posterior = posterior.resampled(np.random.default_rng([seed, len(hmm)]))
    highest = max(modes, key=lambda mode: mode.logp)  # unlike the heaviest, the same on every seed
    # Shuffled blocks would undo the order in time that a one-way chain describes.
    if effort.resamples and not spec.is_one_way and needs_bagging(hmm, highest.params):
        bagged = bag(density, modes, log_masses, points, effort.resamples, progress)
        posterior = replace(posterior, bagged=begin(hmm, bagged))
    return posterior, best
