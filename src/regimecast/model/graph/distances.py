"""Mahalanobis distances as a PyTensor Op, and their pullback as another."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op, Variable
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key

from regimecast.model.emissions import mahalanobis
from regimecast.model.emissions.mahalanobis import distances, pull_back

_DIGEST = sha256(Path(mahalanobis.__file__).read_bytes()).hexdigest()[:12]


class Distances(Op):
    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, inputs, [pt.tensor(shape=(inputs[0].type.shape[0], None)) for _ in range(2)])

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        outputs[0][0], outputs[1][0] = distances(*map(np.ascontiguousarray, inputs))

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [(shapes[0][0], shapes[0][2])] * 2

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True, True], [False, False], [True, True]]

    def pullback(
        self, inputs: Sequence[Variable], outputs: Sequence[Variable], cotangents: Sequence[Any]
    ) -> list[Any]:
        by_residual, by_covariance = _Pullback().make_node(*inputs, *cotangents).outputs
        return [by_residual, disconnected_type(), by_covariance]


class _Pullback(Op):
    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, inputs, [inputs[0].type(), inputs[2].type()])

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        outputs[0][0], outputs[1][0] = pull_back(*map(np.ascontiguousarray, inputs))

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [shapes[0], shapes[2]]


@register_funcify_and_cache_key(Distances)
def _distances_under_numba(op: Distances, **_: Any) -> tuple[Callable[..., Any], str]:
    @numba_njit
    def joint_distances(residuals: Any, seen: Any, covariances: Any) -> Any:
        laid_out = np.ascontiguousarray
        return distances(laid_out(residuals), laid_out(seen), laid_out(covariances))

    return joint_distances, f"regimecast_distances_{_DIGEST}"


@register_funcify_and_cache_key(_Pullback)
def _pullback_under_numba(op: _Pullback, **_: Any) -> tuple[Callable[..., Any], str]:
    @numba_njit
    def joint_pullback(residuals: Any, seen: Any, covariances: Any, by_square: Any, by_log: Any) -> Any:
        laid_out = np.ascontiguousarray
        return pull_back(
            laid_out(residuals), laid_out(seen), laid_out(covariances), laid_out(by_square), laid_out(by_log)
        )

    return joint_pullback, f"regimecast_pullback_{_DIGEST}"
