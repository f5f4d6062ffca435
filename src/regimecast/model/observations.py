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
    values: ndarray  # (time, series), transformed
    original: ndarray  # (time, series), in their own units
    is_observed: ndarray  # (time, series). A cell that is not has no say in the likelihood
    is_start: ndarray  # (time): a new sequence begins here, from the initial distribution
    title: str
    transform: Transform
    cadence: Cadence
    words: tuple[str, ...]  # if the source holds words: `original` holds positions in this
    findings: tuple[Finding, ...]

    @classmethod
    def of(cls, reading: Reading, transform: Transform, transformed: pd.Series) -> Self:
        index, values = transformed.index, transformed.to_numpy()[:, None]
        original = reading.series.loc[index].to_numpy()[:, None]
        about = reading.title, transform, cadence(reading.series.index), reading.symbols, reading.findings
        return cls(index, values, original, np.isfinite(values), np.arange(len(index)) == 0, *about)

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, steps: slice) -> Self:
        by_step = ("index", "values", "original", "is_observed", "is_start")
        return replace(self, **{name: getattr(self, name)[steps] for name in by_step})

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
