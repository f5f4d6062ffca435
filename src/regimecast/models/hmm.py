"""A settled spec joined to its data: from parameter values to the inputs of the recursions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy import ndarray
from numpy.lib.stride_tricks import sliding_window_view

from regimecast import markov
from regimecast.models import parts
from regimecast.models.params import Params, relabel
from regimecast.models.spec import Spec

_FURTHEST_SCALE_TERM = 8.0  # in sds: beyond it, exp would turn one wild day into an absurd scale


def windows(spec: Spec, values: ndarray, outside: Mapping[str, ndarray]) -> tuple[int, ndarray]:
    """The first step at which every term is known, and each step's earlier values from there on."""
    memory = max((terms.memory(spec.is_level) for terms in spec.parts.values()), default=0)
    first = min(max(memory, *(int(np.isnan(column).sum()) for column in outside.values()), 0), len(values))
    padded = np.r_[np.zeros(memory), values]
    return first, sliding_window_view(padded, memory)[first : len(values)]


def term_matrices(spec: Spec, past: ndarray, outside: Mapping[str, ndarray | float]) -> dict[str, ndarray]:
    """Each part's (term, case). The mean's stay in their own units, so that `mu` is a plain intercept."""
    matrices = {}
    for part, terms in spec.parts.items():
        assert spec.scaling, "the spec must be settled"
        matrix = terms.evaluate(past, outside, spec.is_level, spec.scaling.typical_move)
        if part != "mean":
            centres, spreads = spec.scaling.of(terms)
            matrix = (matrix - centres[:, None]) / spreads[:, None]
        matrices[part] = (
            matrix.clip(-_FURTHEST_SCALE_TERM, _FURTHEST_SCALE_TERM) if part == "scale" else matrix
        )
    return matrices


@dataclass(frozen=True, eq=False)
class Hmm:
    spec: Spec
    data: dict[str, ndarray]  # as `parts` takes it
    past: ndarray  # (time, memory)
    outside: dict[str, ndarray]  # weekday and covariate terms, by label

    @classmethod
    def of(cls, spec: Spec, values: ndarray, outside: Mapping[str, ndarray] | None = None) -> Self:
        """The first values may serve only as lags, which leaves the model shorter than `values`."""
        first, past = windows(spec, values, outside or {})
        known = {label: column[first:] for label, column in (outside or {}).items()}
        y = np.array(values[first:], dtype=np.int32 if spec.is_categorical else float)
        return cls(spec, {"y": y} | term_matrices(spec, past, known), past, known)

    @property
    def values(self) -> ndarray:
        return self.data["y"]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, steps: slice) -> Self:
        return replace(
            self,
            data={name: np.ascontiguousarray(array[..., steps]) for name, array in self.data.items()},
            past=self.past[steps],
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
