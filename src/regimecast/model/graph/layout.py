"""What the PyMC model is made of: its data, its free variables and its structure. PyMC is not imported."""

from typing import Any

import numpy as np
from numpy import ndarray

from regimecast.model import Hmm, Params, constraints
from regimecast.model.graph import bijectors


def model_data(hmm: Hmm) -> dict[str, ndarray]:
    """Gather all that differs between series. It stays out of the graph, so one compilation serves all."""
    spec = hmm.spec
    constants: dict[str, ndarray] = {}
    for name, prior in spec.priors:
        for argument, values in prior.arguments(hmm.model.shape_of(name)).items():
            constants[f"{name}_{argument}"] = values

    for name, fixed_values in hmm.model.fixed_values.items():
        is_free, filled_values = constraints.as_data(fixed_values)
        constants[f"{name}_is_free"] = is_free
        constants[f"{name}_pins"] = filled_values
        if name == hmm.model.ordered_by:
            # The ordering acts on the free coordinate, so a narrow prior keeps that near the fixed value.
            narrow_prior = getattr(spec.priors, name).near(fixed_values, np.std(hmm.values), len(hmm))
            for argument, values in narrow_prior.items():
                key = f"{name}_{argument}"
                constants[key] = np.where(np.isnan(fixed_values), constants[key], values)

    data = dict(hmm.data)
    for name, values in constants.items():
        dtype = bool if values.dtype == bool else float
        data[name] = np.asarray(values, dtype)
    return data


def prior_arguments(hmm: Hmm, name: str, data: dict[str, Any]) -> list[Any]:
    """Pick the arguments of one parameter's prior from the model's data."""
    prior = getattr(hmm.spec.priors, name)
    return [data[f"{name}_{argument}"] for argument in prior.arguments(hmm.model.shape_of(name))]


def free_variables(hmm: Hmm, ordered_by: str | None) -> dict[str, bijectors.Bijector]:
    """Give each free variable its bijector, in the model's order. A row of one probability is not free."""
    spec = hmm.spec
    free: dict[str, bijectors.Bijector] = {}
    for name, parameter in hmm.model.parameters.items():
        shape = hmm.model.shape_of(name)
        support = getattr(spec.priors, name).support
        ascending = shape[0] if name == ordered_by and shape[0] > 1 else None
        if parameter.is_correlation:
            free[name] = bijectors.CorrelationFactor(shape[-1])
        elif support == "real":
            free[name] = bijectors.Real(ascending)
        elif support == "positive":
            free[name] = bijectors.Positive(ascending, parameter.lower)
        elif shape[1] > 1:
            free[name] = bijectors.Simplex(shape[1], _reference_entries(hmm)[name])
    return free


def complete_draws(hmm: Hmm, free: Params) -> Params:
    """Complete many draws of the free variables with whatever is shared, fixed or implied."""
    spec = hmm.spec
    count = spec.regimes
    any_variable = next(iter(free.values()))
    # With one regime, the transition matrix is not among the free variables.
    draws = {"A": np.ones((len(any_variable), 1, 1))}
    fixed = hmm.model.fixed_values
    for name, values in free.items():
        draws[name] = values.repeat(count // values.shape[1], axis=1)
        if name in fixed:
            draws[name] = constraints.with_fixed_values(name, draws[name], *constraints.as_data(fixed[name]))
        if hmm.model.parameters[name].zero_diagonal:
            draws[name][:, range(count), range(count)] = 0
    return hmm.with_initial(draws)


def structure(hmm: Hmm, ordered_by: str | None) -> tuple[Any, ...]:
    """Return a key that is equal for two models only if they have the same graph."""
    spec = hmm.spec
    kinds = (type(hmm.emission), type(hmm.dynamics), spec.initial, spec.shared, tuple(hmm.model.fixed_values))
    transforms = free_variables(hmm, ordered_by).values()
    priors = [getattr(spec.priors, name).distribution for name in hmm.model.parameters]
    data_types = [(name, values.shape[:-1], values.dtype.name) for name, values in hmm.data.items()]
    shapes = [(name, hmm.model.shape_of(name)) for name in hmm.model.parameters]
    return (*kinds, *transforms, *priors, *data_types, *shapes)


def _reference_entries(hmm: Hmm) -> dict[str, tuple[int, ...]]:
    return hmm.emission.reference_entries(hmm) | hmm.dynamics.reference_entries(hmm)
