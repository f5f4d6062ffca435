"""Converting between a pooled model's units, which are its first series', and those of another series."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy import ndarray

from regimecast.model.panel import Panel
from regimecast.model.params import Params
from regimecast.model.settings.priors import InverseGammaPrior, NormalPrior, Prior
from regimecast.model.settings.terms import Scaling
from regimecast.model.spec import Spec


@dataclass(frozen=True)
class Conversion:
    """A value in the series' own units is `offset + factor * value` in the model's."""

    spec: Spec  # of the pooled model
    offset: float
    factor: float

    @classmethod
    def to_units_of(cls, name: str, spec: Spec) -> Self:
        first_centre, first_spread = spec.standards.get(spec.series[0], (0.0, 1.0))
        own_centre, own_spread = spec.standards.get(name, (0.0, 1.0))
        factor = own_spread / first_spread
        return cls(spec, own_centre - first_centre * factor, factor)

    def in_model_units(self, panel: Panel) -> Panel:
        return replace(
            panel,
            values=(panel.values - self.offset) / self.factor,
            uncapped=(panel.uncapped - self.offset) / self.factor,
            scales=panel.scales * self.factor,
            ticks=panel.ticks / self.factor,
        )

    def own_params(self, params: Params) -> Params:
        if not self.spec.standards:
            return params
        own = params | {
            "mu": self.offset + self.factor * params["mu"],
            "sigma": self.factor * params["sigma"],
        }
        if self.spec.mean.labels:
            # A lag carries the offset too, which the intercept must take back.
            own["mu"] = own["mu"] - self.offset * params["beta"] @ self._is_in_series_units
            own["beta"] = params["beta"] * self._factors_of_slopes
        return own

    def own_settings(self) -> dict[str, Any]:
        """Return the fields of the spec that depend on units, converted."""
        spec = self.spec
        if not spec.standards:
            return {}
        fields: dict[str, Any] = {"priors": self._own_priors()}
        if spec.scaling:
            fields["scaling"] = self._own_scaling(spec.scaling)
        if isinstance(spec.backcast, float):
            fields["backcast"] = spec.backcast * self.factor**2
        if self.offset and spec.is_autoregressive and "beta" not in spec.shared:
            fields["shared"] = tuple(name for name in spec.shared if name != "mu")
        return fields

    @property
    def _is_in_series_units(self) -> ndarray:
        """Mark, with a one, each term of the mean that is a lag or a mean of the series itself."""
        return np.isin(self.spec.mean.labels, self.spec.mean.value_labels).astype(float)

    @property
    def _factors_of_slopes(self) -> ndarray:
        return np.where(self._is_in_series_units, 1.0, self.factor)

    def _own_priors(self) -> dict[str, Prior]:
        priors = dict(self.spec.priors)
        mean = self.offset + self.factor * np.array(priors["mu"].mean)
        sd = self.factor * np.array(priors["mu"].sd)
        if self.spec.mean.labels:
            slopes = priors["beta"].arguments((len(self.spec.mean.labels),))
            mean = mean - self.offset * slopes["mean"] @ self._is_in_series_units
            sd = np.hypot(sd, self.offset * np.linalg.norm(slopes["sd"] * self._is_in_series_units))
            priors["beta"] = NormalPrior(
                mean=(slopes["mean"] * self._factors_of_slopes).tolist(),
                sd=(slopes["sd"] * self._factors_of_slopes).tolist(),
            )
        priors["mu"] = NormalPrior(mean=mean.tolist(), sd=sd.tolist())
        scale = self.factor * np.array(priors["sigma"].scale)
        priors["sigma"] = InverseGammaPrior(shape=priors["sigma"].shape, scale=scale.tolist())
        return priors

    def _own_scaling(self, scaling: Scaling) -> Scaling:
        in_series_units = [label for terms in self.spec.regressions.values() for label in terms.value_labels]
        converts = np.isin(scaling.labels, in_series_units)
        centres = np.array(scaling.centres)
        spreads = np.array(scaling.spreads)
        return Scaling(
            typical_move=scaling.typical_move * self.factor,
            labels=scaling.labels,
            centres=np.where(converts, self.offset + self.factor * centres, centres).tolist(),
            spreads=np.where(converts, self.factor * spreads, spreads).tolist(),
        )
