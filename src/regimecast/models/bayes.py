"""The PyMC model: the one definition of the posterior."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy import ndarray
from pytensor.compile.builders import OpFromGraph
from pytensor.gradient import disconnected_grad

from regimecast.models import free
from regimecast.models.hmm import Hmm, log_density
from regimecast.models.likelihood import marginal_logp
from regimecast.models.params import DIMS, Params
from regimecast.models.stationary import stationary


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
        data = {
            # Fixed sizes let the compiler unroll the loops over regimes.
            name: pm.Data(name, values, shape=(None,) if name == "y" else values.shape)
            for name, values in model_data(hmm).items()
        }

        def options(name: str, transform: free.Transform) -> dict[str, Any]:
            shape, initval = (count,) * len(DIMS[name]), start[name] if start else None
            return {"dims": DIMS[name], "shape": shape, "default_transform": transform, "initval": initval}

        mu_free = free.Real(count if spec.order_by == "mu" else None)
        sigma_free = free.Positive(count if spec.order_by == "sigma" else None)
        params = {
            "A": pm.Dirichlet("A", data["A_concentration"], **options("A", free.Simplex(count)))
            if count > 1
            else pm.Deterministic("A", pt.ones((1, 1)), dims=DIMS["A"]),
            "mu": pm.Normal("mu", data["mu_mean"], data["mu_sd"], **options("mu", mu_free)),
            "sigma": pm.InverseGamma(
                "sigma", data["sigma_shape"], data["sigma_scale"], **options("sigma", sigma_free)
            ),
        }
        A = params["A"]
        initial = stationary(A) if spec.initial == "stationary" else np.full(count, 1 / count)
        pm.Potential("likelihood", marginal_logp(initial, A, _emissions(params, data["y"]).T))
    return model


def _emissions(params: dict[str, Any], y: Any) -> Any:
    """Wrapped in one Op, whose gradient recomputes its terms: that is quicker than storing them."""
    inner, inner_y = {name: params[name].type() for name in ("mu", "sigma")}, y.type()
    densities = log_density(pt, inner, disconnected_grad(inner_y))
    return OpFromGraph([*inner.values(), inner_y], [densities], inline=False)(
        params["mu"], params["sigma"], y
    )
