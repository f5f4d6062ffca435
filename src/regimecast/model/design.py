"""Design matrices: the value of each regression's terms at each step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy import ndarray
from numpy.lib.stride_tricks import sliding_window_view

from regimecast.errors import InputError
from regimecast.model.estimates import centre_and_spread
from regimecast.model.panel import Panel
from regimecast.model.settings.fields import Settings
from regimecast.model.settings.terms import Scaling, Terms

# Beyond this many sds, the exponential would turn one wild day into an absurd scale or rate.
_FURTHEST_TERM_IN_A_LOG = 8.0


def running_totals(start: ndarray, values: ndarray, is_level: bool) -> ndarray:
    """Return a row for each value, on from the row `start`: itself, its running total, and that of its moves.

    With these, a mean over any window is one subtraction. Further axes of both arguments are cases.
    """
    moves = values - np.concatenate([start[:1], values[:-1]]) if is_level else values
    rows = np.stack([values, values, np.abs(moves)], axis=1, dtype=float)
    if len(rows) > 1:  # cumsum is slow over a single step of many cases.
        rows[:, 1:] = rows[:, 1:].cumsum(axis=0)
    rows[:, 1:] += start[1:]
    return rows


@dataclass(frozen=True, eq=False)
class Past:
    """The last few rows of `running_totals` before each step, and before the step that is to come."""

    windows: ndarray  # (row, 3, position): a view of the whole series' totals, which takes no memory
    positions: ndarray  # of each step in `windows`, and lastly of the step to come

    @classmethod
    def of(cls, values: ndarray, longest_lag: int, is_level: bool) -> Self:
        rows = np.vstack([np.zeros((longest_lag + 1, 3)), running_totals(np.zeros(3), values, is_level)])
        return cls(sliding_window_view(rows, longest_lag + 1, axis=0).T, np.arange(len(values) + 1))

    def before(self, steps: Sequence[int]) -> ndarray:
        """Return the rows before each of `steps`, as (row, 3, step)."""
        return self.windows[..., self.positions[list(steps)]]

    def __getitem__(self, steps: slice | ndarray) -> Self:
        if isinstance(steps, slice):
            first, stop, _ = steps.indices(len(self.positions) - 1)
            return replace(self, positions=self.positions[first : stop + 1])
        return replace(self, positions=self.positions[np.r_[steps, -1]])


@dataclass(frozen=True, eq=False)
class Design:
    """It builds the design matrices of a model's regressions, for the data and for simulated paths alike."""

    spec: Settings
    # Where the mean has a log link, this takes the logs of the series' own lags and means.
    log_of_values: Callable[[ndarray], ndarray] | None = None

    @cached_property
    def longest_lag(self) -> int:
        """Count the earlier values that any term needs."""
        is_level = self.spec.is_level
        return max((terms.longest_lag(is_level) for terms in self._regressions.values()), default=0)

    def past_of(self, values: ndarray) -> Past:
        return Past.of(values, self.longest_lag, self.spec.is_level)

    def series_spans(self, panel: Panel) -> list[slice]:
        """Return the steps of each pooled series, or else all the steps. Lags do not reach across spans."""
        return panel.sequence_spans if self.spec.pools_series else [slice(0, len(panel))]

    def known_steps(self, spans: Sequence[slice], exogenous: Mapping[str, ndarray]) -> ndarray:
        """Return the steps at which every term is known. Each of `spans` is a series with its own past."""
        known = []
        for span in spans:
            unknown = [int(np.isnan(column[span]).sum()) for column in exogenous.values()]
            known.append(np.arange(span.start + max([self.longest_lag, *unknown]), span.stop))
        return np.concatenate(known)

    def matrices(self, past: ndarray, exogenous: Mapping[str, Any]) -> dict[str, ndarray]:
        """Return each regression's matrix as (term, case), from each case's `past` and `exogenous` terms."""
        scaling = self.spec.scaling
        if scaling is None:
            return {}
        matrices = {}
        for target, (centres, spreads) in self._standards.items():
            matrix = self._evaluate(target, past, exogenous, scaling.typical_move)
            is_in_a_log = target == "scale" or self._has_log_link(target)
            if is_in_a_log or target == "transitions":
                matrix -= centres[:, None]
                matrix /= spreads[:, None]
            if is_in_a_log:
                matrix.clip(-_FURTHEST_TERM_IN_A_LOG, _FURTHEST_TERM_IN_A_LOG, out=matrix)
            matrices[target] = matrix
        return matrices

    def estimate_scaling(self, values: ndarray, exogenous: Mapping[str, ndarray], steps: ndarray) -> Scaling:
        """Find each term's centre and spread over `steps`, unless the settings hold them all."""
        given = self.spec.scaling
        labels = {label for target in self._regressions for label in self.scaling_labels(target)}
        if given and labels <= set(given.labels):
            return given
        past = self.past_of(values).windows[..., :-1]
        moves = np.diff(values) if self.spec.is_level else values
        typical_move = float(np.abs(moves).mean())
        found = {}
        for target, terms in self._regressions.items():
            matrix = self._evaluate(target, past, exogenous, typical_move)[:, steps]
            _require_independent_terms(target, terms, matrix)
            for label, row in zip(self.scaling_labels(target), matrix, strict=True):
                found[label] = centre_and_spread(row)
        centres, spreads = zip(*found.values(), strict=True)
        return Scaling(typical_move=typical_move, labels=tuple(found), centres=centres, spreads=spreads)

    def scaling_labels(self, target: str) -> list[str]:
        """Name a regression's terms as `Scaling` holds them, where a lag and its log are different terms."""
        terms = self._regressions[target]
        logged = terms.value_labels if self._has_log_link(target) else []
        return [f"log of {label}" if label in logged else label for label in terms.labels]

    def _has_log_link(self, target: str) -> bool:
        return target == "mean" and self.log_of_values is not None

    @cached_property
    def _regressions(self) -> dict[str, Terms]:
        return self.spec.regressions

    @cached_property
    def _standards(self) -> dict[str, tuple[ndarray, ndarray]]:
        assert self.spec.scaling
        return {target: self.spec.scaling.of(self.scaling_labels(target)) for target in self._regressions}

    def _evaluate(
        self, target: str, past: ndarray, exogenous: Mapping[str, Any], typical_move: float
    ) -> ndarray:
        terms = self._regressions[target]
        values, totals, move_totals = past.swapaxes(0, 1)
        rows = [values[-1 - lag] for lag in range(terms.lags)]
        rows += [(totals[-1] - totals[-1 - window]) / window for window in terms.har]
        if self.log_of_values and target == "mean":
            rows = [self.log_of_values(row) for row in rows]
        for window in terms.moves:
            relative_move = (move_totals[-1] - move_totals[-1 - window]) / (window * typical_move)
            # The log keeps a simulated scale from feeding on itself. The half keeps a still day finite.
            rows.append(np.log(relative_move + 0.5))
        rows += [exogenous[label] for label in terms.exogenous_labels]
        matrix = np.empty((len(rows), past.shape[-1]))
        for position, row in enumerate(rows):
            matrix[position] = row
        return matrix


def _require_independent_terms(target: str, terms: Terms, matrix: ndarray) -> None:
    centred = matrix - matrix.mean(axis=1, keepdims=True)
    standardised = centred / np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-300)
    for position, label in enumerate(terms.labels):
        if np.linalg.matrix_rank(standardised[: position + 1], tol=1e-9) <= position:
            raise InputError(
                f"the {target} term {label!r} is constant or follows from the others: leave it out"
            )
