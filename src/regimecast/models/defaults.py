"""Settling what a spec leaves open, from the data. A settled spec is stored and never revised."""

import numpy as np
from numpy import ndarray

from regimecast.models.spec import InverseGammaPrior, NormalPrior, Priors, RowPrior, Spec


def centre_and_spread(values: ndarray) -> tuple[float, float]:
    """The mean and sd with the extreme 1% pulled in, so that one bad tick does not set the scale."""
    trimmed = np.clip(values, *np.quantile(values, [0.005, 0.995], method="nearest"))
    usable = trimmed if np.ptp(trimmed) > 0 else values
    return float(usable.mean()), float(usable.std())


def settle(spec: Spec, values: ndarray, is_level: bool) -> Spec:
    centre, spread = centre_and_spread(values)
    priors = Priors(
        # A prior chance of 80% to stay, for any number of regimes.
        A=spec.priors.A or RowPrior(stay=4.0 * max(spec.regimes - 1, 1), switch=1.0),
        mu=spec.priors.mu or NormalPrior(mean=centre, sd=2.5 * spread),
        # Its density vanishes at zero faster than repeated values can raise the likelihood.
        sigma=spec.priors.sigma or InverseGammaPrior(shape=2.0, scale=0.25 * spread),
    )
    order_by = spec.order_by if spec.order_by != "auto" else "mu" if is_level else "sigma"
    return spec.replace(priors=priors, order_by=order_by)
