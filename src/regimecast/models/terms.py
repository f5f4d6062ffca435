"""Regressors for the mean, the scale and the transitions. Each is known one step ahead."""

from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy import ndarray
from pydantic import Field, model_validator

from regimecast.models.section import Positive, Section

type TransformName = Literal["auto", "log", "level", "log-return", "difference", "already-returns"]
type Window = Annotated[int, Field(ge=1, le=1000)]

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


class Covariate(Section):
    """Another series. A bare string stands for its source."""

    source: str
    column: str | None = None
    transform: TransformName = "auto"
    delay_days: float | None = Field(default=None, ge=0)  # from a value's date until it may be used

    @model_validator(mode="before")
    @classmethod
    def _from_source(cls, given: Any) -> Any:
        return {"source": given} if isinstance(given, str) else given

    @property
    def label(self) -> str:
        return PureWindowsPath(self.source).name + (f" {self.column}" if self.column else "")


class Terms(Section):
    lags: int = Field(default=0, ge=0, le=30)  # the series' own latest values
    har: tuple[Window, ...] = ()  # its means over these numbers of steps
    moves: tuple[Window, ...] = ()  # the log of its mean absolute move over these
    weekdays: tuple[Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"], ...] = ()
    covariates: tuple[Covariate, ...] = ()

    @model_validator(mode="after")
    def _refuse_repeats(self) -> Self:
        if len(set(self.labels)) < len(self.labels) or (self.lags and 1 in self.har):
            raise ValueError("a term is given twice (a mean over 1 step is the first lag)")
        return self

    @property
    def outside_labels(self) -> list[str]:
        """The terms that do not come from the series itself."""
        return [*self.weekdays, *(covariate.label for covariate in self.covariates)]

    @property
    def labels(self) -> list[str]:
        lags = [f"lag {n + 1}" for n in range(self.lags)]
        return [
            *lags,
            *(f"mean of {n}" for n in self.har),
            *(f"moves of {n}" for n in self.moves),
            *self.outside_labels,
        ]

    def memory(self, is_level: bool) -> int:
        """How many earlier values the terms need."""
        return max(self.lags, *self.har, *(n + is_level for n in self.moves), 0)

    def evaluate(
        self, past: ndarray, outside: Mapping[str, ndarray | float], is_level: bool, typical_move: float
    ) -> ndarray:
        """(term, case), from each case's earlier values: `past` is (case, memory), the latest last."""
        rows = [past[:, -1 - n] for n in range(self.lags)] + [past[:, -n:].mean(axis=1) for n in self.har]
        for n in self.moves:
            # A running total, since a million windows of moves would not fit in memory.
            steps = (past[:, -1 - back] - (past[:, -2 - back] if is_level else 0) for back in range(n))
            # Logs keep a simulated scale from feeding on itself; the half keeps a still day finite.
            rows.append(np.log(sum(map(np.abs, steps)) / (n * typical_move) + 0.5))
        return np.array(rows + [np.broadcast_to(outside[label], len(past)) for label in self.outside_labels])


class Scaling(Section):
    """The constants that standardise the terms of the scale and the transitions. Set at the first fit."""

    typical_move: Positive
    labels: tuple[str, ...]
    centres: tuple[float, ...]
    spreads: tuple[Positive, ...]

    def of(self, terms: Terms) -> tuple[ndarray, ndarray]:
        places = [self.labels.index(label) for label in terms.labels]
        return np.take(self.centres, places), np.take(self.spreads, places)
