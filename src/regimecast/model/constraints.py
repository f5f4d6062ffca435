"""Forbidden transitions and fixed parameters. A parameter's pins are its shape, with NaN where it is free.

A pinned entry keeps a coordinate that only its prior sees, so every model is sampled in the same way.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

if TYPE_CHECKING:
    from regimecast.model.spec import Spec

type Fixed = float | tuple[float, ...] | dict[str, float | dict[str, float]]


def pins_of(spec: "Spec") -> dict[str, ndarray]:
    """Raises ValueError for a constraint that cannot hold."""
    pins = {name: _fixed(spec, name, given) for name, given in spec.fixed.items()}
    if spec.regimes > 1 and (spec.forbid or spec.left_to_right):
        A = pins.setdefault("A", np.full(spec.shape_of("A"), np.nan))
        for move in spec.forbid:
            A[tuple(position(spec, "regime", name, "forbid") for name in move)] = 0
        if spec.left_to_right:
            A[np.eye(len(A)) + np.eye(len(A), k=1) == 0] = 0
    if "A" in pins:
        _check_rows(spec, pins["A"])
    return pins


def position(spec: "Spec", dim: str, label: str, key: str) -> int:
    if label not in (labels := spec.coords[dim]):
        raise ValueError(f"{key} names {label!r}, which is not among {', '.join(labels)}")
    return labels.index(label)


def _fixed(spec: "Spec", name: str, given: Fixed) -> ndarray:
    fixable = [
        key
        for key, each in spec.parameters.items()
        if key == "A" or each.prior.support in ("real", "positive")
    ]
    if name not in fixable:
        raise ValueError(f"fixed names {name}, but only {', '.join(fixable)} can be fixed")
    parameter, pins, key = spec.parameters[name], np.full(spec.shape_of(name), np.nan), f"fixed.{name}"
    if isinstance(given, Mapping):
        if name in spec.shared:
            raise ValueError(f"{key} goes regime by regime, but {name} is shared")
        for regime, value in given.items():
            row = position(spec, "regime", regime, key)
            if not isinstance(value, Mapping):
                pins[row] = value
            elif pins.ndim == 1:
                raise ValueError(f"{key}.{regime} must be a number")
            else:
                pins[row, [position(spec, parameter.dims[1], label, key) for label in value]] = [
                    *value.values()
                ]
    elif np.size(given) in (1, pins.shape[-1]):
        pins[:] = given
    else:
        raise ValueError(f"{key} must be one number or {pins.shape[-1]}")
    if parameter.prior.support == "positive" and (pins <= parameter.lower).any():
        raise ValueError(f"{key} must be over {parameter.lower:g}")
    if name == spec.order_by and (np.diff(pins[~np.isnan(pins)]) <= 0).any():
        raise ValueError(f"{key} must ascend, since it orders the regimes")
    return pins


def _check_rows(spec: "Spec", A: ndarray) -> None:
    totals, has_free = np.nansum(A, axis=1), np.isnan(A).any(axis=1)
    if (A < 0).any() or not np.where(has_free, totals < 1, np.isclose(totals, 1)).all():
        raise ValueError("what is fixed or forbidden in A must leave each row to sum to one")
    if spec.initial == "stationary" and not is_irreducible(A):
        raise ValueError('some regime can never be reached from another: set initial = "first" or "uniform"')


def is_irreducible(pins: ndarray) -> bool:
    return bool(np.linalg.matrix_power((pins != 0) + np.eye(len(pins)), len(pins)).all())


def as_data(pins: ndarray) -> tuple[ndarray, ndarray]:
    """One where an entry is free, and the pinned values."""
    return np.isnan(pins).astype(float), np.nan_to_num(pins)


def pinned(name: str, values: Any, is_free: Any, pins: Any) -> Any:
    free = values * is_free
    if name == "A":  # the free entries share what is left, which keeps their Dirichlet prior
        free *= (1 - pins.sum(axis=-1, keepdims=True)) / (free.sum(axis=-1, keepdims=True) + 1e-300)
    return free + pins


def is_determined(name: str, pins: ndarray) -> ndarray:
    is_free = np.isnan(pins)
    return ~is_free | (is_free.sum(axis=-1, keepdims=True) == 1) if name == "A" else ~is_free


def count_pinned(item: tuple[str, ndarray]) -> int:
    """The degrees of freedom that a parameter's pins take away."""
    name, counts = item[0], (~np.isnan(item[1])).sum(axis=-1)
    return int(np.minimum(counts, len(item[1]) - 1).sum() if name == "A" else counts.sum())
