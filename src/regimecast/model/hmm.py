"""A settled spec joined to its observations: from parameter values to the inputs of the recursions."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import Any, Self

import numpy as np
from numpy import ndarray

from regimecast import markov
from regimecast.model import constraints
from regimecast.model.capping import follows_its_last_value
from regimecast.model.component import Arrays
from regimecast.model.dynamics import Dynamics
from regimecast.model.emissions import Emission
from regimecast.model.estimates import centre_and_spread
from regimecast.model.observations import Observations
from regimecast.model.params import Params, split
from regimecast.model.regressors import design_builder, windows
from regimecast.model.spec import Spec

_BATCH_CELLS = 60_000


@dataclass(frozen=True, eq=False)
class Hmm:
    spec: Spec
    observations: Observations
    data: dict[str, ndarray]  # as the emission and the dynamics take it
    past: ndarray  # as `windows` gives it
    exogenous: dict[str, ndarray]  # weekday and covariate terms, by label
    whole: dict[str, ndarray] | None = None  # of a later part: the data that it was cut from
    offset: int = 0  # and where in them it starts

    @classmethod
    def of(cls, spec: Spec, observations: Observations, exogenous: Mapping[str, ndarray]) -> Self:
        """The first observations may serve only as lags, which leaves the model shorter."""
        lagged = observations.in_full if spec.is_level and follows_its_last_value(spec) else observations
        first, past = windows(spec, lagged.filled[:, 0], exogenous)
        data = spec.emission.prepare(observations, first)
        after_hole = observations.follows_hole & ~observations.is_start[:, None]
        if spec.is_autoregressive and (after_hole := after_hole & observations.are_levels).any():
            # A level's step across a hole would pass for a single move.
            observations = replace(observations, values=np.where(after_hole, np.nan, observations.values))
            masks = spec.emission.prepare(observations, first)
            data |= {name: masks[name] for name in ("is_observed", "seen") if name in masks}
        kept, known = observations[first:], {label: column[first:] for label, column in exogenous.items()}
        data |= {"is_start": kept.is_start.copy()} if kept.is_start[1:].any() else {}
        designs = design_builder(spec)(past[..., :-1], known)
        if spec.mean.form == "mean":
            lags = slice(first - spec.mean.lags, first)
            before = (
                past[..., :1].repeat(spec.mean.lags, axis=-1),
                {label: x[lags] for label, x in exogenous.items()},
            )
            data |= spec.dynamics.prepare(designs, design_builder(spec)(*before))
        return cls(
            spec,
            kept,
            data | {k: x for k, x in designs.items() if k != "mean" or not spec.is_joint},
            past,
            known,
        )

    def view(self, series: int = 0) -> "Hmm":
        """One series alone, for the `marginal` parameters."""
        if not self.spec.is_joint:
            return self
        own, data = self.observations.column(series, self.spec.series[series]), self.data
        spec = self.spec.alone(series)
        if spec.mean.lags and spec.scaling:
            centre, spread = centre_and_spread(data["y"][series])
            scaling = spec.scaling.model_copy(
                update={
                    "labels": ("lag 1",),
                    "centres": (centre * own.transform.is_level,),
                    "spreads": (spread,),
                }
            )
            spec = spec.model_copy(update={"scaling": scaling})
        columns = {"y": data["y"][series], "is_observed": data["seen"][series]}
        if "previous" in data:
            columns["mean"] = data["previous"][[series]]
        if "rounding" in data:
            columns["rounding"] = data["rounding"][series]
        return replace(
            self,
            spec=spec,
            observations=own,
            data=columns | {k: data[k] for k in data.keys() & {"transitions"}},
        )

    @cached_property
    def emission(self) -> Emission:
        return self.spec.emission

    @cached_property
    def dynamics(self) -> Dynamics:
        return self.spec.dynamics

    @property
    def values(self) -> ndarray:
        """The first series', filled."""
        return self.data["y"][0] if self.spec.is_joint else self.data["y"]

    @cached_property
    def observed(self) -> Self:
        """Only the steps that have an observation, for first guesses and statistics of the data."""
        is_observed = self.observations.is_observed.any(axis=1)
        return self if is_observed.all() else self[np.flatnonzero(is_observed)]

    @property
    def cells(self) -> int:
        """The size of the arrays that a pass works on."""
        return len(self) * self.dynamics.states * self.observations.values.shape[1]

    @property
    def has_em_step(self) -> bool:
        return self.emission.suits_em(self.data) and self.dynamics.has_em_step

    @property
    def free_parameters(self) -> int:
        """In the maximum-likelihood fit. Baum-Welch estimates the start too."""
        total = self.spec.regimes - 1 if self.has_em_step else 0
        for name, parameter in self.spec.parameters.items():
            rows, *rest = self.spec.shape_of(name)
            if parameter.prior.support == "simplex" or parameter.zero_diagonal:  # one entry a row is not free
                rest[0] -= 1
            total += rows * (math.comb(rest[0], 2) if parameter.is_correlation else math.prod(rest))
        return total - sum(map(constraints.count_pinned, self.spec.pins.items()))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, steps: slice | ndarray) -> Self:
        first, stop, _ = steps.indices(len(self)) if isinstance(steps, slice) else (0, 0, 0)
        return replace(
            self,
            observations=self.observations[steps],
            data={name: np.ascontiguousarray(array[..., steps]) for name, array in self.data.items()},
            past=self.past[..., slice(first, stop + 1) if isinstance(steps, slice) else np.r_[steps, -1]],
            exogenous={label: column[steps] for label, column in self.exogenous.items()},
            whole=(self.whole or self.data) if self.offset + first else None,
            offset=self.offset + first,
        )

    def afresh(self) -> Self:
        """As a series in its own right, with nothing before it."""
        return replace(self, whole=None, offset=0)

    def steps_in_full(self) -> Iterator[tuple[int, Self]]:
        """Each capped step, and that step alone with its value as it really was, for scoring a forecast."""
        for step in np.flatnonzero(self.observations.is_capped.any(axis=1)).tolist():
            alone = self[step : step + 1]
            cells = alone.observations
            y = np.where(cells.is_capped[0], cells.uncapped[0], alone.data["y"].ravel())
            data = alone.data | {"y": y.reshape(alone.data["y"].shape)}
            yield step, replace(alone, observations=cells.in_full, data=data)

    def emitting(self, params: Params, seen: int = 0) -> Params:
        """`params`, and what the emission remembers after the first `seen` steps."""
        earlier = {name: x[..., : self.offset + seen] for name, x in (self.whole or self.data).items()}
        return params | self.emission.memory(params, earlier, self.data)

    def transition_into(self, params: Params, step: int) -> ndarray:
        data = {name: array[..., step : step + 1] for name, array in self.data.items()}
        if "initial" not in params:  # it is being derived from this very matrix
            data.pop("is_start", None)
        A = self.dynamics.transitions(np, params, data)
        return A[..., 0, :, :] if A.ndim > params["A"].ndim else A

    def with_initial(self, params: Params) -> Params:
        """Add the initial distribution that the spec implies, to one point or to many draws."""
        data = {name: array[..., :1] for name, array in self.data.items()}
        return params | {"initial": self.dynamics.initial(np, params, data, markov.stationary)}

    def log_emission(self, xp: ModuleType, params: Arrays, data: Arrays) -> Any:
        """(state, time). A step with no observation is equally likely in every state."""
        dynamics = self.dynamics
        densities = dynamics.by_state(self.emission.log_density(xp, dynamics.for_emission(xp, params), data))
        return xp.where(data["is_observed"], densities, 0.0) if "is_observed" in data else densities

    def inputs(self, params: Params) -> tuple[ndarray, ndarray, ndarray]:
        """`initial`, `A` and `log_emission`, as the functions of `markov` take them."""
        A = self.dynamics.transitions(np, params, self.data)
        return params["initial"], A, self.log_emission(np, self.emitting(params), self.data).mT

    def batches(self, draws: Params) -> Iterator[tuple[ndarray, ndarray, ndarray]]:
        """Inputs that decode as `inputs` do, for as many draws at a time as stay in the processor's cache."""
        for some in split(draws, max(1, _BATCH_CELLS // self.cells)):
            log_emission = self.log_emission(np, self.emitting(some), self.data)
            A, log_emission = self.dynamics.quickest(np, some, self.data, log_emission)
            yield some["initial"], A, log_emission.mT

    def log_likelihood(self, params: Params) -> float:
        return markov.log_likelihood(*self.inputs(params))

    def viterbi(self, params: Params) -> ndarray:
        """As regime numbers."""
        return self.dynamics.regime_of_state[markov.viterbi(*self.inputs(params))]

    def pits(self, params: Params, series: int = 0) -> ndarray:
        """Give the probability integral transform of one series' observations, as (time, state).

        A count or a symbol gets a random point within its own probability, so that these are uniform too.
        """
        view = self.view(series)
        own = self.dynamics.for_emission(np, self.emission.marginal(self.emitting(params), series))
        pits = view.emission.cdf(own, view.data)
        if view.emission.is_discrete:
            pits = pits - self.tie_breaks * np.exp(view.emission.log_density(np, own, view.data))
        return self.dynamics.by_state(pits).swapaxes(-1, -2)

    @property
    def tie_breaks(self) -> ndarray:
        """A uniform number for each step. A step has the same one in any part of the series."""
        return np.random.Generator(np.random.PCG64(0).advance(self.offset)).random(len(self))

    def relabel(self, params: Params, order: ndarray) -> Params:
        """The same model with regime `order[k]` renamed `k`. Many draws may have an order each."""
        relabelled, leading = dict(params), order.ndim - 1
        for name, parameter in self.spec.parameters.items():
            axes = range(leading, leading + len(parameter.dims))
            for axis in (n for n, dim in zip(axes, parameter.dims, strict=True) if dim.endswith("regime")):
                positions = np.expand_dims(order, tuple(other for other in axes if other != axis))
                relabelled[name] = np.take_along_axis(relabelled[name], positions, axis)
        if self.spec.mean.form == "mean":
            return self.with_initial(relabelled)
        states = np.argsort(np.argsort(order)[..., self.dynamics.regime_of_state], kind="stable")
        return relabelled | {"initial": np.take_along_axis(params["initial"], states, -1)}

    def in_order(self, params: Params) -> Params:
        key = self.ordering_key(params)
        is_sorted = (key[..., 1:] >= key[..., :-1]).all()
        return dict(params) if is_sorted else self.relabel(params, np.argsort(key, kind="stable"))

    def ordering_key(self, params: Params) -> ndarray:
        if self.spec.left_to_right:
            return np.arange(self.spec.regimes) + 0 * params["A"][..., 0]
        return self.emission.ordering_key(params)


def predicted(initial: ndarray, A: ndarray, filtered: ndarray) -> ndarray:
    """P(state at t | observations before t), as (time, state), for one point or many draws."""
    earlier = filtered[..., :-1, :]
    if A.ndim == filtered.ndim:
        return np.concatenate([initial[..., None, :], earlier @ A], axis=-2)
    later = np.einsum("...ti,...tij->...tj", earlier, A[..., 1:, :, :])
    return np.concatenate([initial[..., None, :], later], axis=-2)
