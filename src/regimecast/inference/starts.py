"""Starting guesses for the search, from rough labellings of the series."""

import numpy as np
from numpy import ndarray

from regimecast.model.hmm import Hmm
from regimecast.model.params import Params

_LONGEST_WINDOW = 60
_FIRST_GUESSES = {"gamma": 0.0, "delta": 0.0, "skew": 0.0, "nu": 8.0}


def centre_and_spread(values: ndarray) -> tuple[float, float]:
    """The mean and sd with the extreme 1% pulled in, so that one bad tick does not set the scale."""
    trimmed = np.clip(values, *np.quantile(values, [0.005, 0.995], method="nearest"))
    usable = trimmed if np.ptp(trimmed) > 0 else values
    return float(usable.mean()), float(usable.std())


def pooled_regression(hmm: Hmm, chosen: ndarray | slice = slice(None)) -> tuple[ndarray, ndarray]:
    """The slopes of the mean's terms on the chosen steps, and what they leave of each value."""
    if "mean" not in hmm.data:
        return np.zeros(0), hmm.values[chosen]
    terms, y = hmm.data["mean"][:, chosen].T, hmm.values[chosen]
    units = np.abs(hmm.data["mean"]).max(axis=1)
    slopes = np.linalg.lstsq((terms - terms.mean(axis=0)) / units, y - y.mean())[0] / units
    return slopes, y - terms @ slopes


def guess(hmm: Hmm, number: int, seed: int) -> Params:
    """The `number`th start for this seed."""
    spec, count = hmm.spec, hmm.spec.regimes
    labels = _rough_labels(hmm, number, np.random.default_rng([seed, number]))
    moves = np.bincount(labels[:-1] * count + labels[1:], minlength=count**2).reshape(count, count) + 1.0
    params = {"initial": np.full(count, 1 / count), "A": moves / moves.sum(axis=1, keepdims=True)}
    for name in _FIRST_GUESSES.keys() & set(spec.parameters):
        params[name] = np.full((count, *spec.shape_of(name)[1:]), _FIRST_GUESSES[name])
    if spec.symbols:
        seen = np.array(
            [np.bincount(hmm.values[labels == k], minlength=len(spec.symbols)) for k in range(count)]
        )
        smoothed = seen + 0.1 * seen.mean()
        return params | {"B": smoothed / smoothed.sum(axis=1, keepdims=True)}

    slopes, left = pooled_regression(hmm)
    regressions = [(slopes, left[labels == k]) for k in range(count)]
    if number % 2 and not {"mu", "beta"} & set(spec.shared) and np.bincount(labels).min() > 5 * len(slopes):
        regressions = [pooled_regression(hmm, labels == k) for k in range(count)]
    params["mu"] = np.array([rest.mean() for _, rest in regressions])
    params["sigma"] = np.array(
        [max(rest.std(), 0.02 * centre_and_spread(left)[1]) for _, rest in regressions]
    )
    if len(slopes):
        params["beta"] = np.array([own for own, _ in regressions])
    return params | {name: np.stack([params[name].mean(axis=0)] * count) for name in spec.shared}


def _rough_labels(hmm: Hmm, number: int, rng: np.random.Generator) -> ndarray:
    """Cut a running mean of some feature at random quantiles."""
    size, count = len(hmm), hmm.spec.regimes
    feature = _feature(hmm, number, rng)
    half_window = int(max(1, min(_LONGEST_WINDOW, size / 10)) ** rng.random()) // 2
    totals = np.cumsum(np.pad(feature - feature.mean(), (half_window + 1, half_window)))
    smooth = totals[2 * half_window + 1 :] - totals[:size]

    shares = rng.dirichlet(np.full(count, 2.0)) + 3 / size
    cuts = size * np.cumsum(shares / shares.sum())[:-1]
    labels = np.empty(size, int)
    labels[np.argsort(smooth)] = np.searchsorted(cuts, np.arange(size), side="right")
    return labels


def _feature(hmm: Hmm, number: int, rng: np.random.Generator) -> ndarray:
    """Three starts in four follow what orders the regimes, level or swing, and the rest follow the other."""
    if hmm.spec.symbols:
        return rng.normal(size=len(hmm.spec.symbols))[hmm.values]
    left = pooled_regression(hmm)[1]
    if (hmm.spec.order_by == "mu") == (number % 4 == 3):
        return np.abs(left - np.median(left))
    return hmm.values if rng.random() < 0.5 else left
