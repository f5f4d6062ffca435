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

_MOST_CELLS = 4_000_000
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
        self, past: ndarray, outside: Mapping[str, Any], is_level: bool, typical_move: float
    ) -> ndarray:
        """(term, case), from each case's earlier values: `past` is (case, memory), the latest last."""
        if past.size > _MOST_CELLS and self.moves:  # the windows overlap in memory, but their moves would not
            halves = (slice(len(past) // 2), slice(len(past) // 2, None))
            return np.hstack(
                [
                    self.evaluate(
                        past[half], {k: x[half] for k, x in outside.items()}, is_level, typical_move
                    )
                    for half in halves
                ]
            )
        rows = [past[:, -1 - n] for n in range(self.lags)] + [past[:, -n:].sum(axis=1) / n for n in self.har]
        recent = past[:, past.shape[1] - max(self.moves, default=0) - is_level :]
        sizes = np.abs(recent[:, 1:] - recent[:, :-1] if is_level else recent)
        # Logs keep a simulated scale from feeding on itself; the half keeps a still day finite.
        rows += [np.log(sizes[:, -n:].sum(axis=1) / (n * typical_move) + 0.5) for n in self.moves]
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
