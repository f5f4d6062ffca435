"""A hidden Markov model's observations as a PyMC distribution, with the regimes summed out."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import Transform, log, logodds
from pytensor.tensor.random.op import RandomVariable

from regimecast import markov
from regimecast.backend import pymc_internals
from regimecast.errors import InputError
from regimecast.model.graph.likelihood import marginal_logp
from regimecast.model.graph.stationary import stationary

_SUM_TOLERANCE = 1e-6

# This matches our variable alone. A draw is one call for a whole series, so object mode costs nothing.
warnings.filterwarnings("ignore", "Numba will use object mode to run hidden_markov")


class Process(Protocol):
    """The way in which a series depends on a random variable's inputs."""

    def logp(self, value: Any, *inputs: Any) -> Any:
        """Return the graph of one series' log-density."""

    def draw(self, rng: np.random.Generator, like: np.ndarray, *inputs: np.ndarray) -> np.ndarray:
        """Draw one series with the shape of `like`."""


class HiddenMarkovRV(RandomVariable):
    """A random series. Its first input has the shape and type of a draw, and is its support point."""

    __props__ = (*RandomVariable.__props__, "process")  # type: ignore[assignment]
    name = "hidden_markov"
    _print_name = ("HiddenMarkov", r"\operatorname{HiddenMarkov}")

    def __init__(self, process: Process, **props: Any) -> None:
        self.process = process
        super().__init__(**props)

    def __str__(self) -> str:
        # The default would spell out the process, with all its data.
        return "hidden_markov"

    def rng_fn(self, rng: np.random.Generator, *arguments: Any) -> Any:
        like, *inputs, size = arguments
        if size is not None:
            series_shape = like.shape[-self.ndim_supp :]
            like = np.broadcast_to(like, (*size, *series_shape))
        draw_each = np.vectorize(partial(self.process.draw, rng), [like.dtype], signature=self.signature)
        return draw_each(like, *inputs)


def _logp(
    op: HiddenMarkovRV, values: Sequence[Any], rng: Any, size: Any, like: Any, *inputs: Any, **_: Any
) -> Any:
    value = values[0]
    is_one_series = value.ndim == like.ndim == op.ndim_supp
    if is_one_series:
        return op.process.logp(value, *inputs)
    input_signature = str(op.signature).partition("->")[0]
    logp_of_each = pt.vectorize(op.process.logp, f"{input_signature}->()")
    return logp_of_each(value, *inputs)


def _support_point(op: HiddenMarkovRV, variable: Any, rng: Any, size: Any, like: Any, *_: Any) -> Any:
    return pt.broadcast_to(like, variable.shape)


def _default_transform(op: HiddenMarkovRV, variable: Any) -> Any:
    return getattr(op.process, "transform", None)


pymc_internals.register_variable(HiddenMarkovRV, _logp, _support_point, _default_transform)


class _AtEachStep(Transform):
    """A transform of one number, applied to a whole series."""

    ndim_supp = 1

    def __init__(self, transform: Any) -> None:
        self.transform = transform
        self.name = transform.name

    def forward(self, value: Any, *_: Any) -> Any:
        return self.transform.forward(value)

    def backward(self, value: Any, *_: Any) -> Any:
        return self.transform.backward(value)

    def log_jac_det(self, value: Any, *_: Any) -> Any:
        return self.transform.log_jac_det(value).sum(axis=-1)


@dataclass(frozen=True)
class _FamilyProcess:
    """A process that emits by one of PyMC's families.

    Its inputs are `initial`, `transition`, and then the family's parameters.
    """

    family: Any
    transform: Any  # for a series that is not observed

    def logp(self, value: Any, initial: Any, transition: Any, *parameters: Any) -> Any:
        _, emission = self.family(*parameters, rng=pt.random.shared_rng(seed=None), return_next_rng=True)
        log_emission = pm.logp(emission, value[:, None])
        log_emission = pt.broadcast_to(log_emission, (value.shape[0], initial.shape[0]))
        return pymc_internals.check_parameters(
            marginal_logp(initial, transition, log_emission),
            _rows_are_distributions(initial),
            _rows_are_distributions(transition),
            msg="initial and each row of transition sum to one",
        )

    def draw(self, rng: np.random.Generator, like: np.ndarray, *inputs: np.ndarray) -> np.ndarray:
        initial, transition, *parameters = inputs
        steps = len(like)
        path = markov.simulate(initial, transition, steps, rng)
        in_every_regime = self.family.rng_fn(rng, *parameters, (steps, len(initial)))
        return in_every_regime[np.arange(steps), path]


def _rows_are_distributions(probabilities: Any) -> Any:
    sum_to_one = (abs(probabilities.sum(axis=-1) - 1) < _SUM_TOLERANCE).all()
    return (probabilities >= 0).all() & sum_to_one


class HiddenMarkov(pm.Distribution):
    """A series whose regimes follow a Markov chain, and whose values follow `emission` in each regime.

    `transition` is (from, to), or (time, from, to) with `transition[t]` leading into step `t`. `emission` is
    a `.dist()` of one number, of shape (regime) or (time, regime). `initial` defaults to the stationary
    distribution. The length is `steps`, or else follows from `observed`, `shape` or `dims`.
    >>> y = rc.HiddenMarkov.dist(A, pm.Normal.dist([0, 3], 1), steps=100)
    """

    rv_type = HiddenMarkovRV

    @classmethod
    def dist(
        cls, transition: Any, emission: Any, initial: Any = None, steps: Any = None, **keywords: Any
    ) -> Any:
        family = _family_of(emission)
        pymc_internals.check_dist_not_registered(emission)
        transition = pt.as_tensor(transition).astype("float64")
        if transition.ndim not in (2, 3):
            raise InputError("transition must be (from, to) or (time, from, to)")

        shape = keywords.pop("shape", None)
        if shape is not None:
            *batch_shape, steps = pymc_internals.convert_shape(shape)
            keywords["size"] = batch_shape
        if steps is None:
            raise InputError("give the length of the series, as steps, observed, shape or dims")
        _require_one_regime_count(transition, emission, initial)
        _require_one_length(transition, emission, steps)

        if initial is None:
            first_transition = transition if transition.ndim == 2 else transition[0]
            initial = stationary(first_transition)
        initial = pt.as_tensor(initial).astype("float64")
        inputs = (initial, transition, *family.dist_params(emission.owner))

        typical_value = pymc_internals.support_point(emission).ravel()[0]
        like = pt.zeros((steps,), emission.dtype) + typical_value
        transform = pymc_internals.default_transform(emission)
        series_transform = _AtEachStep(transform) if transform in (log, logodds) else None
        return variable_of(_FamilyProcess(family, series_transform), like, inputs, **keywords)


def _family_of(emission: Any) -> RandomVariable:
    """Return the Op of an emission distribution, or refuse one that is not supported."""
    node = getattr(emission, "owner", None)
    family = getattr(node, "op", None)
    if not isinstance(family, RandomVariable) or family.ndim_supp or emission.ndim not in (1, 2):
        raise InputError(
            "emission must be a distribution of shape (regime) or (time, regime), such as "
            "pm.Normal.dist(mu, sigma). For a vector, or one that PyMC builds from others, "
            "give the log-densities to marginal_logp"
        )
    return family


def _require_one_regime_count(transition: Any, emission: Any, initial: Any) -> None:
    """Check the numbers of regimes that are known before anything is computed."""
    counts = set(transition.type.shape[-2:])
    if initial is not None:
        counts.update(pt.as_tensor(initial).type.shape)
    # An axis of size one is broadcast.
    if emission.type.shape[-1] != 1:
        counts.add(emission.type.shape[-1])
    counts.discard(None)
    if len(counts) > 1:
        raise InputError("transition, emission and initial disagree about the number of regimes")


def _require_one_length(transition: Any, emission: Any, steps: Any) -> None:
    """Check the numbers of steps that are known before anything is computed."""
    lengths = set(transition.type.shape[:-2])
    # An axis of size one is broadcast.
    if emission.ndim == 2 and emission.type.shape[0] != 1:
        lengths.add(emission.type.shape[0])
    if np.isscalar(steps):
        lengths.add(steps)
    lengths.discard(None)
    if len(lengths) > 1:
        raise InputError("what varies in time needs an entry for every step, the first included")


def variable_of(process: Process, like: Any, inputs: Sequence[Any], size: Any = None, **keywords: Any) -> Any:
    """Make the random variable of a process, whose draws have the shape and type of `like`."""
    op = HiddenMarkovRV(process, signature=_signature(like, inputs), dtype=like.dtype)
    rng = keywords.get("rng") or pt.random.shared_rng(seed=None)
    next_rng, variable = op(like, *inputs, size=size or None, rng=rng, return_next_rng=True)
    if keywords.get("return_next_rng"):
        return next_rng, variable
    return variable


def _signature(like: Any, inputs: Sequence[Any]) -> str:
    """Write a gufunc signature in which every axis is a core axis, and the output has those of `like`."""
    operands = []
    for number, operand in enumerate([like, *inputs]):
        axes = ",".join(f"a{number}_{axis}" for axis in range(operand.ndim))
        operands.append(f"({axes})")
    return f"{','.join(operands)}->{operands[0]}"
