"""A hidden Markov model's observations as a PyMC distribution, with the regimes summed out."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.distribution import _support_point
from pymc.distributions.transforms import Transform, _default_transform, log, logodds
from pymc.logprob.abstract import _logprob
from pymc.util import check_dist_not_registered
from pytensor.tensor.random.op import RandomVariable

from regimecast import markov
from regimecast.errors import InputError
from regimecast.model.graph.likelihood import marginal_logp
from regimecast.model.graph.stationary import stationary

# A draw is one call for a whole series, so the way through Python costs nothing.
warnings.filterwarnings("ignore", "Numba will use object mode to run hidden_markov")


class Process(Protocol):
    """How a series depends on a variable's inputs."""

    def logp(self, value: Any, *inputs: Any) -> Any: ...

    def draw(self, rng: np.random.Generator, like: np.ndarray, *inputs: np.ndarray) -> np.ndarray: ...


class HiddenMarkovRV(RandomVariable):
    """Its first input is like one of its draws, in shape and type, and serves as its support point."""

    __props__ = (*RandomVariable.__props__, "process")  # type: ignore[assignment]
    name, _print_name = "hidden_markov", ("HiddenMarkov", r"\operatorname{HiddenMarkov}")

    def __init__(self, process: Process, **props: Any) -> None:
        self.process = process
        super().__init__(**props)

    def __str__(self) -> str:
        return "hidden_markov"  # by default it would spell out the process, data and all

    def rng_fn(self, rng: np.random.Generator, *arguments: Any) -> Any:
        like, *inputs, size = arguments
        like = like if size is None else np.broadcast_to(like, (*size, *like.shape[-self.ndim_supp :]))
        return np.vectorize(partial(self.process.draw, rng), [like.dtype], signature=self.signature)(
            like, *inputs
        )


@_logprob.register(HiddenMarkovRV)
def _logp(
    op: HiddenMarkovRV, values: Sequence[Any], rng: Any, size: Any, like: Any, *inputs: Any, **_: Any
) -> Any:
    if values[0].ndim == like.ndim == op.ndim_supp:
        return op.process.logp(values[0], *inputs)
    return pt.vectorize(op.process.logp, str(op.signature).partition("->")[0] + "->()")(values[0], *inputs)


@_support_point.register(HiddenMarkovRV)
def _typical(op: HiddenMarkovRV, rv: Any, rng: Any, size: Any, like: Any, *_: Any) -> Any:
    return pt.broadcast_to(like, rv.shape)


@_default_transform.register(HiddenMarkovRV)
def _transform(op: HiddenMarkovRV, rv: Any) -> Any:
    return getattr(op.process, "transform", None)


class _AtEachStep(Transform):
    """A transform of one number, for a whole series."""

    ndim_supp = 1

    def __init__(self, transform: Any) -> None:
        self.transform, self.name = transform, transform.name

    def forward(self, value: Any, *_: Any) -> Any:
        return self.transform.forward(value)

    def backward(self, value: Any, *_: Any) -> Any:
        return self.transform.backward(value)

    def log_jac_det(self, value: Any, *_: Any) -> Any:
        return self.transform.log_jac_det(value).sum(axis=-1)


@dataclass(frozen=True)
class _Emitting:
    """Regimes emit by one family of PyMC's. The inputs are `initial`, `transition`, then its parameters."""

    family: Any
    transform: Any  # for a series that is not observed

    def logp(self, value: Any, initial: Any, transition: Any, *parameters: Any) -> Any:
        _, emission = self.family(*parameters, rng=pt.random.shared_rng(seed=None), return_next_rng=True)
        densities = pm.logp(emission, value[:, None])
        logp = marginal_logp(
            initial, transition, pt.broadcast_to(densities, (value.shape[0], initial.shape[0]))
        )
        are_chances = [(x >= 0).all() & (abs(x.sum(axis=-1) - 1) < 1e-6).all() for x in (initial, transition)]
        return check_parameters(logp, *are_chances, msg="initial and each row of transition sum to one")

    def draw(self, rng: np.random.Generator, like: np.ndarray, *inputs: np.ndarray) -> np.ndarray:
        initial, transition, *parameters = inputs
        path = markov.simulate(initial, transition, len(like), rng)
        return self.family.rng_fn(rng, *parameters, (len(like), len(initial)))[np.arange(len(like)), path]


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
        family = getattr(getattr(emission, "owner", None), "op", None)
        if not isinstance(family, RandomVariable) or family.ndim_supp or emission.ndim not in (1, 2):
            raise InputError(
                "emission must be a distribution of shape (regime) or (time, regime), such as "
                "pm.Normal.dist(mu, sigma). For a vector, or one that PyMC builds from others, "
                "give the log-densities to marginal_logp"
            )
        check_dist_not_registered(emission)
        moves, shape = pt.as_tensor(transition).astype("float64"), keywords.pop("shape", None)
        if moves.ndim not in (2, 3):
            raise InputError("transition must be (from, to) or (time, from, to)")
        if shape is not None:
            *keywords["size"], steps = pm.distributions.shape_utils.convert_shape(shape)
        if steps is None:
            raise InputError("give the length of the series, as steps, observed, shape or dims")
        _require_shapes(moves, emission, initial, steps)
        start = stationary(moves if moves.ndim == 2 else moves[0]) if initial is None else initial
        inputs = pt.as_tensor(start).astype("float64"), moves, *family.dist_params(emission.owner)
        like = (
            pt.zeros((steps,), emission.dtype)
            + pm.distributions.distribution.support_point(emission).ravel()[0]
        )
        transform = _default_transform(family, emission)
        process = _Emitting(family, _AtEachStep(transform) if transform in (log, logodds) else None)
        return variable_of(process, like, inputs, **keywords)


def _require_shapes(moves: Any, emission: Any, initial: Any, steps: Any) -> None:
    """As far as they are known before anything is computed."""
    regimes = {*moves.type.shape[-2:], *(() if initial is None else pt.as_tensor(initial).type.shape)}
    if len((regimes | ({emission.type.shape[-1]} - {1})) - {None}) > 1:
        raise InputError("transition, emission and initial disagree about the number of regimes")
    lengths = {
        *moves.type.shape[:-2],
        *(set(emission.type.shape[:-1]) - {1}),
        steps if np.isscalar(steps) else None,
    }
    if len(lengths - {None}) > 1:
        raise InputError("what varies in time needs an entry for every step, the first included")


def variable_of(process: Process, like: Any, inputs: Sequence[Any], size: Any = None, **keywords: Any) -> Any:
    axes = [",".join(f"a{n}_{axis}" for axis in range(x.ndim)) for n, x in enumerate((like, *inputs))]
    signature = f"({'),('.join(axes)})->({axes[0]})"
    op = HiddenMarkovRV(process, signature=signature, dtype=like.dtype)
    rng = keywords.get("rng") or pt.random.shared_rng(seed=None)
    following, variable = op(like, *inputs, size=size or None, rng=rng, return_next_rng=True)
    return (following, variable) if keywords.get("return_next_rng") else variable
