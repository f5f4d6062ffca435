"""The forward algorithm as a PyTensor Op, with its gradient from the same pass."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph import Apply, Op, Variable, ancestors, graph_replace
from pytensor.link.numba.dispatch.basic import numba_njit

from regimecast.errors import InputError
from regimecast.limits import MAX_REGIMES
from regimecast.markov.compiling import NO, YES, regimes_for
from regimecast.markov.passes import plain_likelihood_pass, require_shapes, smooth_pass
from regimecast.model.graph.caching import register_conversion

_c = np.ascontiguousarray


class _Pass(Op):
    """Time is the last axis of its inputs."""

    __props__ = ()

    @staticmethod
    def specialised(fixed: Any) -> Callable[..., Any]:
        """Its function, which Numba can compile. `fixed` is the regimes, if their number is known."""
        raise NotImplementedError

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        results = self.specialised(regimes_for(len(inputs[0])))(*inputs)
        for output, result in zip(outputs, results if len(outputs) > 1 else [results], strict=True):
            output[0] = result

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [(), *shapes][: len(node.outputs)]


class ForwardLikelihood(_Pass):
    """Gives the log-likelihood and its three derivatives."""

    def make_node(self, *inputs: Variable) -> Apply:
        return Apply(self, inputs, [pt.dscalar(), *(variable.type() for variable in inputs)])

    @staticmethod
    def specialised(fixed: Any) -> Callable[..., Any]:
        def forward_likelihood(initial: Any, transition: Any, log_emission: Any) -> Any:
            regimes = np.zeros(len(initial)) if fixed is None else fixed
            require_shapes(initial, transition, log_emission, len(regimes))
            found = smooth_pass(_c(initial), _c(transition), _c(log_emission), regimes, NO, YES)
            return np.array(found[0]), found[1], found[2], found[3]

        return forward_likelihood

    def pullback(
        self, inputs: Sequence[Variable], outputs: Sequence[Variable], cotangents: Sequence[Any]
    ) -> list[Variable]:
        if not all(isinstance(cotangent.type, DisconnectedType) for cotangent in cotangents[1:]):
            return [grad_not_implemented(self, n, x, "no second derivatives") for n, x in enumerate(inputs)]
        return [cotangents[0] * derivative for derivative in outputs[1:]]


class PlainLikelihood(_Pass):
    """The log-likelihood alone, in a third of the time. It is NaN where only logarithms would be exact."""

    def make_node(self, *inputs: Variable) -> Apply:
        return Apply(self, inputs, [pt.dscalar()])

    @staticmethod
    def specialised(fixed: Any) -> Callable[..., Any]:
        def plain_likelihood(initial: Any, transition: Any, log_emission: Any) -> Any:
            regimes = np.zeros(len(initial)) if fixed is None else fixed
            require_shapes(initial, transition, log_emission, len(regimes))
            return np.array(plain_likelihood_pass(_c(initial), _c(transition), _c(log_emission), regimes))

        return plain_likelihood


@register_conversion(_Pass)
def _under_numba(op: _Pass, node: Apply, **_: Any) -> tuple[Callable[..., Any], str]:
    known = [size for variable in node.inputs if (size := variable.type.shape[0]) is not None]
    fixed = regimes_for(known[0]) if known and known[0] <= MAX_REGIMES else None
    return numba_njit(op.specialised(fixed)), f"{type(op).__name__}_{len(fixed or ())}"


def without_gradient(logp: Variable) -> Variable:
    """The same graph, with `PlainLikelihood` for its forward algorithm."""
    nodes = {x.owner for x in ancestors([logp]) if x.owner and isinstance(x.owner.op, ForwardLikelihood)}
    return graph_replace(logp, {node.outputs[0]: PlainLikelihood()(*node.inputs) for node in nodes})


def marginal_logp(initial: Any, transition: Any, log_emission: Any) -> Variable:
    """log P(all observations) with the regimes summed out: a differentiable scalar for `pm.Potential`.

    `initial` is (regime) and `log_emission` is (time, regime). `transition` is (from, to), or
    (time, from, to) with `transition[t]` leading into step `t`.
    >>> logp = rc.marginal_logp([0.5, 0.5], A, log_emission)
    """
    start, moves, densities = (pt.as_tensor(x).astype("float64") for x in (initial, transition, log_emission))
    if (start.ndim, densities.ndim) != (1, 2) or moves.ndim not in (2, 3):
        raise InputError(
            "marginal_logp takes initial (regime), transition (from, to) or (time, from, to), "
            "and log_emission (time, regime)"
        )
    time_last = moves if moves.ndim == 2 else moves.transpose(1, 2, 0)
    return ForwardLikelihood().make_node(start, time_last, densities.T).outputs[0]
