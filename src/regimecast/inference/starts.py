"""Starting points for the search, from rough labellings of the series."""

import numpy as np
from numpy import ndarray

from regimecast.model import Hmm, Params
from regimecast.model.constraints import as_data, pinned

_LONGEST_WINDOW = 60


def guess(hmm: Hmm, number: int, seed: int) -> Params:
    """The `number`th start for this seed."""
    spec, hmm, rng = hmm.spec, hmm.observed, np.random.default_rng([seed, number])
    feature = hmm.emission.start_feature(hmm, number, rng)
    labels = (
        _in_turn(len(hmm), spec.regimes, rng)
        if spec.left_to_right
        else _rough_labels(feature, spec.regimes, rng)
    )
    params = hmm.dynamics.first_guess(hmm, labels, number) | hmm.emission.first_guess(hmm, labels, number)
    params |= {
        name: np.stack([params[name].mean(axis=0)] * spec.regimes) for name in spec.shared if name in params
    }
    return {name: params[name] for name in ("initial", *spec.parameters)}


def interior(hmm: Hmm, params: Params) -> Params:
    """Maximum likelihood may end on a boundary, where no chain can start. This steps back from it."""
    spec, inside = hmm.spec, hmm.in_order(params)
    for name, pins in spec.pins.items():
        if name != "A":
            inside = inside | {name: pinned(name, inside[name], *as_data(pins))}
    for name, parameter in spec.parameters.items():
        if parameter.prior.support == "simplex":
            rows = inside[name] + spec.regimes / len(hmm)
            inside[name] = rows / rows.sum(axis=1, keepdims=True)
        if parameter.is_correlation:
            inside[name] = 0.999 * inside[name] + 0.001 * np.eye(len(spec.series))
    if key := spec.ordered_by:
        inside[key] = np.sort(inside[key]) + 1e-3 * np.abs(
            params[hmm.emission.scale or key]
        ).min() * np.arange(spec.regimes)
    return inside


def _in_turn(size: int, count: int, rng: np.random.Generator) -> ndarray:
    """Regimes that follow each other once, with random change points."""
    return np.repeat(np.arange(count), 3 + rng.multinomial(size - 3 * count, rng.dirichlet(np.ones(count))))


def _rough_labels(feature: ndarray, count: int, rng: np.random.Generator) -> ndarray:
    """Cut a running mean of `feature` at random quantiles."""
    size = len(feature)
    half_window = int(max(1, min(_LONGEST_WINDOW, size / 10)) ** rng.random()) // 2
    totals = np.cumsum(np.pad(feature - feature.mean(), (half_window + 1, half_window)))
    smooth = totals[2 * half_window + 1 :] - totals[:size]

    shares = rng.dirichlet(np.full(count, 2.0)) + 3 / size
    cuts = size * np.cumsum(shares / shares.sum())[:-1]
    labels = np.empty(size, int)
    labels[np.argsort(smooth)] = np.searchsorted(cuts, np.arange(size), side="right")
    return labels
