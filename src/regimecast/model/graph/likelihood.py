"""The forward algorithm as a PyTensor Op, with its gradient from the same pass."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph import Apply, Op, Variable
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key

from regimecast.errors import InputError
from regimecast.limits import MAX_REGIMES
from regimecast.markov.compiling import SOURCE_DIGEST, regimes_for
from regimecast.markov.passes import checked_gradient_pass


class ForwardLikelihood(Op):
    """Gives the log-likelihood and its three derivatives. Time is the last axis of its inputs."""

    __props__ = ()

    def make_node(self, *inputs: Variable) -> Apply:
        return Apply(self, inputs, [pt.dscalar(), *(variable.type() for variable in inputs)])

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        initial, transition, log_emission = inputs
        results = checked_gradient_pass(initial, transition, log_emission, regimes_for(len(initial)))
        for output, result in zip(outputs, results, strict=True):
            output[0] = result

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [(), *shapes]

    def pullback(
        self, inputs: Sequence[Variable], outputs: Sequence[Variable], cotangents: Sequence[Any]
    ) -> list[Variable]:
        if not all(isinstance(cotangent.type, DisconnectedType) for cotangent in cotangents[1:]):
            return [grad_not_implemented(self, n, x, "no second derivatives") for n, x in enumerate(inputs)]
        return [cotangents[0] * derivative for derivative in outputs[1:]]


@register_funcify_and_cache_key(ForwardLikelihood)
def _under_numba(op: ForwardLikelihood, node: Apply, **_: Any) -> tuple[Callable[..., Any], str]:
    known = [size for variable in node.inputs if (size := variable.type.shape[0]) is not None]
    fixed = regimes_for(known[0]) if known and known[0] <= MAX_REGIMES else None

    @numba_njit
    def forward_likelihood(initial: Any, transition: Any, log_emission: Any) -> Any:
        regimes = np.zeros(len(initial)) if fixed is None else fixed
        return checked_gradient_pass(initial, transition, log_emission, regimes)

    return forward_likelihood, f"regimecast_{SOURCE_DIGEST}_{len(fixed or ())}"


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
