"""Forbidden transitions and fixed parameters.

A parameter's fixed values are an array of its shape, with NaN where it is free. A fixed entry keeps a
coordinate that only its prior sees, so every model is sampled in the same way.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import ndarray

from regimecast.model.component import Parameter
from regimecast.model.settings.fields import Fixed, Settings

type Coords = Mapping[str, tuple[str, ...]]


def shape_of(spec: Settings, name: str, parameter: Parameter, coords: Coords) -> tuple[int, ...]:
    return spec.rows_of(name), *(len(coords[dim]) for dim in parameter.dims[1:])


def fixed_values(spec: Settings, parameters: Mapping[str, Parameter], coords: Coords) -> dict[str, ndarray]:
    """Lay out what `spec` fixes or forbids. Raise `ValueError` for a constraint that cannot hold."""
    fixable = [
        name for name, each in parameters.items() if name == "A" or each.prior.support in ("real", "positive")
    ]
    found = {}
    for name, given in spec.fixed.items():
        if name not in fixable:
            raise ValueError(f"fixed names {name}, but only {', '.join(fixable)} can be fixed")
        found[name] = _lay_out(spec, name, parameters[name], coords, given)
        _check_values(spec, name, parameters[name], found[name])
    if spec.regimes > 1 and (spec.forbid or spec.left_to_right):
        A = found.setdefault("A", np.full((spec.regimes, spec.regimes), np.nan))
        for source, target in spec.forbid:
            A[position(coords["regime"], source, "forbid"), position(coords["regime"], target, "forbid")] = 0
        if spec.left_to_right:
            A[np.eye(len(A)) + np.eye(len(A), k=1) == 0] = 0
    if "A" in found:
        _check_rows(spec, found["A"])
    return found


def position(labels: tuple[str, ...], label: str, key: str) -> int:
    """Find a `label` that the spec's `key` names."""
    if label not in labels:
        raise ValueError(f"{key} names {label!r}, which is not among {', '.join(labels)}")
    return labels.index(label)


def _lay_out(spec: Settings, name: str, parameter: Parameter, coords: Coords, given: Fixed) -> ndarray:
    key = f"fixed.{name}"
    values = np.full(shape_of(spec, name, parameter, coords), np.nan)
    if not isinstance(given, Mapping):
        if np.size(given) not in (1, values.shape[-1]):
            raise ValueError(f"{key} must be one number or {values.shape[-1]}")
        values[:] = given
        return values
    if name in spec.shared:
        raise ValueError(f"{key} goes regime by regime, but {name} is shared")
    for regime, value in given.items():
        row = position(coords["regime"], regime, key)
        if not isinstance(value, Mapping):
            values[row] = value
        elif values.ndim == 1:
            raise ValueError(f"{key}.{regime} must be a number")
        else:
            for label, entry in value.items():
                values[row, position(coords[parameter.dims[1]], label, key)] = entry
    return values


def _check_values(spec: Settings, name: str, parameter: Parameter, values: ndarray) -> None:
    if parameter.prior.support == "positive" and (values <= parameter.lower).any():
        raise ValueError(f"fixed.{name} must be over {parameter.lower:g}")
    if name == spec.order_by and (np.diff(values[~np.isnan(values)]) <= 0).any():
        raise ValueError(f"fixed.{name} must ascend, since it orders the regimes")


def _check_rows(spec: Settings, A: ndarray) -> None:
    totals = np.nansum(A, axis=1)
    has_free_entry = np.isnan(A).any(axis=1)
    can_sum_to_one = np.where(has_free_entry, totals < 1, np.isclose(totals, 1))
    if (A < 0).any() or not can_sum_to_one.all():
        raise ValueError("what is fixed or forbidden in A must leave each row to sum to one")
    if spec.initial == "stationary" and not is_irreducible(A):
        raise ValueError('some regime can never be reached from another: set initial = "first" or "uniform"')


def is_irreducible(fixed: ndarray) -> bool:
    """Tell whether every regime can be reached from every other, given A's fixed values."""
    can_move = (fixed != 0) + np.eye(len(fixed))
    return bool(np.linalg.matrix_power(can_move, len(fixed)).all())


def as_data(fixed: ndarray) -> tuple[ndarray, ndarray]:
    """Return an array that is one where an entry is free, and the fixed values with zero elsewhere."""
    return np.isnan(fixed).astype(float), np.nan_to_num(fixed)


def with_fixed_values(name: str, values: Any, is_free: Any, fixed: Any) -> Any:
    """Put the fixed values, as `as_data` gives them, in place of those entries of `values`."""
    free = values * is_free
    if name == "A":  # The free entries share what is left, which keeps their Dirichlet prior.
        free *= (1 - fixed.sum(axis=-1, keepdims=True)) / (free.sum(axis=-1, keepdims=True) + 1e-300)
    return free + fixed


def is_determined(name: str, fixed: ndarray) -> ndarray:
    """Mark the entries that cannot vary: those that are fixed, and the only free one in a row of A."""
    is_free = np.isnan(fixed)
    if name == "A":
        return ~is_free | (is_free.sum(axis=-1, keepdims=True) == 1)
    return ~is_free


def count_fixed(name: str, fixed: ndarray) -> int:
    """Count the degrees of freedom that a parameter's fixed values take away."""
    by_row = (~np.isnan(fixed)).sum(axis=-1)
    if name == "A":
        by_row = np.minimum(by_row, len(fixed) - 1)
    return int(by_row.sum())
