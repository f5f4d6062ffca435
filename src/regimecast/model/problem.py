"""From a reading and a spec to a model. What the spec leaves open is settled once, and never revised."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from regimecast.data import TRANSFORMS, Reading, choose_transform
from regimecast.errors import InputError
from regimecast.limits import MAX_SYMBOLS
from regimecast.model.covariates import Covariates, exogenous_terms, load_covariates, settle_covariates
from regimecast.model.hmm import Hmm
from regimecast.model.observations import Observations
from regimecast.model.regressors import scaling_for, windows
from regimecast.model.spec import Spec

_FEWEST_OBSERVATIONS, FEWEST_A_REGIME = 30, 10


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything that a fit starts from. It is stored, and the model is rebuilt from it."""

    reading: Reading
    spec: Spec
    transform_reason: str
    covariates: Covariates = field(default_factory=dict)
    regime_counts: dict[int, float] = field(
        default_factory=dict
    )  # their probabilities, if the data chose one

    @cached_property
    def transformed(self) -> Observations:
        """With the first steps, which may serve only as lags. Symbols become their positions in the spec."""
        series, transform = self.reading.series, TRANSFORMS[self.spec.transform]
        if not self.spec.symbols or self.reading.symbols:
            return Observations.of(self.reading, transform, transform.apply(series))
        positions = series.map({symbol: n for n, symbol in enumerate(self.spec.symbols)})
        if positions.isna().any():
            raise InputError(f"{series[positions.isna()].iloc[0]:g} is not among the model's symbols")
        return Observations.of(self.reading, transform, positions)

    @cached_property
    def exogenous(self) -> dict[str, np.ndarray]:
        if not self.spec.regressions:
            return {}
        steps = self.transformed.index
        previous = pd.Index(self.reading.series.index.to_series().shift().loc[steps])
        return exogenous_terms(self.spec, self.covariates, steps, previous)

    def ahead(self, steps: int) -> tuple[pd.Index, dict[str, np.ndarray]]:
        """The likely dates of the next steps, and their terms with covariates held at their latest values."""
        index = self.reading.series.index
        dates = self.transformed.cadence.following(index, steps)
        return dates, exogenous_terms(self.spec, self.covariates, dates, index[np.full(steps, -1)])

    @cached_property
    def hmm(self) -> Hmm:
        return Hmm.of(self.spec, self.transformed, self.exogenous)

    @property
    def observations(self) -> Observations:
        return self.hmm.observations

    @property
    def skipped(self) -> dict[str, int]:
        """Rows of the source and steps of the model that were left out, by reason."""
        steps = len(self.reading.series) - self.transformed.transform.takes_difference
        unmodelled = {
            "return undefined by a non-positive value": steps - len(self.transformed),
            "before the model's terms are known": len(self.transformed) - len(self.hmm),
        }
        return self.reading.skipped | {reason: count for reason, count in unmodelled.items() if count}

    def on(self, series: pd.Series) -> Self:
        """The same settled model on more, fewer or other values."""
        return replace(self, reading=replace(self.reading, series=series))

    def before(self, date: object) -> Self:
        return self.on(self.reading.series[self.reading.series.index < date])


def pose(reading: Reading, spec: Spec, covariates: Covariates | None = None) -> Problem:
    """Choose the transform, scaling, ordering and priors that `spec` leaves open."""
    _require_variety(reading.series.to_numpy(), spec, "the series")
    if spec.emission.takes_symbols:
        spec, reason = (
            spec.replace(transform="level", symbols=_symbols(reading, spec)),
            "the values are symbols",
        )
    else:
        name, reason = choose_transform(reading) if spec.transform == "auto" else (spec.transform, "as asked")
        spec = spec.replace(transform=name)
    covariates = load_covariates(spec) if covariates is None else covariates
    draft = Problem(reading, settle_covariates(spec, reading.series, covariates), reason, covariates)

    spec, values = draft.spec, draft.transformed.values[:, 0]
    first, _ = windows(spec, values, draft.exogenous)
    subject = f"after the {spec.transform} transform{' and the lags of its terms' * bool(first)}, the series"
    _require_variety(values[first:], spec, subject)
    if spec.regressions:
        spec = spec.replace(scaling=scaling_for(spec, values, draft.exogenous))
    return replace(draft, spec=with_defaults(Hmm.of(spec, draft.transformed, draft.exogenous)))


def with_defaults(hmm: Hmm) -> Spec:
    """The model's spec, with an ordering and a prior for every parameter."""
    spec, keys = hmm.spec, hmm.emission.order_keys
    if spec.order_by == "auto" and keys:
        usual = keys if spec.is_level and not spec.is_autoregressive else keys[::-1]
        spec = spec.replace(order_by=min(usual, key=lambda name: name in spec.shared))
    hmm = replace(hmm, spec=spec)
    priors = hmm.emission.default_priors(hmm) | hmm.dynamics.default_priors(hmm) | dict(spec.priors)
    return spec.replace(priors={name: priors[name] for name in spec.parameters})


def _symbols(reading: Reading, spec: Spec) -> tuple[float, ...] | tuple[str, ...]:
    symbols = reading.symbols or spec.symbols or tuple(np.unique(reading.series).tolist())
    if len(symbols) > MAX_SYMBOLS:
        raise InputError(
            f"the series has {len(symbols):,} different values, and the limit is {MAX_SYMBOLS} symbols"
        )
    return symbols


def _require_variety(values: np.ndarray, spec: Spec, subject: str) -> None:
    needed = max(_FEWEST_OBSERVATIONS, FEWEST_A_REGIME * spec.regimes)
    if len(values) < needed:
        raise InputError(
            f"{subject} is too short: it has {len(values)} observations, and this model needs {needed}"
        )
    size = np.abs(values).max()
    if np.ptp(values) <= 1e-10 * size:
        raise InputError(f"{subject} is constant at {values[0]:g}, so it has no regimes")
    if not 1e-100 < size < 1e100:
        raise InputError(f"{subject} has values of size {size:g}, which cannot be squared: rescale it")
