"""The PyMC model: the one definition of the posterior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.distributions.transforms import Transform
from pymc.util import treedict
from pytensor.compile.builders import OpFromGraph
from pytensor.gradient import disconnected_grad

from regimecast.model import Hmm, Params, constraints, stack, take
from regimecast.model.bijectors import Bijector
from regimecast.model.graph.distribution import variable_of
from regimecast.model.graph.layout import completed, free_variables, model_data, prior_arguments
from regimecast.model.graph.likelihood import marginal_logp
from regimecast.model.graph.stationary import stationary
from regimecast.model.simulation import replicates

_SPARE = 30  # draws from the prior for each that is kept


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


@dataclass(frozen=True, eq=False)
class _Modelled:
    """A spec's own process. The inputs are its parameters, then its data by step but for `y`."""

    hmm: Hmm

    def _named(self, y: Any, inputs: Sequence[Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        params, others = self.hmm.spec.parameters, (name for name in self.hmm.data if name != "y")
        data = dict(zip(others, inputs[len(params) :], strict=True))
        return dict(zip(params, inputs, strict=False)), data | {"y": y}

    def logp(self, value: Any, *inputs: Any) -> Any:
        (params, data), dynamics = self._named(value, inputs), self.hmm.dynamics
        params["initial"] = dynamics.initial(pt, params, data, stationary)
        A, log_emission = dynamics.quickest(pt, params, data, _log_emission(self.hmm, params, data))
        return marginal_logp(params["initial"], A, log_emission.T)

    def draw(self, rng: np.random.Generator, like: np.ndarray, *inputs: np.ndarray) -> np.ndarray:
        params, data = self._named(like, inputs)
        hmm = replace(self.hmm, data=data)
        return replicates(hmm, completed(hmm, stack([params])), rng).reshape(like.shape)


class _Starts(treedict):
    """Initial values that samplers find, but that PyMC's check before it copies a model does not.

    It refuses to copy a model that has any, and `compute_log_likelihood` and `compute_log_prior` make a copy.
    """

    def values(self) -> Any:
        return [None] * len(self)


def build(hmm: Hmm, start: Params | None = None, ordered_by: str | None = None) -> pm.Model:
    """The model, with `start` as its initial point if one is given, and regimes kept in order if asked."""
    spec, free = hmm.spec, free_variables(hmm, ordered_by)
    with pm.Model(coords=spec.coords) as model:
        model.rvs_to_initial_values = _Starts()
        data = {
            # Fixed sizes let the compiler unroll its loops. Only time is left open.
            name: pm.Data(
                "y_data" if name == "y" else name,
                x,
                shape=(*x.shape[:-1], None) if name in hmm.data else x.shape,
            )
            for name, x in model_data(hmm).items()
        }
        params = {name: _variable(hmm, name, data, start, free.get(name)) for name in spec.parameters}
        for name in spec.pins:
            params[name] = constraints.pinned(
                name, params[name], data[f"{name}_is_free"], data[f"{name}_pins"]
            )
        inputs = [*params.values(), *(data[name] for name in hmm.data if name != "y")]
        model.register_rv(variable_of(_Modelled(hmm), data["y"], inputs), "y", observed=data["y"])
    return model


def prior_draws(hmm: Hmm, size: int, rng: np.random.Generator) -> Params:
    """Within the parameters' bounds and in order, which PyMC's own draws need not be."""
    spec, model = hmm.spec, build(hmm)
    plenty = [change_dist_size(rv, _SPARE * size, expand=True) for rv in model.free_RVs]
    found = pm.draw(plenty, random_seed=rng, mode="FAST_COMPILE")
    draws = dict(zip(free_variables(hmm, None), found, strict=True))
    draws |= {name: x @ x.mT for name, x in draws.items() if spec.parameters[name].is_correlation}
    is_out = np.zeros(_SPARE * size, bool)
    for name in (name for name in draws if spec.parameters[name].prior.support == "positive"):
        is_out |= (draws[name] <= spec.parameters[name].lower).reshape(len(is_out), -1).any(axis=1)
    draws = completed(hmm, draws)
    # Where priors differ by regime, sorting would change them, so those that are in order come first.
    is_shuffled = (np.diff(hmm.ordering_key(draws)) < 0).any(axis=1) & (not spec.is_exchangeable)
    chosen = take(draws, np.lexsort([is_shuffled, is_out])[:size])
    return hmm.in_order(chosen) if (spec.ordered_by or spec.is_joint) and not spec.pins else chosen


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
