"""The PyMC model: the one definition of the posterior."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy import ndarray
from pytensor.compile.builders import OpFromGraph
from pytensor.gradient import disconnected_grad

from regimecast.model import Hmm, Params, constraints
from regimecast.model.graph import bijectors
from regimecast.model.graph.likelihood import marginal_logp
from regimecast.model.graph.stationary import stationary

FACTOR = "_factor"  # PyMC's LKJ distribution is of a Cholesky factor


def model_data(hmm: Hmm) -> dict[str, ndarray]:
    """All that differs between series. It stays out of the graph, so one compilation serves them all."""
    spec, data = hmm.spec, dict(hmm.data)
    for name, prior in spec.priors:
        data |= {f"{name}_{key}": values for key, values in prior.arguments(spec.shape_of(name)).items()}
    for name, pins in spec.pins.items():
        data[f"{name}_is_free"], data[f"{name}_pins"] = constraints.as_data(pins)
        if name == spec.ordered_by:  # the ordering sees the coordinate, so that must stay by the pinned value
            near = getattr(spec.priors, name).near(pins, np.std(hmm.values), len(hmm))
            data |= {
                f"{name}_{key}": np.where(np.isnan(pins), data[f"{name}_{key}"], x) for key, x in near.items()
            }
    return data


def build(hmm: Hmm, start: Params | None = None, ordered_by: str | None = None) -> pm.Model:
    """The model, with `start` as its initial point if one is given, and regimes kept in order if asked."""
    spec, dynamics = hmm.spec, hmm.dynamics
    with pm.Model(coords=spec.coords) as model:
        data = {
            # Fixed sizes let the compiler unroll its loops. Only time is left open.
            name: pm.Data(name, x, shape=(*x.shape[:-1], None) if name in hmm.data else x.shape)
            for name, x in model_data(hmm).items()
        }
        params = {name: _variable(hmm, name, data, start, name == ordered_by) for name in spec.parameters}
        for name in spec.pins:
            params[name] = constraints.pinned(
                pt, name, params[name], data[f"{name}_is_free"], data[f"{name}_pins"]
            )
        params["initial"] = dynamics.initial(pt, params, data, stationary)
        A, log_emission = dynamics.quickest(pt, params, data, _log_emission(hmm, params, data))
        pm.Potential("likelihood", marginal_logp(params["initial"], A, log_emission.T))
    return model


def structure(hmm: Hmm) -> tuple[Any, ...]:
    """Models that agree in this have the same graph."""
    spec, components = hmm.spec, (type(hmm.emission), type(hmm.dynamics), *_reference_entries(hmm).values())
    shapes = ((name, spec.shape_of(name)) for name in spec.parameters)
    return spec.initial, spec.shared, tuple(spec.pins), *components, *hmm.data, *shapes


def _reference_entries(hmm: Hmm) -> dict[str, tuple[int, ...]]:
    return hmm.emission.reference_entries(hmm) | hmm.dynamics.reference_entries(hmm)


def _variable(hmm: Hmm, name: str, data: dict[str, Any], start: Params | None, is_ordered: bool) -> Any:
    spec, parameter, shape = hmm.spec, hmm.spec.parameters[name], hmm.spec.shape_of(name)
    prior, ascending = (
        getattr(spec.priors, name),
        shape[0] if is_ordered and shape[0] > 1 else None,
    )
    if parameter.is_correlation:
        factor = pm.LKJCorr(
            name + FACTOR,
            shape[-1],
            data[f"{name}_eta"],
            size=shape[:1],
            initval=np.linalg.cholesky(start[name][: shape[0]]) if start else None,
            default_transform=bijectors.CorrelationFactor(shape[-1]),
        )
        product = (factor[..., None, :] * factor[:, None]).sum(axis=-1)
        return pm.Deterministic(name, product, dims=None if name in spec.shared else parameter.dims)
    bijector: Any = bijectors.Real(ascending)
    if prior.support == "positive":
        bijector = bijectors.Positive(ascending, parameter.lower)
    elif prior.support == "simplex" and shape[1] == 1:
        return pm.Deterministic(name, pt.ones(shape), dims=parameter.dims)
    elif prior.support == "simplex":
        bijector = bijectors.Simplex(shape[1], _reference_entries(hmm)[name])
    return getattr(pm, prior.distribution)(
        name,
        *(data[f"{name}_{key}"] for key in prior.arguments(shape)),
        shape=shape,
        dims=None if name in spec.shared else parameter.dims,
        initval=start[name][: shape[0]] if start else None,
        default_transform=bijector,
    )


def _log_emission(hmm: Hmm, params: dict[str, Any], data: dict[str, Any]) -> Any:
    if not (hmm.emission.is_cheap and hmm.data.keys() <= {"y", "transitions"}):
        return hmm.log_emission(pt, params, data)
    # Inside one Op the gradient recomputes the terms, rather than storing them.
    own, y = {name: params[name].type() for name in hmm.emission.parameters}, data["y"].type()
    densities = hmm.log_emission(pt, own, {"y": disconnected_grad(y)})
    return OpFromGraph([*own.values(), y], [densities], inline=False)(*map(params.get, own), data["y"])
