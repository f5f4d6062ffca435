"""The slow path, on which PyTensor evaluates the PyMC model in Python through public interfaces alone."""

import ctypes
import math
import threading
from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytensor
from numpy import ndarray
from pytensor.compile.mode import Mode
from pytensor.graph import rewrite_graph

from regimecast.backend.pytensor_folder import writable_pytensor_folder
from regimecast.inference.sampling.native import Native
from regimecast.model import Hmm
from regimecast.model.graph import pymc_model
from regimecast.model.graph.density_graph import density_graph

_DensityCallback = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


class InterpretedModel:
    """One model structure's log-density, as a PyTensor function that runs in Python."""

    def __init__(
        self, hmm: Hmm, ordered_by: str | None, shapes: Sequence[tuple[int, ...]], with_gradient: bool
    ) -> None:
        # Python would run a fused loop one number at a time.
        mode = Mode(linker="py", optimizer="fast_run").excluding("fusion")
        mode = mode.including("local_remove_check_parameter")
        with writable_pytensor_folder():
            model = pymc_model.build_with_potential(hmm, ordered_by)
            graph = density_graph(model, shapes, with_gradient, stabilise=_stabilise)
            self._function = pytensor.function(graph.inputs, graph.outputs, mode, on_unused_input="ignore")
        self._shapes = shapes
        self._ends = np.cumsum([math.prod(shape) for shape in shapes])
        # A PyTensor function has one store for its inputs and outputs.
        self._lock = threading.Lock()

    def bind(self, steps: int, prior_weight: float, data: Sequence[ndarray]) -> Native:
        """Return the log-density of one series."""
        evaluate = partial(self._evaluate, np.array(prior_weight), data)
        return _PythonDensity(evaluate, size=int(self._ends[-1]))

    def _evaluate(
        self, prior_weight: ndarray, data: Sequence[ndarray], point: ndarray
    ) -> tuple[float, ndarray]:
        pieces = np.split(np.array(point, float), self._ends[:-1])
        values = [piece.reshape(shape) for piece, shape in zip(pieces, self._shapes, strict=True)]
        with self._lock, np.errstate(all="ignore"):
            try:
                logp, *gradients = self._function(*values, prior_weight, *data)
            except (ArithmeticError, ValueError):  # the fast path gives NaN for these too
                return math.nan, np.full(len(point), math.nan)
        if not gradients:
            return float(logp), np.full(len(point), math.nan)
        return float(logp), np.concatenate(gradients, axis=None)


class _PythonDensity(Native):
    """A Python function as a `Native`. Compiled code reaches it through a callback.

    Python calls it directly, because a callback would swallow Ctrl-C.
    """

    def __init__(self, evaluate: Callable[[ndarray], tuple[float, ndarray]], size: int) -> None:
        def from_c(point_address: int, gradient_address: int, table_address: int) -> float:
            # An exception cannot pass through C, and the value that came back would be arbitrary.
            try:
                logp, gradient = evaluate(_array_at(point_address, size))
            except Exception:
                return math.nan
            _array_at(gradient_address, size)[:] = gradient
            return logp

        self._evaluate = evaluate
        self._callback = _DensityCallback(from_c)
        address = ctypes.cast(self._callback, ctypes.c_void_p).value
        super().__init__(SimpleNamespace(address=address))

    def __call__(self, point: ndarray) -> tuple[float, ndarray]:
        return self._evaluate(point)

    def values(self, points: ndarray) -> ndarray:
        return np.array([self._evaluate(point)[0] for point in points])


def _stabilise(logp: Any) -> Any:
    return rewrite_graph(logp, include=("canonicalize", "stabilize"))


def _array_at(address: int, size: int) -> ndarray:
    return np.frombuffer((ctypes.c_double * size).from_address(address))
