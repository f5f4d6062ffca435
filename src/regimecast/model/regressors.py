"""Regressors for the mean, the scale and the transitions. Each is known one step ahead."""

from collections.abc import Callable, Mapping
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from numpy import ndarray
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, model_validator

from regimecast.data import SERVICES
from regimecast.errors import InputError
from regimecast.model.estimates import centre_and_spread
from regimecast.model.section import Positive, Section

if TYPE_CHECKING:
    from regimecast.model.spec import Spec

type TransformName = Literal["auto", "log", "level", "log-return", "difference", "already-returns"]
type Window = Annotated[int, Field(ge=1, le=1000)]

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
TIME_OF_DAY = "time of day"
CALENDAR_TERMS = (*WEEKDAYS, TIME_OF_DAY)  # known however far ahead
_FURTHEST_SCALE_TERM = 8.0  # in sds: beyond it, exp would turn one wild day into an absurd scale


def _is_path(source: str) -> bool:
    return source.partition(":")[0].lower() not in (*SERVICES, "sample", "http", "https")


def is_relative_path(source: str) -> bool:
    return _is_path(source) and not Path(source).expanduser().is_absolute()


class Covariate(Section):
    """Another series. A bare string stands for its source."""

    source: str
    folder: str | None = None  # that a relative path counts from
    column: str | None = None
    transform: TransformName = "auto"
    delay_days: float | None = Field(default=None, ge=0)  # from a value's date until it may be used

    @model_validator(mode="before")
    @classmethod
    def _from_source(cls, given: Any) -> Any:
        return {"source": given} if isinstance(given, str) else given

    @property
    def location(self) -> str:
        if self.folder and _is_path(self.source):
            return str(Path(self.folder, Path(self.source).expanduser()))
        return self.source

    def within(self, spec_folder: Path) -> Self:
        """Count a relative path from the spec file's folder. An empty `folder` is the working directory."""
        if self.folder == "" or not is_relative_path(self.source):
            return self.model_copy(update={"folder": None})
        return self.model_copy(update={"folder": str(spec_folder.joinpath(self.folder or "").resolve())})

    @property
    def label(self) -> str:
        return PureWindowsPath(self.source).name + (f" {self.column}" if self.column else "")


class Terms(Section):
    form: Literal["intercept", "mean"] = "intercept"  # in Hamilton's, lags are departures from regimes' means
    lags: int = Field(default=0, ge=0, le=30)  # the series' own latest values
    har: tuple[Window, ...] = ()  # its means over these numbers of steps
    moves: tuple[Window, ...] = ()  # the log of its mean absolute move over these
    weekdays: tuple[Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"], ...] = ()
    time_of_day: bool = False  # the log of the usual size of a move at that time
    covariates: tuple[Covariate, ...] = ()

    @model_validator(mode="after")
    def _refuse_repeats(self) -> Self:
        if len(set(self.labels)) < len(self.labels) or (self.lags and 1 in self.har):
            raise ValueError("a term is given twice (a mean over 1 step is the first lag)")
        if self.form == "mean" and not 0 < self.lags == len(self.labels):
            raise ValueError('form = "mean" takes lags, and no other term')
        return self

    def within(self, folder: Path) -> Self:
        """With the paths of its covariates counted from `folder`."""
        covariates = tuple(each.within(folder) for each in self.covariates)
        return self.model_copy(update={"covariates": covariates})

    @property
    def exogenous_labels(self) -> list[str]:
        """The terms that do not come from the series itself."""
        return [
            *self.weekdays,
            *[TIME_OF_DAY] * self.time_of_day,
            *(covariate.label for covariate in self.covariates),
        ]

    @property
    def labels(self) -> list[str]:
        lags = [f"lag {n + 1}" for n in range(self.lags)]
        return [
            *lags,
            *(f"mean of {n}" for n in self.har),
            *(f"moves of {n}" for n in self.moves),
            *self.exogenous_labels,
        ]

    def memory(self, is_level: bool) -> int:
        """How many earlier values the terms need."""
        return max(self.lags, *self.har, *(n + is_level for n in self.moves), 0)

    def evaluate(self, past: ndarray, exogenous: Mapping[str, Any], typical_move: float) -> ndarray:
        """(term, case). `past` is the end of each case's `running_totals`, as (step, 3, case)."""
        values, totals, move_totals = past[:, 0], past[:, 1], past[:, 2]
        rows = [values[-1 - n] for n in range(self.lags)] + [
            (totals[-1] - totals[-1 - n]) / n for n in self.har
        ]
        # Logs keep a simulated scale from feeding on itself; the half keeps a still day finite.
        rows += [
            np.log((move_totals[-1] - move_totals[-1 - n]) / (n * typical_move) + 0.5) for n in self.moves
        ]
        matrix = np.empty((len(rows) + len(self.exogenous_labels), past.shape[-1]))
        for n, row in enumerate(rows + [exogenous[label] for label in self.exogenous_labels]):
            matrix[n] = row
        return matrix


def running_totals(start: ndarray, values: ndarray, is_level: bool) -> ndarray:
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


def windows(spec: "Spec", values: ndarray, exogenous: Mapping[str, ndarray]) -> tuple[int, ndarray]:
    """The first step at which every term is known, and the `past` before each step from there on.

    That has one case more than there are steps: the last is the past of the step to come.
    """
    memory = max((terms.memory(spec.is_level) for terms in spec.regressions.values()), default=0)
    first = min(max(memory, *(int(np.isnan(column).sum()) for column in exogenous.values()), 0), len(values))
    rows = np.vstack([np.zeros((memory + 1, 3)), running_totals(np.zeros(3), values, spec.is_level)])
    return first, sliding_window_view(rows, memory + 1, axis=0)[first:].T


def design_builder(spec: "Spec") -> Callable[[ndarray, Mapping[str, Any]], dict[str, ndarray]]:
    """From `past` and `exogenous` to each regression's design matrix, as (term, case)."""
    scaling = spec.scaling
    plan = [
        (target, terms, *scaling.of(terms), scaling.typical_move)
        for target, terms in spec.regressions.items()
        if scaling
    ]

    def build(past: ndarray, exogenous: Mapping[str, Any]) -> dict[str, ndarray]:
        matrices = {}
        for target, terms, centres, spreads, typical_move in plan:
            matrices[target] = matrix = terms.evaluate(past, exogenous, typical_move)
            if target != "mean":
                matrix -= centres[:, None]
                matrix /= spreads[:, None]
            if target == "scale":
                matrix.clip(-_FURTHEST_SCALE_TERM, _FURTHEST_SCALE_TERM, out=matrix)
        return matrices

    return build


def scaling_for(spec: "Spec", values: ndarray, exogenous: Mapping[str, ndarray]) -> Scaling:
    if spec.scaling and all(
        set(terms.labels) <= set(spec.scaling.labels) for terms in spec.regressions.values()
    ):
        return spec.scaling
    first, past = windows(spec, values, exogenous)
    known = {label: column[first:] for label, column in exogenous.items()}
    typical_move = float(np.abs(np.diff(values) if spec.is_level else values).mean())
    found = {}
    for target, terms in spec.regressions.items():
        matrix = terms.evaluate(past[..., :-1], known, typical_move)
        centred = matrix - matrix.mean(axis=1, keepdims=True)
        standardised = centred / np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-300)
        for n, label in enumerate(terms.labels):
            if np.linalg.matrix_rank(standardised[: n + 1], tol=1e-9) <= n:
                raise InputError(
                    f"the {target} term {label!r} is constant or follows from the others: leave it out"
                )
            found[label] = centre_and_spread(matrix[n])
    centres, spreads = zip(*found.values(), strict=True)
    return Scaling(typical_move=typical_move, labels=tuple(found), centres=centres, spreads=spreads)
