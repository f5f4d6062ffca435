"""Which cap on extreme steps suits each series of a model."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.data import Transform
from regimecast.data.screening.extremes import Cap
from regimecast.model.spec import Spec

_PERSISTENT = 0.8  # a rank autocorrelation


@dataclass(frozen=True)
class Caps:
    """They are set from the data whenever the posterior is sampled, and are stored with it."""

    series: tuple[Cap, ...] = ()
    covariates: dict[str, Cap] = field(default_factory=dict)  # by label


def cap_for(spec: Spec, transform: Transform, values: ndarray) -> Cap:
    """The cap on one series' modelled `values`. One with no limits caps nothing."""
    if spec.emission.is_discrete:
        return Cap("level")
    if transform.is_level and follows_its_last_value(spec):
        # Heavy tails bear an extreme step, and only a persistent level's residuals are like its steps.
        is_exposed = spec.noise == "normal" and not spec.is_joint
        is_persistent = is_exposed and pd.Series(values).rank().autocorr() > _PERSISTENT
        return Cap.of(values, "step") if is_persistent else Cap("step")
    has_regimes_of_the_mean = spec.order_by.startswith("mu") or spec.mean.form == "mean"
    if transform.is_level or (not spec.is_joint and (has_regimes_of_the_mean or "sigma" in spec.shared)):
        return Cap.of(values, "level")
    return Cap.of(values, "change" if spec.variance == "constant" else "shock")


def follows_its_last_value(spec: Spec) -> bool:
    """The lags of such a model's level are never capped, since its forecasts start from them."""
    return spec.is_autoregressive and spec.mean.form == "intercept"


def capped_terms(terms: dict[str, ndarray], caps: Caps) -> dict[str, np.ndarray]:
    """The exogenous `terms`, with the covariates among them capped."""
    return terms | {label: cap.along(terms[label])[0] for label, cap in caps.covariates.items()}
