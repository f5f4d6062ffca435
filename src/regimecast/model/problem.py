"""From a reading and a spec to a model. What the spec leaves open is settled once, and never revised."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from regimecast.data import TRANSFORMS, Reading, cadence, choose_transform, on_steps, screen
from regimecast.data.screening.account import Flag, flags
from regimecast.data.series.ticks import smallest_moves
from regimecast.errors import InputError
from regimecast.limits import MAX_SYMBOLS
from regimecast.model import time_of_day
from regimecast.model.covariates import (
    Covariates,
    exogenous_terms,
    load_covariates,
    require_unbroken,
    settle_covariates,
)
from regimecast.model.hmm import Hmm
from regimecast.model.observations import Observations
from regimecast.model.regressors import scaling_for, windows
from regimecast.model.spec import Spec

_FEWEST_OBSERVATIONS, FEWEST_A_REGIME = 30, 10
_COARSE = 0.12  # the share of changes that are zero


class Ahead(NamedTuple):
    """The next steps."""

    dates: pd.Index  # the likely ones
    terms: dict[str, np.ndarray]  # with covariates held at their latest values
    scales: np.ndarray  # of the modelled values, for the time of day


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
    def steps(self) -> pd.DataFrame:
        """As `on_steps` gives them. Symbols become their positions in the spec."""
        steps = on_steps(self.reading, TRANSFORMS[self.spec.transform])
        if not self.spec.symbols or self.reading.symbols:
            return steps
        values = steps["modelled"].dropna()
        positions = values.map({symbol: n for n, symbol in enumerate(self.spec.symbols)})
        if positions.isna().any():
            raise InputError(f"{values[positions.isna()].iloc[0]:g} is not among the model's symbols")
        return steps.assign(modelled=positions)

    @cached_property
    def transformed(self) -> Observations:
        """With the first steps, which may serve only as lags."""
        steps, transform = self.steps, TRANSFORMS[self.spec.transform]
        steps = steps.assign(scale=self._scales(steps.index, pd.Index(steps["previous"])))
        if self.spec.rounding:  # the tick is fixed in the price, so in a return it grows as the price falls
            price = steps["trusted"].ffill() if transform.takes_log else 1
            steps = steps.assign(tick=smallest_moves(steps["modelled"] * price) / price)
        return Observations.of(self.reading, transform, steps)

    def _scales(self, dates: pd.Index, previous: pd.Index) -> np.ndarray:
        pattern = self.spec.time_of_day
        return pattern.at(dates, previous) if pattern and not self.spec.is_level else np.ones(len(dates))

    @cached_property
    def exogenous(self) -> dict[str, np.ndarray]:
        previous = pd.Index(self.steps["previous"])
        return exogenous_terms(self.spec, self.covariates, self.steps.index, previous, previous)

    def ahead(self, count: int) -> Ahead:
        index = self.steps.index
        dates = self.transformed.cadence.following(index, count)
        previous, latest = index[-1:].append(dates[:-1]), index[np.full(count, -1)]
        terms = exogenous_terms(self.spec, self.covariates, dates, previous, latest)
        return Ahead(dates, terms, self._scales(dates, previous))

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
        is_screened = self.reading.screening is not None  # which then accounts for such values
        unmodelled = {
            "return undefined by a non-positive value": 0 if is_screened else steps - len(self.transformed),
            "before the model's terms are known": len(self.transformed) - len(self.hmm),
        }
        return self.reading.skipped | {reason: count for reason, count in unmodelled.items() if count}

    @cached_property
    def flags(self) -> list[Flag]:
        """What screening found in the series and its covariates."""
        return flags(self.reading) + [
            replace(flag, detail=f"In the covariate {label}: {flag.detail}")
            for label, reading in self.covariates.items()
            for flag in flags(reading)
            if flag.set_aside
        ]

    def on(self, reading: Reading, covariates: Covariates | None = None, hindsight_to: Any = None) -> Self:
        """The same settled model on other data, screened with hindsight up to that date or to their end."""
        spec, known = self.spec, reading.series.index[-1] if hindsight_to is None else hindsight_to
        screened = {
            label: screen(each, TRANSFORMS[spec.covariates[label].transform], known, reading.options.keep_all)
            for label, each in (self.covariates if covariates is None else covariates).items()
        }
        reading = screen(reading, TRANSFORMS[spec.transform], known, spec.emission.takes_symbols)
        return replace(self, reading=reading, covariates=screened)

    def before(self, date: object) -> Self:
        series = self.reading.series
        return replace(self, reading=replace(self.reading, series=series[series.index < date]))

    def require_covariates(self, first: int = 0) -> None:
        """For every observation from that step on."""
        require_unbroken(self.spec, self.covariates, pd.Index(self.steps[first:].dropna()["previous"]))


def pose(reading: Reading, spec: Spec, covariates: Covariates | None = None) -> Problem:
    """Screen the data, and choose the transform, scaling, ordering and priors that `spec` leaves open."""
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
    draft = Problem(reading, settle_covariates(spec, reading.series, covariates), reason).on(
        reading, covariates
    )
    subject = (
        f"after {'screening and ' * (draft.reading.screening is not None)}the {spec.transform} transform"
    )
    _require_variety(draft.steps["modelled"].dropna().to_numpy(), spec, f"{subject}, the series")
    draft = replace(draft, spec=_with_allowances(draft.spec, draft.steps))
    draft.require_covariates()

    spec, data = draft.spec, draft.transformed
    if spec.regressions:
        later = data.values[windows(spec, data.filled, draft.exogenous)[0] :]
        _require_variety(later[~np.isnan(later)], spec, f"{subject} and the lags of its terms, the series")
        spec = spec.replace(scaling=scaling_for(spec, data.filled, draft.exogenous))
    return replace(draft, spec=with_defaults(Hmm.of(spec, data, draft.exogenous).observed))


def _with_allowances(spec: Spec, steps: pd.DataFrame) -> Spec:
    """For coarse ticks and the time of day, where the data call for them."""
    moves, has_scale = (
        steps["modelled"].diff() if spec.is_level else steps["modelled"],
        spec.emission.regressions,
    )
    if spec.rounding is None and has_scale and not spec.is_level and (moves.dropna() == 0).mean() >= _COARSE:
        spec = spec.replace(rounding=True)
    is_wanted = not spec.is_level or any(terms.time_of_day for terms in spec.regressions.values())
    if spec.time_of_day is None and has_scale and is_wanted and cadence(steps.index).is_intraday:
        spec = spec.replace(time_of_day=time_of_day.estimate(moves, steps["previous"]))
    return spec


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
