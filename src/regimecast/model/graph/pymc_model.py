"""The PyMC model: the one definition of the posterior."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy import ndarray
from pytensor.compile.builders import OpFromGraph
from pytensor.gradient import disconnected_grad

from regimecast.model.emissions import base as parts
from regimecast.model.graph import bijectors as free
from regimecast.model.graph.likelihood import marginal_logp
from regimecast.model.graph.stationary import stationary
from regimecast.model.hmm import Hmm
from regimecast.model.params import DIMS, Params
from regimecast.model.spec import Spec

_LEAST_NU = 2.0  # below it the variance is infinite


def model_data(hmm: Hmm) -> dict[str, ndarray]:
    """All that differs between series. It stays out of the graph, so one compilation serves them all."""
    spec, data = hmm.spec, dict(hmm.data)
    for name in spec.parameters:
        settings = dict(getattr(spec.priors, name))
        if name == "A":
            settings = {"concentration": np.where(np.eye(spec.regimes), settings["stay"], settings["switch"])}
        data |= {f"{name}_{key}": np.full(spec.shape_of(name), value) for key, value in settings.items()}
    return data


def build(hmm: Hmm, start: Params | None = None) -> pm.Model:
    """The model, with `start` as its initial point if one is given."""
    spec, count = hmm.spec, hmm.spec.regimes
    with pm.Model(coords=spec.coords) as model:
        data = {
            # Fixed sizes let the compiler unroll its loops. Only time is left open.
            name: pm.Data(
                name, values, shape=(*values.shape[:-1], None) if name in hmm.data else values.shape
            )
            for name, values in model_data(hmm).items()
        }
        params = {name: _parameter(hmm, name, data, start) for name in spec.parameters}
        A = parts.transitions(pt, params, data)
        first = A if A.ndim == 2 else A[0]
        initial = stationary(first) if spec.initial == "stationary" else np.full(count, 1 / count)
        pm.Potential("likelihood", marginal_logp(initial, A, _emissions(spec, params, data).T))
    return model


def structure(hmm: Hmm) -> tuple[Any, ...]:
    """Models that agree in this have the same graph."""
    spec = hmm.spec
    shapes = ((name, spec.shape_of(name)) for name in spec.parameters)
    return spec.order_by, spec.initial, spec.is_categorical and _commonest_symbol(hmm), *shapes


def _commonest_symbol(hmm: Hmm) -> int:
    return int(np.bincount(hmm.values).argmax())


def _parameter(hmm: Hmm, name: str, data: dict[str, Any], start: Params | None) -> Any:
    spec, shape = hmm.spec, hmm.spec.shape_of(name)
    if shape == (1, 1) and name == "A":
        return pm.Deterministic("A", pt.ones(shape), dims=DIMS["A"])
    options = {
        "shape": shape,
        "dims": None if name in spec.shared else DIMS[name],
        "initval": start[name][: shape[0]] if start else None,
    }
    ascending = spec.regimes if name == spec.order_by and spec.regimes > 1 else None
    match name:
        case "A" | "B":
            rows = data[f"{name}_concentration"]
            anchors = tuple(range(shape[0])) if name == "A" else (_commonest_symbol(hmm),) * shape[0]
            return pm.Dirichlet(name, rows, default_transform=free.Simplex(shape[1], anchors), **options)
        case "sigma":
            prior = data["sigma_shape"], data["sigma_scale"]
            return pm.InverseGamma(name, *prior, default_transform=free.Positive(ascending), **options)
        case "nu":
            prior = data["nu_shape"], data["nu_rate"]
            return pm.Gamma(name, *prior, default_transform=free.Positive(least=_LEAST_NU), **options)
        case _:
            prior = data[f"{name}_mean"], data[f"{name}_sd"]
            return pm.Normal(name, *prior, default_transform=free.Real(ascending), **options)


def _emissions(spec: Spec, params: dict[str, Any], data: dict[str, Any]) -> Any:
    if spec.noise != "normal" or not spec.has_fixed_distributions:
        return parts.log_density(pt, spec, params, data)
    # Inside one Op the gradient recomputes the terms, which for these cheap ones beats storing them.
    mu, sigma, y = (variable.type() for variable in (params["mu"], params["sigma"], data["y"]))
    densities = parts.log_density(pt, spec, {"mu": mu, "sigma": sigma}, {"y": disconnected_grad(y)})
    return OpFromGraph([mu, sigma, y], [densities], inline=False)(params["mu"], params["sigma"], data["y"])
