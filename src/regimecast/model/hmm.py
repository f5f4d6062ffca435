"""A settled spec joined to its data: from parameter values to the inputs of the recursions."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy import ndarray
from numpy.lib.stride_tricks import sliding_window_view

from regimecast import markov
from regimecast.model.emissions import base as parts
from regimecast.model.params import Params, relabel, split
from regimecast.model.regressors import trail
from regimecast.model.spec import Spec

_BATCH_CELLS = 60_000
_FURTHEST_SCALE_TERM = 8.0  # in sds: beyond it, exp would turn one wild day into an absurd scale


def windows(spec: Spec, values: ndarray, outside: Mapping[str, ndarray]) -> tuple[int, ndarray]:
    """The first step at which every term is known, and the `past` before each step from there on.

    That has one case more than there are steps: the last is the past of the step to come.
    """
    memory = max((terms.memory(spec.is_level) for terms in spec.parts.values()), default=0)
    first = min(max(memory, *(int(np.isnan(column).sum()) for column in outside.values()), 0), len(values))
    rows = np.vstack([np.zeros((memory + 1, 3)), trail(np.zeros(3), values, spec.is_level)])
    return first, sliding_window_view(rows, memory + 1, axis=0)[first:].T


def term_builder(spec: Spec) -> Callable[[ndarray, Mapping[str, Any]], dict[str, ndarray]]:
    """From `past` and `outside` to each part's (term, case). The mean's keep their own units."""
    scaling = spec.scaling
    plan = [
        (part, terms, *scaling.of(terms), scaling.typical_move)
        for part, terms in spec.parts.items()
        if scaling
    ]

    def build(past: ndarray, outside: Mapping[str, Any]) -> dict[str, ndarray]:
        matrices = {}
        for part, terms, centres, spreads, typical_move in plan:
            matrices[part] = matrix = terms.evaluate(past, outside, typical_move)
            if part != "mean":
                matrix -= centres[:, None]
                matrix /= spreads[:, None]
            if part == "scale":
                matrix.clip(-_FURTHEST_SCALE_TERM, _FURTHEST_SCALE_TERM, out=matrix)
        return matrices

    return build


@dataclass(frozen=True, eq=False)
class Hmm:
    spec: Spec
    data: dict[str, ndarray]  # as `parts` takes it
    past: ndarray  # as `windows` gives it
    outside: dict[str, ndarray]  # weekday and covariate terms, by label

    @classmethod
    def of(cls, spec: Spec, values: ndarray, outside: Mapping[str, ndarray] | None = None) -> Self:
        """The first values may serve only as lags, which leaves the model shorter than `values`."""
        first, past = windows(spec, values, outside or {})
        known = {label: column[first:] for label, column in (outside or {}).items()}
        y = np.array(values[first:], dtype=np.int32 if spec.is_categorical else float)
        return cls(spec, {"y": y} | term_builder(spec)(past[..., :-1], known), past, known)

    @property
    def values(self) -> ndarray:
        return self.data["y"]

    @property
    def cells(self) -> int:
        """The size of the arrays that a pass works on."""
        return len(self) * self.spec.regimes

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, steps: slice) -> Self:
        first, stop, _ = steps.indices(len(self))
        return replace(
            self,
            data={name: np.ascontiguousarray(array[..., steps]) for name, array in self.data.items()},
            past=self.past[..., first : stop + 1],
            outside={label: column[steps] for label, column in self.outside.items()},
        )

    def transition_into(self, params: Params, step: int) -> ndarray:
        if "transitions" not in self.data:
            return params["A"]
        return parts.transitions(np, params, {"transitions": self.data["transitions"][:, [step]]})[
            ..., 0, :, :
        ]

    def with_initial(self, params: Params) -> Params:
        """Add the start distribution that the spec implies, to one point or to many draws."""
        A = self.transition_into(params, 0)
        uniform = np.full(A.shape[:-1], 1 / A.shape[-1])
        return params | {"initial": markov.stationary(A) if self.spec.initial == "stationary" else uniform}

    def inputs(self, params: Params) -> tuple[ndarray, ndarray, ndarray]:
        """`initial`, `A` and `log_emission`, as the functions of `markov` take them."""
        log_emission = parts.log_density(np, self.spec, params, self.data).swapaxes(-1, -2)
        return params["initial"], parts.transitions(np, params, self.data), log_emission

    def batches(self, draws: Params) -> Iterator[tuple[ndarray, ndarray, ndarray]]:
        """The `inputs` of as many draws at a time as stay in the processor's cache."""
        return map(self.inputs, split(draws, max(1, _BATCH_CELLS // self.cells)))

    def cdf(self, params: Params) -> ndarray:
        """The chance of a value below each observation, as (time, regime)."""
        return parts.cdf(self.spec, params, self.data).swapaxes(-1, -2)

    def in_order(self, params: Params) -> Params:
        if self.spec.is_categorical:
            return relabel(params, np.argsort(params["B"] @ np.arange(params["B"].shape[1])))
        return relabel(params, np.argsort(params[self.spec.order_by], kind="stable"))

    def interior(self, params: Params) -> Params:
        """Maximum likelihood may end on a boundary, where no chain can start. This steps back from it."""
        count, inside = self.spec.regimes, self.in_order(params)
        for name in {"A", "B"} & inside.keys():
            rows = inside[name] + count / len(self)
            inside[name] = rows / rows.sum(axis=1, keepdims=True)
        if not self.spec.is_categorical:
            inside[self.spec.order_by] += 1e-3 * params["sigma"].min() * np.arange(count)
        return inside


def predicted(initial: ndarray, A: ndarray, filtered: ndarray) -> ndarray:
    """P(regime at t | observations before t), as (time, regime), for one point or many draws."""
    earlier = filtered[..., :-1, :]
    later = (
        earlier @ A
        if A.ndim == filtered.ndim
        else np.einsum("...ti,...tij->...tj", earlier, A[..., 1:, :, :])
    )
    return np.concatenate([initial[..., None, :], later], axis=-2)
