"""What the PyMC model is made of: its data, its free variables and its structure. PyMC is not imported."""

from typing import Any

import numpy as np
from numpy import ndarray

from regimecast.model import Hmm, Params, bijectors, constraints


def model_data(hmm: Hmm) -> dict[str, ndarray]:
    """All that differs between series. It stays out of the graph, so one compilation serves them all."""
    spec, data = hmm.spec, dict[str, ndarray]()
    for name, prior in spec.priors:
        data |= {f"{name}_{key}": values for key, values in prior.arguments(spec.shape_of(name)).items()}
    for name, pins in spec.pins.items():
        data[f"{name}_is_free"], data[f"{name}_pins"] = constraints.as_data(pins)
        if name == spec.ordered_by:  # the ordering sees the coordinate, so that must stay by the pinned value
            near = getattr(spec.priors, name).near(pins, np.std(hmm.values), len(hmm))
            data |= {
                f"{name}_{key}": np.where(np.isnan(pins), data[f"{name}_{key}"], x) for key, x in near.items()
            }
    return hmm.data | {name: np.asarray(x, bool if x.dtype == bool else float) for name, x in data.items()}


def prior_arguments(hmm: Hmm, name: str, data: dict[str, Any]) -> list[Any]:
    return [
        data[f"{name}_{key}"] for key in getattr(hmm.spec.priors, name).arguments(hmm.spec.shape_of(name))
    ]


def free_variables(hmm: Hmm, ordered_by: str | None) -> dict[str, bijectors.Bijector]:
    """In the model's order. A row of just one probability is not free."""
    spec, found = hmm.spec, dict[str, bijectors.Bijector]()
    for name, parameter in spec.parameters.items():
        shape, support = spec.shape_of(name), getattr(spec.priors, name).support
        ascending = shape[0] if name == ordered_by and shape[0] > 1 else None
        if parameter.is_correlation:
            found[name] = bijectors.CorrelationFactor(shape[-1])
        elif support == "real":
            found[name] = bijectors.Real(ascending)
        elif support == "positive":
            found[name] = bijectors.Positive(ascending, parameter.lower)
        elif shape[1] > 1:
            found[name] = bijectors.Simplex(shape[1], _reference_entries(hmm)[name])
    return found


def completed(hmm: Hmm, free: Params) -> Params:
    """Many draws of the free variables, with what is shared, fixed or implied filled in."""
    spec, count = hmm.spec, hmm.spec.regimes
    draws = {"A": np.ones((len(next(iter(free.values()))), 1, 1))}
    for name, values in free.items():
        draws[name] = values.repeat(count // values.shape[1], axis=1)
        if name in (pins := spec.pins):
            draws[name] = constraints.pinned(name, draws[name], *constraints.as_data(pins[name]))
        if spec.parameters[name].zero_diagonal:
            draws[name][:, range(count), range(count)] = 0
    return hmm.with_initial(draws)


def structure(hmm: Hmm, ordered_by: str | None) -> tuple[Any, ...]:
    """Models that agree in this have the same graph."""
    spec = hmm.spec
    priors = (getattr(spec.priors, name).distribution for name in spec.parameters)
    data = ((name, x.shape[:-1], x.dtype.name) for name, x in hmm.data.items())
    shapes = ((name, spec.shape_of(name)) for name in spec.parameters)
    kinds = type(hmm.emission), type(hmm.dynamics), spec.initial, spec.shared, tuple(spec.pins)
    return *kinds, *free_variables(hmm, ordered_by).values(), *priors, *data, *shapes


def _reference_entries(hmm: Hmm) -> dict[str, tuple[int, ...]]:
    return hmm.emission.reference_entries(hmm) | hmm.dynamics.reference_entries(hmm)
