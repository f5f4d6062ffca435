"""The facts of a fit: all that is stored, and all that its results are derived from."""

from dataclasses import dataclass

import pandas as pd
from numpy import ndarray

from regimecast.analysis.problem import Problem
from regimecast.analysis.reweighting import Particles
from regimecast.models.em import Optimum
from regimecast.models.params import Chains, Params


@dataclass(frozen=True, eq=False)
class Modes:
    """The posterior's distinct modes. The chains started at the first."""

    params: Params
    log_volume: ndarray  # added to a mode's log-likelihood, it gives the log of its Laplace mass


@dataclass(frozen=True, eq=False)
class Run:
    problem: Problem
    seed: int
    draws: Params  # equally weighted, and current
    chains: Chains  # as sampled
    particles: Particles  # the chains' draws, carried to the end of the data
    sampled_steps: int  # how many observations the chains saw
    sampled_at: str  # ISO time in UTC
    retried: bool
    modes: Modes
    em: Optimum
    seconds: float
    versions: dict[str, str]  # of the libraries that sampled
    events: pd.Series | None = None  # labels by date, to mark on the charts

    @property
    def is_reweighted(self) -> bool:
        return len(self.problem.hmm) > self.sampled_steps
