"""Starting points for the search, from rough labellings of the series."""

import numpy as np
from numpy import ndarray

from regimecast.model import Hmm, Params
from regimecast.model.constraints import as_data, with_fixed_values

_LONGEST_WINDOW = 60
_FEWEST_STEPS = 3  # A labelling gives each regime about this many steps at least.


def guess(hmm: Hmm, number: int, seed: int) -> Params:
    """Return the starting point with this `number`, for this seed."""
    spec = hmm.spec
    observed = hmm.observed
    rng = np.random.default_rng([seed, number])
    feature = observed.emission.start_feature(observed, number, rng)
    if spec.left_to_right:
        labels = _consecutive_labels(len(observed), spec.regimes, rng)
    else:
        labels = _quantile_labels(feature, spec.regimes, rng)
    dynamics_guess = observed.dynamics.first_guess(observed, labels, number)
    emission_guess = observed.emission.first_guess(observed, labels, number)
    params = dynamics_guess | emission_guess
    for name in spec.shared:
        if name in params:
            params[name] = np.stack([params[name].mean(axis=0)] * spec.regimes)
    return {name: params[name] for name in ("initial", *hmm.model.parameters)}


def interior(hmm: Hmm, params: Params) -> Params:
    """Move `params` off any boundary, where maximum likelihood may end but no chain can start."""
    spec = hmm.spec
    inside = dict(hmm.in_order(params))
    for name, fixed_values in hmm.model.fixed_values.items():
        if name != "A":
            inside[name] = with_fixed_values(name, inside[name], *as_data(fixed_values))
    for name, parameter in hmm.model.parameters.items():
        if parameter.prior.support == "simplex":
            rows = inside[name] + spec.regimes / len(hmm)
            inside[name] = rows / rows.sum(axis=1, keepdims=True)
        if parameter.is_correlation:
            inside[name] = 0.999 * inside[name] + 0.001 * np.eye(len(spec.series))
    key = hmm.model.ordered_by
    if key:
        # The ordering is strict, so ties are broken by a small fraction of the smallest scale.
        separation = 1e-3 * np.abs(params[hmm.emission.scale or key]).min()
        inside[key] = np.sort(inside[key]) + separation * np.arange(spec.regimes)
    return inside


def _consecutive_labels(size: int, regimes: int, rng: np.random.Generator) -> ndarray:
    """Label the steps with regimes that follow each other once, at random change points."""
    shares = rng.dirichlet(np.ones(regimes))
    lengths = _FEWEST_STEPS + rng.multinomial(size - _FEWEST_STEPS * regimes, shares)
    return np.repeat(np.arange(regimes), lengths)


def _quantile_labels(feature: ndarray, regimes: int, rng: np.random.Generator) -> ndarray:
    """Label the steps by cutting a running mean of `feature` at random quantiles."""
    size = len(feature)
    longest_window = max(1, min(_LONGEST_WINDOW, size / 10))
    half_window = int(longest_window ** rng.random()) // 2
    padded = np.pad(feature - feature.mean(), (half_window + 1, half_window))
    totals = np.cumsum(padded)
    running_sums = totals[2 * half_window + 1 :] - totals[:size]

    shares = rng.dirichlet(np.full(regimes, 2.0)) + _FEWEST_STEPS / size
    cuts = size * np.cumsum(shares / shares.sum())[:-1]
    labels = np.empty(size, int)
    labels[np.argsort(running_sums)] = np.searchsorted(cuts, np.arange(size), side="right")
    return labels
