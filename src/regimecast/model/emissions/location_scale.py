"""Families of the form y = location + scale * noise. The location and the log scale may be regressed."""

from abc import abstractmethod
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy import ndarray

from regimecast.model.component import Arrays, Parameter
from regimecast.model.emissions import variance
from regimecast.model.emissions.base import Emission
from regimecast.model.estimates import centre_and_spread
from regimecast.model.observations import Observations
from regimecast.model.params import Params
from regimecast.model.priors import DirichletPrior, InverseGammaPrior, NormalPrior, Prior

if TYPE_CHECKING:
    from regimecast.model.hmm import Hmm

SCALE_FLOOR = 1e-4  # of the data's spread. A regime that reaches it has collapsed onto one value.


class LocationScale(Emission):
    """A subclass gives the noise at unit scale, whose functions take its `shapes` in order."""

    order_keys = ("mu", "sigma")
    scale = "sigma"
    regressions = ("mean", "scale")
    is_location_scale = True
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

    def noise_moments(self, xp: ModuleType, /, *shapes: Any) -> tuple[Any, Any]:
        """Its mean and variance."""
        return 0.0, 1.0

    @property
    def has_garch(self) -> bool:
        return self.spec.variance != "constant"

    @property
    def parameters(self) -> dict[str, Parameter]:
        found = {"mu": Parameter(NormalPrior)}
        if self.spec.mean.labels:
            found["beta"] = Parameter(NormalPrior, ("regime", "mean_term"))
        found["sigma"] = Parameter(InverseGammaPrior)
        if self.spec.scale.labels:
            found["gamma"] = Parameter(NormalPrior, ("regime", "scale_term"))
        if self.has_garch:
            found["garch"] = Parameter(DirichletPrior, ("regime", "share"))
        return found | {
            name: Parameter(type(prior), lower=low) for name, (prior, _, low) in self.shapes.items()
        }

    def default_priors(self, hmm: "Hmm") -> dict[str, Prior]:
        spec, (centre, spread) = self.spec, centre_and_spread(hmm.values)
        noise = centre_and_spread(least_squares(hmm)[1])[1]
        # Regimes of volatility have means near each other, and scales around the series' own. Regimes of a
        # level lie anywhere in its range, and are narrower than the whole.
        width, shape, scale = (0.1, 2.5, 2.0) if spec.has_volatility_regimes else (2.5, 2.0, 0.25)
        priors: dict[str, Prior] = {
            "mu": NormalPrior(mean=centre, sd=width * spread),
            # Its density vanishes at zero faster than repeated values can raise the likelihood.
            "sigma": InverseGammaPrior(shape=shape, scale=scale * noise),
            "gamma": NormalPrior(mean=0.0, sd=1.0),
        }
        if self.has_garch:  # shocks then add to sigma, which is about half of the usual scale
            priors["sigma"] = InverseGammaPrior(shape=3.0, scale=1.2 * noise)
            priors["garch"] = DirichletPrior(concentration=variance.CONCENTRATIONS[spec.variance])
        if spec.mean.form == "mean":
            # Without these, the intercept form's width would let a short series empty a regime.
            priors["mu"], priors["beta"] = NormalPrior(mean=centre, sd=spread), NormalPrior(mean=0.0, sd=0.3)
            priors["sigma"] = InverseGammaPrior(shape=2.5, scale=2.0 * noise)
        elif spec.scaling and spec.mean.labels:
            centres, spreads = spec.scaling.of(spec.mean)
            slopes = spread / spreads
            priors["beta"] = NormalPrior(mean=0.0, sd=tuple(slopes))
            # The intercept has to offset whatever the slopes add at the terms' usual values.
            offset = np.linalg.norm(slopes * centres)
            priors["mu"] = NormalPrior(mean=centre, sd=float(np.hypot(width * spread, offset)))
        return priors | {name: prior for name, (prior, _, _) in self.shapes.items()}

    def first_guess(self, hmm: "Hmm", labels: ndarray, number: int) -> Params:
        spec, count, (slopes, residuals) = self.spec, self.spec.regimes, least_squares(hmm)
        fits = [(slopes, residuals[labels == k]) for k in range(count)]
        if (
            number % 2
            and not {"mu", "beta"} & set(spec.shared)
            and np.bincount(labels).min() > 5 * len(slopes)
        ):
            fits = [least_squares(hmm, labels == k) for k in range(count)]
        least = 0.02 * centre_and_spread(residuals)[1]
        found = {name: np.full(count, guess) for name, (_, guess, _) in self.shapes.items()} | {
            "mu": np.array([rest.mean() for _, rest in fits]),
            "beta": np.array([own for own, _ in fits]),
            "sigma": np.array([max(rest.std(), least) for _, rest in fits]),
            "gamma": np.zeros((count, len(spec.scale.labels))),
        }
        if spec.mean.form == "mean":
            found["mu"] = np.array([hmm.values[labels == k].mean() for k in range(count)])
            found["beta"] = np.tile(slopes * (number % 2), (count, 1))
        if self.has_garch:
            shares = np.array(variance.CONCENTRATIONS[spec.variance])
            found |= {"garch": np.tile(shares / shares.sum(), (count, 1)), "sigma": found["sigma"] / 2}
        return found

    def reference_entries(self, hmm: "Hmm") -> dict[str, tuple[int, ...]]:
        if not self.has_garch:
            return {}
        return {"garch": (self.spec.coords["share"].index("memory"),) * self.spec.shape_of("garch")[0]}

    def prepare(self, observations: Observations, first: int) -> dict[str, ndarray]:
        data = super().prepare(observations, first)
        if self.has_garch:
            data["is_shock"] = observations[first:].is_observed[:, 0].copy()
            data["backcast"] = np.full(len(data["y"]), self.spec.backcast or np.nan)
        return data

    def start_feature(self, hmm: "Hmm", number: int, rng: np.random.Generator) -> ndarray:
        """Three starts in four follow what orders the regimes, level or spread, and the rest the other."""
        residuals = least_squares(hmm)[1]
        if (self.spec.order_by == "mu") == (number % 4 == 3):
            return np.abs(residuals - np.median(residuals))
        return hmm.values if rng.random() < 0.5 else residuals

    def log_density(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        location, log_scale, precision = self._distribution(xp, params, data)
        z = data["y"] - location
        z *= precision  # in place where that is possible: fresh arrays would double NumPy's time
        varying, constant = self.noise_log_density(xp, z, *(params[name][..., None] for name in self.shapes))
        varying += constant - log_scale
        return varying

    def cdf(self, params: Params, data: Arrays) -> ndarray:
        location, _, precision = self._distribution(np, params, data)
        z = (data["y"] - location) * precision
        return self.noise_cdf(z, *(params[name][..., None] for name in self.shapes))

    def quantile(self, params: Params, chance: float) -> ndarray:
        return params["mu"] + params["sigma"] * self.noise_quantile(chance, *map(params.get, self.shapes))

    def draw(self, params: Params, rng: np.random.Generator) -> ndarray:
        noise = self.noise_draw(rng, len(params["mu"]), *map(params.get, self.shapes))
        return params["mu"] + params["sigma"] * noise

    def locations_and_scales(self, params: Params) -> tuple[ndarray, ndarray]:
        return params["mu"], params["sigma"]

    def conditional(self, params: Params, data: Arrays) -> Params:
        rows = {name: values[:, None] for name, values in params.items()}
        location, _, precision = self._distribution(np, rows, data)
        return {"mu": location.ravel(), "sigma": 1 / precision.ravel()} | {
            name: params[name] for name in self.shapes
        }

    def memory(self, params: Params, earlier: Arrays, data: Arrays) -> Params:
        return {"variance": variance.after(params, earlier, data)} if self.has_garch else {}

    def carried_state(self, draws: Params, seen: Arrays, data: Arrays, origin: Observations) -> Params:
        """A regressed scale can feed on its own shocks, so paths cap it near its past 99th percentile."""
        state = (
            {"weights": variance.weights_of(np, draws), "variance": draws["variance"]}
            if self.has_garch
            else {}
        )
        if "scale" not in seen:
            return state
        usual = np.quantile(draws["gamma"].mean(axis=0) @ seen["scale"], 0.99, axis=1)
        return state | {"log_factor_cap": np.maximum(usual, (draws["gamma"] @ data["scale"])[..., 0])}

    def next_state(self, draws: Params, state: Params, values: ndarray, data: Arrays) -> Params:
        if not self.has_garch:
            return state
        location, log_factor = _regressions(np, draws | state, data)
        errors = (values[:, None, None] - location) * np.exp(-log_factor)
        return state | {"variance": variance.stepped(state, errors[..., 0])}

    def _distribution(self, xp: ModuleType, params: Arrays, data: Arrays) -> tuple[Any, Any, Any]:
        """The noise's location at each step, the log of its scale, and one over that scale."""
        (location, log_factor), shapes = (
            _regressions(xp, params, data),
            (params[name][..., None] for name in self.shapes),
        )
        if "garch" not in params:
            log_scale = xp.log(params["sigma"][..., None])
            log_scale = log_scale + log_factor if "scale" in data else log_scale
            if "rounding" in data:
                log_scale = 0.5 * xp.log(xp.exp(2 * log_scale) + data["rounding"])
            return location, log_scale, xp.exp(-log_scale)
        factor, (noise_mean, noise_variance) = xp.exp(log_factor), self.noise_moments(xp, *shapes)
        if "y" in data:
            squares = variance.along(xp, params, data, (data["y"] - location) / factor, self.spec.regimes)
        else:
            squares = params["variance"][..., None]
        # The noise is standardised, so that the location is the mean and the recursion's is the variance.
        scale = xp.sqrt(squares * factor**2 * (1 / noise_variance) + data.get("rounding", 0))
        return location - noise_mean * scale, xp.log(scale), 1 / scale


def _regressions(xp: ModuleType, params: Arrays, data: Arrays) -> tuple[Any, Any]:
    """The location, and the log of the factor on the scale."""
    location, log_factor = params["mu"][..., None], 0.0
    if "mean" in data:
        location = location + params["beta"] @ data["mean"]
    if "scale" in data:
        log_factor = params["gamma"] @ data["scale"]
    if "log_factor_cap" in params:
        log_factor = np.minimum(log_factor, params["log_factor_cap"][..., None])
    return location, log_factor


def least_squares(hmm: "Hmm", chosen: ndarray | slice = slice(None)) -> tuple[ndarray, ndarray]:
    """The slopes of the mean's terms on the chosen steps, and the residuals with the intercept left in."""
    if "mean" not in hmm.data:
        return np.zeros(0), hmm.values[chosen]
    terms, y = hmm.data["mean"][:, chosen].T, hmm.values[chosen]
    units = np.abs(hmm.data["mean"]).max(axis=1).clip(min=1e-300)
    slopes = np.linalg.lstsq((terms - terms.mean(axis=0)) / units, y - y.mean())[0] / units
    return slopes, y - terms @ slopes
