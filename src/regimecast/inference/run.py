"""The facts of a fit: all that is stored, and all that its results are derived from."""

from dataclasses import dataclass

import pandas as pd

from regimecast.inference.em import Optimum
from regimecast.inference.posterior import Posterior
from regimecast.inference.question import Question
from regimecast.model import Hmm, Problem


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
