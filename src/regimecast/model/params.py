"""Parameter values are a dict of arrays in the transformed series' units, for one point or many draws."""

import numpy as np
from numpy import ndarray

type Params = dict[str, ndarray]


def stack(points: list[Params]) -> Params:
    return {name: np.stack([point[name] for point in points]) for name in points[0]}


def take(draws: Params, which: int | slice | ndarray) -> Params:
    return {name: values[which] for name, values in draws.items()}


def split(draws: Params, size: int) -> list[Params]:
    """Cut the draws into batches of at most `size`."""
    return [take(draws, slice(first, first + size)) for first in range(0, len(draws["A"]), size)]


def spaced(draws: Params, most: int) -> ndarray:
    """Return the positions of up to `most` evenly spaced draws."""
    size = len(draws["A"])
    return np.linspace(0, size - 1, min(most, size)).round().astype(int)


def mean_of(draws: Params) -> Params:
    return {name: values.mean(axis=0) for name, values in draws.items()}
