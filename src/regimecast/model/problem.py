"""A series and a settled spec: everything that a fit starts from."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from regimecast.data import TRANSFORMS, Cadence, Reading, Transform, cadence, choose_transform
from regimecast.errors import InputError
from regimecast.limits import MAX_SYMBOLS
from regimecast.model import covariates as outside_series
from regimecast.model.covariates import Covariates
from regimecast.model.hmm import Hmm, windows
from regimecast.model.settling import settle
from regimecast.model.spec import Spec

_FEWEST_OBSERVATIONS, _FEWEST_A_REGIME = 30, 10


@dataclass(frozen=True, eq=False)
class Problem:
    reading: Reading
    spec: Spec
    transform_reason: str
    covariates: Covariates = field(default_factory=dict)

    @property
    def transform(self) -> Transform:
        return TRANSFORMS[self.spec.transform]

    @property
    def names(self) -> tuple[str, ...]:
        return self.spec.regime_names

    @cached_property
    def transformed(self) -> pd.Series:
        """The whole transformed series. Symbols become their positions in the spec."""
        series = self.reading.series
        if not self.spec.symbols or self.reading.symbols:
            return self.transform.apply(series)
        positions = series.map({symbol: n for n, symbol in enumerate(self.spec.symbols)})
        if positions.isna().any():
            raise InputError(f"{series[positions.isna()].iloc[0]:g} is not among the model's symbols")
        return positions

    @cached_property
    def outside(self) -> dict[str, np.ndarray]:
        steps, every = self.transformed.index, self.reading.series.index
        if not self.spec.parts:
            return {}
        previous = pd.Index(every.to_series().shift().loc[steps])
        return outside_series.outside_terms(self.spec, self.covariates, steps, previous)

    @cached_property
    def hmm(self) -> Hmm:
        return Hmm.of(self.spec, self.transformed.to_numpy(), self.outside)

    @cached_property
    def modelled(self) -> pd.Series:
        """The transformed series, one row for each step of the model."""
        return self.transformed.iloc[len(self.transformed) - len(self.hmm) :]

    @cached_property
    def values(self) -> pd.Series:
        """The series in its own units, on the modelled steps."""
        return self.reading.series.loc[self.modelled.index]

    @cached_property
    def cadence(self) -> Cadence:
        return cadence(self.reading.series.index)

    @property
    def skipped(self) -> dict[str, int]:
        """Rows of the source and steps of the model that were left out, by reason."""
        steps = len(self.reading.series) - self.transform.takes_difference
        unmodelled = {
            "return undefined by a non-positive value": steps - len(self.transformed),
            "before the model's terms are known": len(self.transformed) - len(self.modelled),
        }
        return self.reading.skipped | {reason: count for reason, count in unmodelled.items() if count}

    def date_of(self, step: int) -> str:
        return self.cadence.label(self.modelled.index[step])

    def on(self, series: pd.Series) -> Self:
        """The same settled model on more, fewer or other values."""
        return replace(self, reading=replace(self.reading, series=series))


def pose(reading: Reading, spec: Spec, covariates: Covariates | None = None) -> Problem:
    """Choose the transform, ordering and priors that `spec` leaves open."""
    _require_variety(reading.series.to_numpy(), spec, "the series")
    if spec.is_categorical:
        spec, reason = (
            spec.replace(transform="level", symbols=_symbols(reading, spec)),
            "the values are symbols",
        )
    else:
        name, reason = choose_transform(reading) if spec.transform == "auto" else (spec.transform, "as asked")
        spec = spec.replace(transform=name)
    covariates = outside_series.load(spec) if covariates is None else covariates
    problem = Problem(reading, outside_series.settle(spec, reading.series, covariates), reason, covariates)

    values = problem.transformed.to_numpy()
    first, _ = windows(problem.spec, values, problem.outside)
    subject = f"after the {spec.transform} transform{' and the lags of its terms' * bool(first)}, the series"
    _require_variety(values[first:], spec, subject)
    return replace(problem, spec=settle(problem.spec, values, problem.outside))


def _symbols(reading: Reading, spec: Spec) -> tuple[float, ...] | tuple[str, ...]:
    symbols = reading.symbols or spec.symbols or tuple(np.unique(reading.series).tolist())
    if len(symbols) > MAX_SYMBOLS:
        raise InputError(
            f"the series has {len(symbols):,} different values, and the limit is {MAX_SYMBOLS} symbols"
        )
    return symbols


def _require_variety(values: np.ndarray, spec: Spec, subject: str) -> None:
    needed = max(_FEWEST_OBSERVATIONS, _FEWEST_A_REGIME * spec.regimes)
    if len(values) < needed:
        raise InputError(
            f"{subject} is too short: it has {len(values)} observations, and this model needs {needed}"
        )
    size = np.abs(values).max()
    if np.ptp(values) <= 1e-10 * size:
        raise InputError(f"{subject} is constant at {values[0]:g}, so it has no regimes")
    if not 1e-100 < size < 1e100:
        raise InputError(f"{subject} has values of size {size:g}, which cannot be squared: rescale it")
