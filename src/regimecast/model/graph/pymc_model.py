"""The PyMC model, which is the one definition of the posterior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.distributions.transforms import Transform
from pytensor.compile.builders import OpFromGraph
from pytensor.gradient import disconnected_grad

from regimecast.backend.pytensor_folder import writable_pytensor_folder
from regimecast.model import Hmm, Params, constraints, stack, take
from regimecast.model.graph.bijectors import Bijector
from regimecast.model.graph.layout import complete_draws, free_variables, model_data, prior_arguments
from regimecast.model.graph.likelihood import marginal_logp
from regimecast.model.graph.stationary import stationary
from regimecast.model.simulation import replicates

_CANDIDATES_PER_DRAW = 30  # from the prior, since some are out of bounds or out of order


@dataclass(frozen=True)
class _Transform(Transform):
    """A bijector, in the form that PyMC takes."""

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
class _SpecProcess:
    """The process that a spec describes. Its inputs are the parameters, then the data by step except `y`."""

    hmm: Hmm

    def _name_inputs(self, y: Any, inputs: Sequence[Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Split the inputs into the parameters and the data, each by name."""
        parameter_names = self.hmm.model.parameters
        count = len(parameter_names)
        params = dict(zip(parameter_names, inputs[:count], strict=True))
        data = dict(zip(_covariate_names(self.hmm), inputs[count:], strict=True))
        data["y"] = y
        return params, data

    def logp(self, value: Any, *inputs: Any) -> Any:
        params, data = self._name_inputs(value, inputs)
        dynamics = self.hmm.dynamics
        params["initial"] = dynamics.initial(pt, params, data, stationary)
        A, log_emission = dynamics.equivalent_inputs(pt, params, data, _log_emission(self.hmm, params, data))
        return marginal_logp(params["initial"], A, log_emission.T)

    def draw(self, rng: np.random.Generator, like: np.ndarray, *inputs: np.ndarray) -> np.ndarray:
        params, data = self._name_inputs(like, inputs)
        hmm = replace(self.hmm, data=data)
        draws = complete_draws(hmm, stack([params]))
        return replicates(hmm, draws, rng).reshape(like.shape)


def build(hmm: Hmm, start: Params | None = None, ordered_by: str | None = None) -> pm.Model:
    """Build the model, with `start` as its initial point if one is given, and regimes in order if asked."""
    # These need private parts of PyMC, which the rest of this file must work without.
    from regimecast.backend.pymc_internals import allow_copying_with_initial_values
    from regimecast.model.graph.distribution import variable_of

    with pm.Model(coords=hmm.model.coords) as model:
        allow_copying_with_initial_values(model)
        y, inputs = _declare_inputs(hmm, start, ordered_by)
        model.register_rv(variable_of(_SpecProcess(hmm), y, inputs), "y", observed=y)
    return model


def build_with_potential(hmm: Hmm, ordered_by: str | None) -> pm.Model:
    """Build the same model with its likelihood as a potential, which needs no private part of PyMC."""
    with pm.Model(coords=hmm.model.coords) as model:
        y, inputs = _declare_inputs(hmm, None, ordered_by)
        pm.Potential("y", _SpecProcess(hmm).logp(y, *inputs))
    return model


def prior_draws(hmm: Hmm, size: int, rng: np.random.Generator) -> Params:
    """Draw parameters from the prior, within their bounds and in order, which PyMC's draws need not be."""
    spec = hmm.spec
    candidate_count = _CANDIDATES_PER_DRAW * size
    free = _draw_free_variables(hmm, candidate_count, rng)

    is_out_of_bounds = np.zeros(candidate_count, bool)
    for name, values in free.items():
        parameter = hmm.model.parameters[name]
        if parameter.prior.support == "positive":
            is_out_of_bounds |= (values <= parameter.lower).reshape(candidate_count, -1).any(axis=1)

    candidates = complete_draws(hmm, free)
    # Where priors differ by regime, sorting would change them, so draws that are in order are preferred.
    is_out_of_order = np.zeros(candidate_count, bool)
    if not hmm.model.is_exchangeable:
        is_out_of_order = (np.diff(hmm.ordering_key(candidates)) < 0).any(axis=1)
    best_first = np.lexsort([is_out_of_order, is_out_of_bounds])
    chosen = take(candidates, best_first[:size])

    if (hmm.model.ordered_by or spec.is_joint) and not hmm.model.fixed_values:
        return hmm.in_order(chosen)
    return chosen


def _draw_free_variables(hmm: Hmm, count: int, rng: np.random.Generator) -> Params:
    """Draw the free variables from PyMC's priors, with each correlation as a matrix."""
    with pm.Model(coords=hmm.model.coords) as model:
        _declare_inputs(hmm, None, None)
    variables = [change_dist_size(variable, count, expand=True) for variable in model.free_RVs]
    with writable_pytensor_folder():
        values = pm.draw(variables, random_seed=rng, mode="FAST_COMPILE")
    draws = dict(zip(free_variables(hmm, None), values, strict=True))
    for name in draws:
        if hmm.model.parameters[name].is_correlation:
            draws[name] = draws[name] @ draws[name].mT
    return draws


def _declare_inputs(hmm: Hmm, start: Params | None, ordered_by: str | None) -> tuple[Any, list[Any]]:
    """Add the data and the priors to the current model. Return `y`, and the inputs of a `_SpecProcess`."""
    data = _declare_data(hmm)
    bijectors = free_variables(hmm, ordered_by)
    params = {}
    for name in hmm.model.parameters:
        params[name] = _declare_parameter(hmm, name, data, start, bijectors.get(name))
    for name in hmm.model.fixed_values:
        params[name] = constraints.with_fixed_values(
            name, params[name], data[f"{name}_is_free"], data[f"{name}_pins"]
        )
    covariates = [data[name] for name in _covariate_names(hmm)]
    return data["y"], [*params.values(), *covariates]


def _covariate_names(hmm: Hmm) -> list[str]:
    """Name the data that have a value at each step, apart from the observations themselves."""
    return [name for name in hmm.data if name != "y"]


def _declare_data(hmm: Hmm) -> dict[str, Any]:
    data = {}
    for name, values in model_data(hmm).items():
        # Fixed sizes let the compiler unroll its loops. Only time is left open.
        shape = (*values.shape[:-1], None) if name in hmm.data else values.shape
        label = "y_data" if name == "y" else name
        data[name] = pm.Data(label, values, shape=shape)
    return data


def _declare_parameter(
    hmm: Hmm, name: str, data: dict[str, Any], start: Params | None, bijector: Bijector | None
) -> Any:
    """Add one parameter to the current model. One that has no bijector is not free, and is all ones."""
    spec = hmm.spec
    parameter = hmm.model.parameters[name]
    shape = hmm.model.shape_of(name)
    dims = None if name in spec.shared else parameter.dims
    if bijector is None:
        return pm.Deterministic(name, pt.ones(shape), dims=dims)

    arguments = prior_arguments(hmm, name, data)
    transform = _Transform(bijector)
    initial_value = start[name][: shape[0]] if start else None
    if not parameter.is_correlation:
        distribution = getattr(pm, getattr(spec.priors, name).distribution)
        return distribution(
            name, *arguments, shape=shape, dims=dims, initval=initial_value, default_transform=transform
        )

    # PyMC's LKJ distribution is of a Cholesky factor.
    initial_factor = None if initial_value is None else np.linalg.cholesky(initial_value)
    factor = pm.LKJCorr(
        f"{name}_factor",
        shape[-1],
        *arguments,
        size=shape[:1],
        initval=initial_factor,
        default_transform=transform,
    )
    correlation = (factor[..., None, :] * factor[:, None]).sum(axis=-1)
    return pm.Deterministic(name, correlation, dims=dims)


def _log_emission(hmm: Hmm, params: dict[str, Any], data: dict[str, Any]) -> Any:
    """Return the log-density of each observation in each regime, as (regime, time)."""
    depends_on_y_alone = hmm.data.keys() <= {"y", "transitions"}
    if not (hmm.emission.is_cheap and depends_on_y_alone):
        return hmm.log_emission(pt, params, data)
    # Inside one Op the gradient recomputes the terms, which is quicker than storing them.
    inner_params = {name: params[name].type() for name in hmm.emission.parameters}
    inner_y = data["y"].type()
    densities = hmm.log_emission(pt, inner_params, {"y": disconnected_grad(inner_y)})
    op = OpFromGraph([*inner_params.values(), inner_y], [densities], inline=False)
    outer_params = [params[name] for name in inner_params]
    return op(*outer_params, data["y"])
