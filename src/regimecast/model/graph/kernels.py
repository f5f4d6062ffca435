"""Compiled kernels as PyTensor Ops, each with the kernel that pulls its gradient back."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit
from pytensor.scalar.basic import Log, UnaryScalarOp
from pytensor.tensor.elemwise import Elemwise

from regimecast.markov import arithmetic
from regimecast.model.emissions import garch, mahalanobis
from regimecast.model.graph.caching import register_conversion

_distances, _distances_back = mahalanobis.distances, mahalanobis.pull_back
_variances, _variances_back = garch.variances, garch.pull_back
_c = np.ascontiguousarray


class _Kernel(Op):
    """Its second input is a mask, and its outputs are like the inputs at the positions `like`."""

    __props__ = ()
    like: tuple[int, ...]
    run: Callable[..., tuple[Any, ...]]

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, inputs, [inputs[n].type() for n in self.like])

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        results = self.run(*inputs)
        for output, result in zip(outputs, results if len(outputs) > 1 else [results], strict=True):
            output[0] = result

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [shapes[n] for n in self.like]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[n != 1] * len(node.outputs) for n in range(len(node.inputs))]


class _Distances(_Kernel):
    @staticmethod
    def run(residuals: Any, seen: Any, covariances: Any) -> Any:
        return _distances(_c(residuals), _c(seen), _c(covariances))

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, inputs, [pt.tensor(shape=(inputs[0].type.shape[0], None)) for _ in range(2)])

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [(shapes[0][0], shapes[0][2])] * 2

    def pullback(self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]) -> list[Any]:
        by_residual, by_covariance = _DistancesBack().make_node(*inputs, *cotangents).outputs
        return [by_residual, disconnected_type(), by_covariance]


class _DistancesBack(_Kernel):
    like = 0, 2

    @staticmethod
    def run(residuals: Any, seen: Any, covariances: Any, by_square: Any, by_log: Any) -> Any:
        return _distances_back(_c(residuals), _c(seen), _c(covariances), _c(by_square), _c(by_log))


class _Variances(_Kernel):
    like = (0,)

    @staticmethod
    def run(errors: Any, seen: Any, weights: Any, first: Any) -> Any:
        return _variances(_c(errors), _c(seen), _c(weights), _c(first))

    def pullback(self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]) -> list[Any]:
        by_error, *rest = _VariancesBack().make_node(*inputs, *outputs, *cotangents).outputs
        return [by_error, disconnected_type(), *rest]


class _VariancesBack(_Kernel):
    like = 0, 2, 3

    @staticmethod
    def run(errors: Any, seen: Any, weights: Any, first: Any, found: Any, by_variance: Any) -> Any:
        return _variances_back(_c(errors), _c(seen), _c(weights), _c(first), _c(found), _c(by_variance))


@register_conversion(_Kernel)
def _under_numba(op: _Kernel, **_: Any) -> tuple[Callable[..., Any], str]:
    return numba_njit(op.run), type(op).__name__


class _QuickLog(UnaryScalarOp):
    name, resolve_dtypes = "quick_log", Log.resolve_dtypes

    def impl(self, x: Any) -> Any:
        return np.log(x)

    def pullback(self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]) -> list[Any]:
        return [cotangents[0] / inputs[0]]

    def c_code(self, node: Apply, name: str, inputs: Any, outputs: Any, sub: Any) -> str:
        return f"{outputs[0]} = log({inputs[0]});"

    def c_code_cache_version(self) -> tuple[int, ...]:
        return ()  # with a version, PyTensor's C backend would pickle this Op into its shared cache


@register_conversion(_QuickLog)
def _log_under_numba(op: _QuickLog, **_: Any) -> tuple[Callable[..., Any], str]:
    return arithmetic.quick_log, op.name


quick_log: Any = Elemwise(_QuickLog())
distances: Any = _Distances()
variances: Any = _Variances()
