"""Every use of regimecast's non-public names."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray

import regimecast as rc
from regimecast.api.inputs import read_all
from regimecast.inference.em import BaumWelch
from regimecast.inference.sampling.log_density import LogDensity
from regimecast.inference.sampling.mode_search import search
from regimecast.inference.starts import guess
from regimecast.model import resolve
from regimecast.model.graph import pymc_model

type Params = dict[str, ndarray]


class Resolved:
    """A series and a model, short of a fit."""

    def __init__(self, series: pd.Series | pd.DataFrame, spec: rc.Spec) -> None:
        problem = resolve(read_all(spec, series), spec)
        self.spec: rc.Spec = problem.spec  # with its priors resolved
        self._hmm = problem.hmm

    @cached_property
    def _em(self) -> BaumWelch:
        return BaumWelch(self._hmm)

    def density(self) -> Callable[[ndarray], tuple[float, ndarray]]:
        """The log-density and gradient that NUTS calls, over the model's value variables joined in order."""
        return LogDensity(self._hmm)

    def model(self) -> Any:
        """The PyMC model behind `density`, started at its best mode."""
        return pymc_model.build(self._hmm, search(self._hmm, seed=1)[0][0].params)

    def log_density(self, params: Params) -> float:
        """With every constant and no Jacobian."""
        density = LogDensity(self._hmm)
        free = density.unconstrain(params)
        _, log_jacobian = density.log_prior(free[None])
        return density(free)[0] - log_jacobian.item()

    def maximum_likelihood(self) -> float:
        return search(self._hmm, seed=1)[1].log_likelihood

    def em_start(self, number: int) -> Params:
        start = guess(self._hmm, number, seed=1)
        return {name: np.array(values) for name, values in start.items()}

    def em_climb(self, start: Params, tolerance: float, most_iterations: int) -> float:
        """The log-likelihood at which EM stops."""
        return self._em.iterate(start, tolerance, most_iterations).log_likelihood
