"""The PyMC model: the one definition of the posterior."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy import ndarray
from pymc.distributions import transforms
from pytensor.tensor import TensorVariable

from regimecast.models.hmm import Hmm, log_density
from regimecast.models.likelihood import marginal_logp
from regimecast.models.params import DIMS, Params


class Magnified(transforms.Transform):
    """Stretches a transform's free coordinates, so that a step of one is small and has no units.

    Samplers jitter their starting points by one, which would otherwise throw chains into poor modes.
    """

    name = "free"
    _STEP = 0.05

    def __init__(self, inner: transforms.Transform | None, in_prior_sds: bool = False) -> None:
        self.inner, self.in_prior_sds = inner, in_prior_sds
        self.ndim_supp = inner.ndim_supp if inner else 0

    def _unit(self, inputs: tuple[Any, ...]) -> Any:
        return inputs[-1].mean() if self.in_prior_sds else 1.0

    def forward(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        value = value / self._unit(inputs)
        return (self.inner.forward(value) if self.inner else value) / self._STEP

    def backward(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        value = value * self._STEP
        return (self.inner.backward(value) if self.inner else value) * self._unit(inputs)

    def log_jac_det(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        stretch = pt.zeros_like(value) + pt.log(self._STEP * self._unit(inputs))
        inner = self.inner.log_jac_det(value * self._STEP) if self.inner else 0.0
        return inner + (stretch.sum(axis=-1) if self.ndim_supp else stretch)


def model_data(hmm: Hmm) -> dict[str, ndarray]:
    """All that differs between series. It stays out of the graph, so one compilation serves them all."""
    count, priors = hmm.spec.regimes, hmm.spec.priors
    assert priors.A, "the spec must be settled"
    data = {
        "y": np.array(hmm.values),
        "A_concentration": np.where(np.eye(count), priors.A.stay, priors.A.switch),
    }
    for parameter in ("mu", "sigma"):
        for key, value in getattr(priors, parameter):
            data[f"{parameter}_{key}"] = np.full(count, value)
    return data


def build(hmm: Hmm, start: Params | None = None) -> pm.Model:
    """The model, with `start` as its initial point if one is given."""
    spec, count, names = hmm.spec, hmm.spec.regimes, hmm.spec.regime_names

    with pm.Model(coords={"regime": names, "next_regime": names}) as model:
        data = {name: pm.Data(name, values) for name, values in model_data(hmm).items()}
        for name in data.keys() - {"y"}:  # fixed sizes let the compiler unroll the loops over regimes
            data[name] = pt.specify_shape(data[name], data[name].get_value().shape)

        def options(name: str, transform: transforms.Transform) -> dict[str, Any]:
            shape, initval = (count,) * len(DIMS[name]), start[name] if start else None
            return {"dims": DIMS[name], "shape": shape, "default_transform": transform, "initval": initval}

        by_mu = spec.order_by == "mu"
        mu_free = Magnified(transforms.ordered if by_mu else None, in_prior_sds=True)
        sigma_free = Magnified(transforms.log if by_mu else transforms.Ordered(positive=True))
        params = {
            "A": pm.Dirichlet("A", data["A_concentration"], **options("A", Magnified(transforms.simplex)))
            if count > 1
            else pm.Deterministic("A", pt.ones((1, 1)), dims=DIMS["A"]),
            "mu": pm.Normal("mu", data["mu_mean"], data["mu_sd"], **options("mu", mu_free)),
            "sigma": pm.InverseGamma(
                "sigma", data["sigma_shape"], data["sigma_scale"], **options("sigma", sigma_free)
            ),
        }
        A = params["A"]
        initial = _stationary(A, count) if spec.initial == "stationary" else np.full(count, 1 / count)
        pm.Potential("likelihood", marginal_logp(initial, A, log_density(pt, params, data["y"]).T))
    return model


def _stationary(A: TensorVariable, count: int) -> TensorVariable:
    # The shares p solve p (I - A) = 0 and sum to one, so p (I - A + 1) = 1.
    return pt.linalg.solve((np.eye(count) + 1 - A).T, np.ones(count))
