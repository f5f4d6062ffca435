"""The facts of a fit: all that is stored, and all that its results are derived from."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from regimecast.errors import InputError
from regimecast.inference.em import Optimum
from regimecast.inference.posterior import Posterior
from regimecast.limits import MAX_HORIZON
from regimecast.model import Hmm, Problem


@dataclass(frozen=True)
class Question:
    horizon: int
    above: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.horizon, int | np.integer) or not 1 <= self.horizon <= MAX_HORIZON:
            raise InputError(
                f"the horizon must be a whole number from 1 to {MAX_HORIZON:,}, not {self.horizon!r}"
            )
        if self.above is not None and not (isinstance(self.above, Real) and math.isfinite(self.above)):
            raise InputError(f"the level to pass must be a number, not {self.above!r}")
        # NumPy's numbers cannot be stored as JSON.
        object.__setattr__(self, "horizon", int(self.horizon))
        object.__setattr__(self, "above", None if self.above is None else float(self.above))


@dataclass(frozen=True, eq=False)
class Run:
    problem: Problem
    seed: int
    posterior: Posterior
    em: Optimum
    sampled_at: str  # ISO time in UTC
    retried: bool
    seconds: float
    versions: dict[str, str]  # of the libraries that sampled
    events: pd.Series | None = None  # labels by date, to mark on the charts
    point_in_time: pd.DataFrame | None = None  # a backtest's probabilities, to show beside the fit's own
    question: Question | None = None  # the forecast that the run keeps current
    forecaster: "Run | None" = None  # the dynamic model behind it, where one is needed

    @property
    def hmm(self) -> Hmm:
        return self.problem.hmm

    @property
    def reweighted_steps(self) -> int:
        """The observations taken in since the chains were sampled."""
        return len(self.hmm) - self.posterior.chains.steps
