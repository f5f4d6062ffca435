"""The steps of a fit: find the modes, sample each that holds mass, weight them by evidence, and bag."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy import ndarray
from scipy.special import softmax

from regimecast.inference.chains import Chains, chain_statistics
from regimecast.inference.em import Optimum
from regimecast.inference.posterior import Posterior
from regimecast.inference.reweighting import begin
from regimecast.inference.sampling import mode_search
from regimecast.inference.sampling.bagging import bag
from regimecast.inference.sampling.log_density import LogDensity
from regimecast.inference.sampling.mode_sampling import ModeDraws, sample_modes
from regimecast.inference.sampling.mode_search import Mode
from regimecast.inference.sampling.options import SamplingOptions
from regimecast.model import Hmm, Params, stack
from regimecast.progress import Progress

# A mode's share is judged by Laplace's approximation, which can be out by a factor of three.
_LEAST_SHARE = 0.01
_MOST_MODES = 6


def sample(
    hmm: Hmm,
    seed: int,
    sampling_options: SamplingOptions,
    needs_bagging: Callable[[Hmm, Params], bool],
    extra_starts: Sequence[Params],
    progress: Progress,
) -> tuple[Posterior, Optimum]:
    """Return the posterior and the maximum-likelihood fit."""
    density = LogDensity(hmm)
    modes, optimum = mode_search.search(hmm, seed, extra_starts, progress)
    count = _count_worth_sampling(modes)

    began = time.perf_counter()
    samples = sample_modes(density, modes[:count], seed, sampling_options, progress)
    seconds = time.perf_counter() - began

    # Sampling measures the modes' masses better than Laplace's approximation, which can change their order.
    order = sorted(range(count), key=lambda number: -samples[number].log_mass)
    samples = [samples[number] for number in order]
    rivals = modes[count:]
    modes = [modes[number] for number in order] + rivals
    log_masses = np.array([each.log_mass for each in samples] + [rival.log_mass for rival in rivals])

    chains = _join_chains(density, samples, seconds)
    mode_params = stack([mode.params for mode in modes])
    posterior = Posterior.of(hmm, chains, mode_params, _log_volumes(hmm, modes, log_masses))
    if count > 1:
        posterior = posterior.resampled(np.random.default_rng([seed, len(hmm)]))

    # Unlike the heaviest mode, the highest is the same on every seed.
    highest = max(modes, key=lambda mode: mode.logp)
    # Shuffled blocks would undo the order in time that a one-way chain describes.
    if sampling_options.resamples and not hmm.model.is_one_way and needs_bagging(hmm, highest.params):
        points = np.array([each.points for each in samples])
        bagged = bag(density, modes, log_masses, points, sampling_options.resamples, progress)
        posterior = replace(posterior, bagged=begin(hmm, bagged))
    return posterior, optimum


def _count_worth_sampling(modes: Sequence[Mode]) -> int:
    """Count the modes that hold enough of the mass to be sampled."""
    shares = softmax([mode.log_mass for mode in modes])
    return min(int((shares >= _LEAST_SHARE).sum()), _MOST_MODES)


def _join_chains(density: LogDensity, samples: Sequence[ModeDraws], seconds: float) -> Chains:
    """Put the modes' chains one after another, with the statistics that all of them have."""
    draws = density.in_order(np.vstack([each.points for each in samples]))
    stats = {}
    for name in samples[0].stats:
        if all(name in each.stats for each in samples):
            stats[name] = np.vstack([each.stats[name] for each in samples])
    statistics, measures = chain_statistics(draws, stats, density.hmm.model)
    if "accepted" in stats:  # Metropolis sampled every mode.
        measures = {name: np.array([each.measures[name] for each in samples]) for name in samples[0].measures}
    return Chains(
        draws=draws,
        stats=stats,
        statistics=statistics,
        measures=measures,
        steps=len(density.hmm),
        seconds=seconds,
        evidence_errors=np.array([each.error for each in samples]),
    )


def _log_volumes(hmm: Hmm, modes: Sequence[Mode], log_masses: ndarray) -> ndarray:
    """Return each mode's log-mass less its log-likelihood."""
    if hmm.model.is_exchangeable:
        # Each relabelling of a mode holds as much mass again.
        log_masses = log_masses + math.lgamma(hmm.spec.regimes + 1)
    return log_masses - [hmm.log_likelihood(mode.params) for mode in modes]
