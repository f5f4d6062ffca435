"""The PyMC model: the one definition of the posterior."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import Transform
from pytensor.compile.builders import OpFromGraph
from pytensor.gradient import disconnected_grad

from regimecast.model import Hmm, Params, constraints
from regimecast.model.bijectors import Bijector
from regimecast.model.graph.layout import free_variables, model_data, prior_arguments
from regimecast.model.graph.likelihood import marginal_logp
from regimecast.model.graph.stationary import stationary


@dataclass(frozen=True)
class _Transform(Transform):
    """A bijector, as PyMC takes it."""

    bijector: Bijector
    name = "free"

    @property
    def ndim_supp(self) -> int:
        return self.bijector.axes

    def forward(self, value: Any, *inputs: Any) -> Any:
        return self.bijector.forward(pt, value, *inputs)

    def backward(self, value: Any, *inputs: Any) -> Any:
        return self.bijector.backward(pt, value, *inputs)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return self.bijector.log_jac_det(pt, value, *inputs)


def build(hmm: Hmm, start: Params | None = None, ordered_by: str | None = None) -> pm.Model:
    """The model, with `start` as its initial point if one is given, and regimes kept in order if asked."""
    spec, dynamics, free = hmm.spec, hmm.dynamics, free_variables(hmm, ordered_by)
    with pm.Model(coords=spec.coords) as model:
        data = {
            # Fixed sizes let the compiler unroll its loops. Only time is left open.
            name: pm.Data(name, x, shape=(*x.shape[:-1], None) if name in hmm.data else x.shape)
            for name, x in model_data(hmm).items()
        }
        params = {name: _variable(hmm, name, data, start, free.get(name)) for name in spec.parameters}
        for name in spec.pins:
            params[name] = constraints.pinned(
                pt, name, params[name], data[f"{name}_is_free"], data[f"{name}_pins"]
            )
        params["initial"] = dynamics.initial(pt, params, data, stationary)
        A, log_emission = dynamics.quickest(pt, params, data, _log_emission(hmm, params, data))
        pm.Potential("likelihood", marginal_logp(params["initial"], A, log_emission.T))
    return model


def _variable(
    hmm: Hmm, name: str, data: dict[str, Any], start: Params | None, bijector: Bijector | None
) -> Any:
    spec, parameter, shape = hmm.spec, hmm.spec.parameters[name], hmm.spec.shape_of(name)
    dims = None if name in spec.shared else parameter.dims
    if bijector is None:
        return pm.Deterministic(name, pt.ones(shape), dims=dims)
    if parameter.is_correlation:
        factor = pm.LKJCorr(
            f"{name}_factor",  # PyMC's LKJ distribution is of a Cholesky factor
            shape[-1],
            *prior_arguments(hmm, name, data),
            size=shape[:1],
            initval=np.linalg.cholesky(start[name][: shape[0]]) if start else None,
            default_transform=_Transform(bijector),
        )
        return pm.Deterministic(name, (factor[..., None, :] * factor[:, None]).sum(axis=-1), dims=dims)
    return getattr(pm, getattr(spec.priors, name).distribution)(
        name,
        *prior_arguments(hmm, name, data),
        shape=shape,
        dims=dims,
        initval=start[name][: shape[0]] if start else None,
        default_transform=_Transform(bijector),
    )


def _log_emission(hmm: Hmm, params: dict[str, Any], data: dict[str, Any]) -> Any:
    if not (hmm.emission.is_cheap and hmm.data.keys() <= {"y", "transitions"}):
        return hmm.log_emission(pt, params, data)
    # Inside one Op the gradient recomputes the terms, rather than storing them.
    own, y = {name: params[name].type() for name in hmm.emission.parameters}, data["y"].type()
    densities = hmm.log_emission(pt, own, {"y": disconnected_grad(y)})
    return OpFromGraph([*own.values(), y], [densities], inline=False)(*map(params.get, own), data["y"])
