"""Regressors for the mean, the scale and the transitions. Each is known one step ahead."""

from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy import ndarray
from pydantic import Field, model_validator

from regimecast.model.section import Positive, Section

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

    def evaluate(self, past: ndarray, outside: Mapping[str, Any], typical_move: float) -> ndarray:
        """(term, case). `past` is the end of each case's `trail`, as (step, 3, case)."""
        values, totals, move_totals = past[:, 0], past[:, 1], past[:, 2]
        rows = [values[-1 - n] for n in range(self.lags)] + [
            (totals[-1] - totals[-1 - n]) / n for n in self.har
        ]
        # Logs keep a simulated scale from feeding on itself; the half keeps a still day finite.
        rows += [
            np.log((move_totals[-1] - move_totals[-1 - n]) / (n * typical_move) + 0.5) for n in self.moves
        ]
        matrix = np.empty((len(rows) + len(self.weekdays) + len(self.covariates), past.shape[-1]))
        for n, row in enumerate(rows + [outside[label] for label in self.outside_labels]):
            matrix[n] = row
        return matrix


def trail(start: ndarray, values: ndarray, is_level: bool) -> ndarray:
    """A row for each value, on from the row `start`: itself, its running total, and that of its moves.

    With these, a mean over any window is one subtraction. Further axes of both arguments are cases.
    """
    moves = np.abs(values - np.concatenate([start[:1], values[:-1]]) if is_level else values)
    rows = np.stack([values, values, moves], axis=1, dtype=float)
    if len(rows) > 1:  # cumsum is slow over a single step of many cases
        rows[:, 1:] = rows[:, 1:].cumsum(axis=0)
    rows[:, 1:] += start[1:]
    return rows


class Scaling(Section):
    """The constants that standardise the terms of the scale and the transitions. Set at the first fit."""

    typical_move: Positive
    labels: tuple[str, ...]
    centres: tuple[float, ...]
    spreads: tuple[Positive, ...]

    def of(self, terms: Terms) -> tuple[ndarray, ndarray]:
        places = [self.labels.index(label) for label in terms.labels]
        return np.take(self.centres, places), np.take(self.spreads, places)
