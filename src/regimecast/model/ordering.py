"""What can rank the regimes of a joint model."""

from collections.abc import Callable
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy import ndarray

from regimecast.model.params import Params

if TYPE_CHECKING:
    from regimecast.model.spec import Spec

_CLEAR_GAP = 0.15


class Key(NamedTuple):
    words: str
    of: Callable[[Params], ndarray]  # by regime. A gap of one is a like contrast in every key


def joint_keys(spec: "Spec") -> dict[str, Key]:
    """By the name that `order_by` takes, in order of preference."""

    def level(n: int) -> Key:
        return Key(
            f"the level of {names[n]}",
            lambda x: x["mu"][..., n] / x["sigma"][..., n].mean(-1, keepdims=True) / 3,
        )

    def scale(n: int) -> Key:
        return Key(f"the volatility of {names[n]}", lambda x: np.log(x["sigma"][..., n]))

    def correlation(rows: list[int], columns: list[int], words: str) -> Key:
        return Key(words, lambda x: np.arctanh(x["corr"][..., rows, columns].mean(axis=-1)))

    names, every = spec.series, range(len(spec.series))
    levels = [n for n in every if spec.are_levels[n] and not spec.mean.lags]
    keys = {f"mu[{names[n]}]": level(n) for n in levels if n == 0}
    keys |= {f"sigma[{names[0]}]": scale(0)} if len(names) == 2 else {}
    keys |= {"sigma": Key("the mean volatility", lambda x: np.log(x["sigma"]).mean(axis=-1))}
    keys |= {f"mu[{names[n]}]": level(n) for n in levels} | {f"sigma[{names[n]}]": scale(n) for n in every}
    if spec.covariance != "diagonal":
        pairs = list(combinations(every, 2))
        words = "the mean correlation" if len(pairs) > 1 else f"the correlation of {names[0]} and {names[1]}"
        keys["corr"] = correlation([i for i, _ in pairs], [j for _, j in pairs], words)
        for i, j in pairs:
            keys[f"corr[{names[i]}, {names[j]}]"] = correlation(
                [i], [j], f"the correlation of {names[i]} and {names[j]}"
            )
    others = {
        f"mu[{names[n]}]": level(n)._replace(words=f"the mean of {names[n]}")
        for n in every
        if n not in levels
    }
    keys |= others | {"mu": level(0)}
    return {name: key for name, key in keys.items() if name.partition("[")[0] not in spec.shared} or keys


def clearest_key(spec: "Spec", params: Params) -> str:
    """The first that leaves a clear gap between all neighbours, or else the one with the widest."""
    gaps = {
        name: np.diff(np.sort(key.of(params))).min(initial=np.inf) for name, key in joint_keys(spec).items()
    }
    return max(gaps, key=lambda name: min(gaps[name], _CLEAR_GAP))
