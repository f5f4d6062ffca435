"""Parameter values: a dict of arrays in the transformed series' own units, for one point or many draws."""

from dataclasses import dataclass, field

import numpy as np
from numpy import ndarray

type Params = dict[str, ndarray]

DIMS: dict[str, tuple[str, ...]] = {
    "initial": ("regime",),
    "mu": ("regime",),
    "beta": ("regime", "mean_term"),
    "sigma": ("regime",),
    "gamma": ("regime", "scale_term"),
    "nu": ("regime",),
    "skew": ("regime",),
    "B": ("regime", "symbol"),
    "A": ("regime", "next_regime"),
    "delta": ("regime", "next_regime", "transition_term"),
}
CHAINS = 4


@dataclass(frozen=True, eq=False)
class Chains:
    draws: Params  # one chain after another along the first axis
    stats: dict[str, ndarray]  # (chain, draw), under ArviZ's names
    seconds: float
    # ArviZ's statistics of these draws, once taken. They are stored, which spares an update its import.
    measures: dict[str, list[float]] = field(default_factory=dict, init=False)


def stack(points: list[Params]) -> Params:
    return {name: np.stack([point[name] for point in points]) for name in points[0]}


def take(draws: Params, which: int | slice | ndarray) -> Params:
    return {name: values[which] for name, values in draws.items()}


def split(draws: Params, size: int) -> list[Params]:
    return [take(draws, slice(first, first + size)) for first in range(0, len(draws["A"]), size)]


def spaced(draws: Params, most: int) -> ndarray:
    """The positions of up to `most` evenly spaced draws."""
    size = len(draws["A"])
    return np.linspace(0, size - 1, min(most, size)).round().astype(int)


def mean_of(draws: Params) -> Params:
    return {name: values.mean(axis=0) for name, values in draws.items()}


def relabel(params: Params, order: ndarray) -> Params:
    """The same model with regime `order[k]` renamed `k`."""
    relabelled = {}
    for name, values in params.items():
        for axis, dim in enumerate(DIMS[name]):
            if dim.endswith("regime"):
                values = values.take(order, axis)
        relabelled[name] = values
    return relabelled
