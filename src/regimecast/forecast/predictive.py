"""The one-step predictive distribution, which value at risk and what-if both read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import ndarray
from scipy.special import softmax

from regimecast.model import Params, take
from regimecast.model.emissions import Emission

_NEGLIGIBLE = 1e-12
_COMPONENTS_AT_ONCE = 100


@dataclass(frozen=True, eq=False)
class Predictive:
    """The first series' next modelled value follows a mixture, with a component for each draw and state."""

    family: Emission
    draw_weights: ndarray
    state_probabilities: ndarray  # (draw, state), at the next step
    components: Params  # the family's parameters, as (draw, state)

    def density(self, values: ndarray) -> ndarray:
        weights, components = self._mixture
        total = np.zeros(len(values))
        for first in range(0, len(weights), _COMPONENTS_AT_ONCE):
            some = slice(first, first + _COMPONENTS_AT_ONCE)
            total += weights[some] @ np.exp(
                self.family.log_density(np, take(components, some), {"y": values})
            )
        return total

    def cdf(self, values: ndarray) -> ndarray:
        weights, components = self._mixture
        return weights @ self.family.cdf(components, {"y": values})

    def centre_and_spread(self) -> tuple[float, float]:
        weights, components = self._mixture
        locations, scales = self.family.locations_and_scales(components)
        return float(weights @ locations), float(np.exp(weights @ np.log(scales)))

    def filtered(self, values: ndarray) -> ndarray:
        """Give the states' probabilities after each of `values`, as (draw, value, state)."""
        log_densities = self.family.log_density(np, self.components, {"y": values})
        log_priors = np.log(self.state_probabilities + 1e-300)
        return softmax(log_densities + log_priors[..., None], axis=1).mT

    @cached_property
    def _mixture(self) -> tuple[ndarray, Params]:
        """The weights and parameters of the components that matter, along one axis."""
        weights = self.draw_weights[:, None] * self.state_probabilities
        matters = weights > _NEGLIGIBLE
        return weights[matters], take(self.components, matters)
