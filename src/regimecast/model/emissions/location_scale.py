"""Families of the form y = location + scale * noise. The location and the log scale may be regressed."""

from abc import abstractmethod
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy import ndarray

from regimecast.model.component import Arrays, Parameter
from regimecast.model.emissions.base import Emission
from regimecast.model.estimates import centre_and_spread
from regimecast.model.observations import Observations
from regimecast.model.params import Params
from regimecast.model.priors import InverseGammaPrior, NormalPrior, Prior

if TYPE_CHECKING:
    from regimecast.model.hmm import Hmm

SCALE_FLOOR = 1e-4  # of the data's spread. A regime that reaches it has collapsed onto one value.


class LocationScale(Emission):
    """A subclass gives the noise at unit scale, whose functions take its `shapes` in order."""

    order_keys, scale, regressions = ("mu", "sigma"), "sigma", ("mean", "scale")
    shapes: ClassVar[dict[str, tuple[Prior, float, float]]] = {}  # default prior, first guess, lower bound

    @abstractmethod
    def noise_log_density(self, xp: ModuleType, z: Any, /, *shapes: Any) -> tuple[Any, Any]:
        """Two terms to add: one that varies with `z`, and one that does not."""

    @abstractmethod
    def noise_cdf(self, z: Any, /, *shapes: Any) -> ndarray: ...

    @abstractmethod
    def noise_quantile(self, chance: Any, /, *shapes: Any) -> ndarray: ...

    @abstractmethod
    def noise_draw(self, rng: np.random.Generator, size: int, /, *shapes: Any) -> ndarray: ...

    @property
    def parameters(self) -> dict[str, Parameter]:
        found = {"mu": Parameter(NormalPrior)}
        if self.spec.mean.labels:
            found["beta"] = Parameter(NormalPrior, ("regime", "mean_term"))
        found["sigma"] = Parameter(InverseGammaPrior)
        if self.spec.scale.labels:
            found["gamma"] = Parameter(NormalPrior, ("regime", "scale_term"))
        return found | {
            name: Parameter(type(prior), lower=low) for name, (prior, _, low) in self.shapes.items()
        }

    def default_priors(self, hmm: "Hmm") -> dict[str, Prior]:
        spec, (centre, spread) = self.spec, centre_and_spread(hmm.values)
        noise = centre_and_spread(_least_squares(hmm)[1])[1]
        # Regimes of volatility have means near each other, and scales around the series' own. Regimes of a
        # level lie anywhere in its range, and are narrower than the whole.
        width, shape, scale = (0.1, 2.5, 2.0) if spec.has_volatility_regimes else (2.5, 2.0, 0.25)
        priors: dict[str, Prior] = {
            "mu": NormalPrior(mean=centre, sd=width * spread),
            # Its density vanishes at zero faster than repeated values can raise the likelihood.
            "sigma": InverseGammaPrior(shape=shape, scale=scale * noise),
            "gamma": NormalPrior(mean=0.0, sd=1.0),
        }
        if spec.scaling and spec.mean.labels:
            centres, spreads = spec.scaling.of(spec.mean)
            slopes = spread / spreads
            priors["beta"] = NormalPrior(mean=0.0, sd=tuple(slopes))
            # The intercept has to offset whatever the slopes add at the terms' usual values.
            offset = np.linalg.norm(slopes * centres)
            priors["mu"] = NormalPrior(mean=centre, sd=float(np.hypot(width * spread, offset)))
        return priors | {name: prior for name, (prior, _, _) in self.shapes.items()}

    def first_guess(self, hmm: "Hmm", labels: ndarray, number: int) -> Params:
        spec, count, (slopes, residuals) = self.spec, self.spec.regimes, _least_squares(hmm)
        fits = [(slopes, residuals[labels == k]) for k in range(count)]
        if (
            number % 2
            and not {"mu", "beta"} & set(spec.shared)
            and np.bincount(labels).min() > 5 * len(slopes)
        ):
            fits = [_least_squares(hmm, labels == k) for k in range(count)]
        least = 0.02 * centre_and_spread(residuals)[1]
        return {name: np.full(count, guess) for name, (_, guess, _) in self.shapes.items()} | {
            "mu": np.array([rest.mean() for _, rest in fits]),
            "beta": np.array([own for own, _ in fits]),
            "sigma": np.array([max(rest.std(), least) for _, rest in fits]),
            "gamma": np.zeros((count, len(spec.scale.labels))),
        }

    def start_feature(self, hmm: "Hmm", number: int, rng: np.random.Generator) -> ndarray:
        """Three starts in four follow what orders the regimes, level or spread, and the rest the other."""
        residuals = _least_squares(hmm)[1]
        if (self.spec.order_by == "mu") == (number % 4 == 3):
            return np.abs(residuals - np.median(residuals))
        return hmm.values if rng.random() < 0.5 else residuals

    def log_density(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        location, log_scale = _location_and_log_scale(xp, params, data)
        z = data["y"] - location
        z *= xp.exp(-log_scale)  # in place where that is possible: fresh arrays would double NumPy's time
        varying, constant = self.noise_log_density(xp, z, *(params[name][..., None] for name in self.shapes))
        varying += constant - log_scale
        return varying

    def cdf(self, params: Params, data: Arrays) -> ndarray:
        location, log_scale = _location_and_log_scale(np, params, data)
        z = (data["y"] - location) * np.exp(-log_scale)
        return self.noise_cdf(z, *(params[name][..., None] for name in self.shapes))

    def quantile(self, params: Params, chance: float) -> ndarray:
        return params["mu"] + params["sigma"] * self.noise_quantile(chance, *map(params.get, self.shapes))

    def draw(self, params: Params, rng: np.random.Generator) -> ndarray:
        noise = self.noise_draw(rng, len(params["mu"]), *map(params.get, self.shapes))
        return params["mu"] + params["sigma"] * noise

    def conditional(self, params: Params, data: Arrays) -> Params:
        rows = {name: values[:, None] for name, values in params.items()}
        location, log_scale = (x.ravel() for x in _location_and_log_scale(np, rows, data))
        scale = np.exp(np.minimum(log_scale, params.get("log_scale_cap", np.inf)))
        return {"mu": location, "sigma": scale} | {name: params[name] for name in self.shapes}

    def carried_state(self, draws: Params, seen: Arrays, data: Arrays, origin: Observations) -> Params:
        """A regressed scale can feed on its own shocks, so paths cap it near its past 99th percentile."""
        if "scale" not in seen:
            return {}
        usual = np.quantile(draws["gamma"].mean(axis=0) @ seen["scale"], 0.99, axis=1)
        start = (draws["gamma"] @ data["scale"])[..., 0]
        return {"log_scale_cap": np.log(draws["sigma"]) + np.maximum(usual, start)}


def _location_and_log_scale(xp: ModuleType, params: Arrays, data: Arrays) -> tuple[Any, Any]:
    location, log_scale = params["mu"][..., None], xp.log(params["sigma"][..., None])
    if "mean" in data:
        location = location + params["beta"] @ data["mean"]
    if "scale" in data:
        log_scale = log_scale + params["gamma"] @ data["scale"]
    if "rounding" in data:
        log_scale = 0.5 * xp.log(xp.exp(2 * log_scale) + data["rounding"])
    return location, log_scale


def _least_squares(hmm: "Hmm", chosen: ndarray | slice = slice(None)) -> tuple[ndarray, ndarray]:
    """The slopes of the mean's terms on the chosen steps, and the residuals with the intercept left in."""
    if "mean" not in hmm.data:
        return np.zeros(0), hmm.values[chosen]
    terms, y = hmm.data["mean"][:, chosen].T, hmm.values[chosen]
    units = np.abs(hmm.data["mean"]).max(axis=1).clip(min=1e-300)
    slopes = np.linalg.lstsq((terms - terms.mean(axis=0)) / units, y - y.mean())[0] / units
    return slopes, y - terms @ slopes
