"""The forward algorithm as a PyTensor Op, with its gradient from the same pass."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numpy import ascontiguousarray as contiguous
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph import Apply, Op, Variable, ancestors, graph_replace

from regimecast.backend.ops import NumbaVersion, register_conversion
from regimecast.errors import InputError
from regimecast.limits import MAX_REGIMES
from regimecast.markov.compiling import NO, YES, regimes_for
from regimecast.markov.passes import plain_likelihood_pass, require_shapes, smooth_pass


class _Pass(Op):
    """An Op that runs a pass over `initial`, `transition` and `log_emission`, whose last axis is time."""

    __props__ = ()

    @staticmethod
    def specialised(fixed_regimes: Any) -> Callable[..., Any]:
        """Return a function that Numba can compile. `fixed_regimes` is None if their number is unknown."""
        raise NotImplementedError

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        function = self.specialised(regimes_for(len(inputs[0])))
        results = function(*inputs)
        if len(outputs) == 1:
            results = [results]
        for output, result in zip(outputs, results, strict=True):
            output[0] = result


class ForwardLikelihood(_Pass):
    """The log-likelihood, and its derivatives by the three inputs."""

    def make_node(self, *inputs: Variable) -> Apply:
        derivatives = [variable.type() for variable in inputs]
        return Apply(self, inputs, [pt.dscalar(), *derivatives])

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [(), *shapes]

    @staticmethod
    def specialised(fixed_regimes: Any) -> Callable[..., Any]:
        def forward_likelihood(initial: Any, transition: Any, log_emission: Any) -> Any:
            regimes = np.zeros(len(initial)) if fixed_regimes is None else fixed_regimes
            require_shapes(initial, transition, log_emission, len(regimes))
            log_likelihood, by_initial, by_transition, by_log_emission, _ = smooth_pass(
                contiguous(initial), contiguous(transition), contiguous(log_emission), regimes, NO, YES
            )
            return np.array(log_likelihood), by_initial, by_transition, by_log_emission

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

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [()]

    @staticmethod
    def specialised(fixed_regimes: Any) -> Callable[..., Any]:
        def plain_likelihood(initial: Any, transition: Any, log_emission: Any) -> Any:
            regimes = np.zeros(len(initial)) if fixed_regimes is None else fixed_regimes
            require_shapes(initial, transition, log_emission, len(regimes))
            log_likelihood = plain_likelihood_pass(
                contiguous(initial), contiguous(transition), contiguous(log_emission), regimes
            )
            return np.array(log_likelihood)

        return plain_likelihood


@register_conversion(_Pass)
def _convert_pass(op: _Pass, node: Apply) -> NumbaVersion:
    count = _known_regime_count(node)
    if count is None or count > MAX_REGIMES:
        return NumbaVersion(op.specialised(None), f"{type(op).__name__}_any")
    return NumbaVersion(op.specialised(regimes_for(count)), f"{type(op).__name__}_{count}")


def _known_regime_count(node: Apply) -> int | None:
    """Return the number of regimes, if the type of any input fixes it."""
    for variable in node.inputs:
        count = variable.type.shape[0]
        if count is not None:
            return count
    return None


def without_gradient(logp: Variable) -> Variable:
    """Return the same graph, with `PlainLikelihood` for its forward algorithm."""
    replacements = {}
    for variable in ancestors([logp]):
        node = variable.owner
        if node is not None and isinstance(node.op, ForwardLikelihood):
            replacements[node.outputs[0]] = PlainLikelihood()(*node.inputs)
    return graph_replace(logp, replacements)


def marginal_logp(initial: Any, transition: Any, log_emission: Any) -> Variable:
    """Return log P(all observations) with the regimes summed out: a differentiable scalar for `pm.Potential`.

    `initial` is (regime) and `log_emission` is (time, regime). `transition` is (from, to), or
    (time, from, to) with `transition[t]` leading into step `t`.
    >>> logp = rc.marginal_logp([0.5, 0.5], A, log_emission)
    """
    initial = pt.as_tensor(initial).astype("float64")
    transition = pt.as_tensor(transition).astype("float64")
    log_emission = pt.as_tensor(log_emission).astype("float64")
    if initial.ndim != 1 or transition.ndim not in (2, 3) or log_emission.ndim != 2:
        raise InputError(
            "marginal_logp takes initial (regime), transition (from, to) or (time, from, to), "
            "and log_emission (time, regime)"
        )
    if transition.ndim == 3:
        transition = transition.transpose(1, 2, 0)
    return ForwardLikelihood().make_node(initial, transition, log_emission.T).outputs[0]
