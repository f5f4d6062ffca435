"""The one-step predictive distribution, which value at risk and what-if both read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import ndarray
from scipy.special import softmax

from regimecast.model import Params, take
from regimecast.model.emissions import Univariate

_NEGLIGIBLE_WEIGHT = 1e-12
_COMPONENTS_PER_BATCH = 100


@dataclass(frozen=True, eq=False)
class Predictive:
    """The first series' next modelled value follows a mixture, with a component for each draw and state."""

    family: Univariate
    draw_weights: ndarray
    state_probabilities: ndarray  # (draw, state), at the next step
    components: Params  # the family's parameters, as (draw, state)

    def density(self, values: ndarray) -> ndarray:
        """Return the mixture's density at each of `values`."""
        weights, components = self._mixture
        total = np.zeros(len(values))
        for first in range(0, len(weights), _COMPONENTS_PER_BATCH):
            batch = slice(first, first + _COMPONENTS_PER_BATCH)
            log_densities = self.family.log_density(np, take(components, batch), {"y": values})
            total += weights[batch] @ np.exp(log_densities)
        return total

    def cdf(self, values: ndarray) -> ndarray:
        """Return the probability of a next value at or below each of `values`."""
        weights, components = self._mixture
        return weights @ self.family.cdf(components, {"y": values})

    def centre_and_spread(self) -> tuple[float, float]:
        """Return the components' mean location and the geometric mean of their scales."""
        weights, components = self._mixture
        locations, scales = self.family.locations_and_scales(components)
        centre = weights @ locations
        spread = np.exp(weights @ np.log(scales))
        return float(centre), float(spread)

    def filtered(self, values: ndarray) -> ndarray:
        """Give the states' probabilities after each of `values`, as (draw, value, state)."""
        log_densities = self.family.log_density(np, self.components, {"y": values})
        log_priors = np.log(self.state_probabilities + 1e-300)
        return softmax(log_densities + log_priors[..., None], axis=1).mT

    @cached_property
    def _mixture(self) -> tuple[ndarray, Params]:
        """Return the weights and parameters of the components that matter, along one axis."""
        weights = self.draw_weights[:, None] * self.state_probabilities
        matters = weights > _NEGLIGIBLE_WEIGHT
        return weights[matters], take(self.components, matters)
