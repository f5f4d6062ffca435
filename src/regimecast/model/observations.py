"""The data as a model sees them. Inference, diagnostics and charts need nothing else about their source."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.data import Cadence, Finding, Reading, Transform, cadence


@dataclass(frozen=True, eq=False)
class Observations:
    index: pd.Index  # each step's date or number
    values: ndarray  # (time, series), transformed. A NaN has no say in the likelihood
    original: ndarray  # (time, series), in their own units. NaN at a step with no row
    trusted: ndarray  # the same, with NaN for what is set aside too
    scales: ndarray  # (time, series): what `values` were divided by, for the time of day
    ticks: ndarray  # (time, series): the step that `values` are rounded to, where that is allowed for
    is_start: ndarray  # (time): a new sequence begins here, from the initial distribution
    title: str
    transform: Transform
    cadence: Cadence
    words: tuple[str, ...]  # if the source holds words: `original` holds positions in this
    findings: tuple[Finding, ...]

    @classmethod
    def of(cls, reading: Reading, transform: Transform, steps: pd.DataFrame) -> Self:
        """`steps` is as `on_steps` gives it, perhaps with a `scale` and a `tick`."""
        full = steps.assign(scale=steps.get("scale", 1.0), tick=steps.get("tick", 0.0))
        values, original, trusted, scales, ticks = (
            full[[name]].to_numpy(float) for name in ("modelled", "as_read", "trusted", "scale", "tick")
        )
        by_step = values / scales, original, trusted, scales, ticks / scales, np.arange(len(steps)) == 0
        about = reading.title, transform, cadence(steps.index), reading.symbols, reading.findings
        return cls(steps.index, *by_step, *about)

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, steps: slice | ndarray) -> Self:
        by_step = ("index", "values", "original", "trusted", "scales", "ticks", "is_start")
        return replace(self, **{name: getattr(self, name)[steps] for name in by_step})

    @property
    def is_observed(self) -> ndarray:
        return ~np.isnan(self.values)

    @property
    def filled(self) -> ndarray:
        """The first series with no NaN, for lags: a level is held, and a change is zero."""
        is_held = self.transform.is_level
        return (self.modelled.ffill() if is_held else self.modelled).fillna(0).to_numpy()

    @property
    def log_jacobian(self) -> pd.Series:
        """log |d modelled / d value| at each step, which makes likelihoods comparable."""
        slopes = self.scales * (self.trusted if self.transform.takes_log else 1)
        return pd.Series(-np.log(slopes, where=self.is_observed, out=0 * self.scales).sum(axis=1), self.index)

    @property
    def shown(self) -> pd.Series:
        """The first series in its own units, less what is set aside."""
        return pd.Series(self.trusted[:, 0], self.index)

    @property
    def modelled(self) -> pd.Series:
        """The first series, transformed."""
        return pd.Series(self.values[:, 0], self.index)

    @property
    def as_read(self) -> pd.Series:
        """The first series, in its own units."""
        return pd.Series(self.original[:, 0], self.index)

    @property
    def is_sample(self) -> bool:
        return any(finding.kind == "sample" for finding in self.findings)

    def date_of(self, step: int) -> str:
        return self.cadence.label(self.index[step])
