"""Whether the draws can be trusted to represent the posterior."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from regimecast import markov
from regimecast.analysis.estimates import scalars
from regimecast.analysis.run import Run
from regimecast.models.params import CHAINS, Chains, take
from regimecast.models.spec import Spec

MAX_RHAT, MIN_ESS, MIN_BFMI, MAX_RIVAL_SHARE = 1.01, 400, 0.3, 0.05


@dataclass(frozen=True)
class Rival:
    """Another optimum, which the chains did not start from."""

    likelihood_gap: float  # how far its log-likelihood lies below the chosen mode's
    share: float  # of the posterior mass, by Laplace's approximation
    latest_regime: str


@dataclass(frozen=True, eq=False)
class Convergence:
    table: pd.DataFrame  # r_hat, ess_bulk, ess_tail and mcse_mean, by parameter
    divergences: int
    min_bfmi: float
    rivals: tuple[Rival, ...]

    @property
    def max_rhat(self) -> float:
        return float(self.table["r_hat"].max())

    @property
    def min_ess_bulk(self) -> float:
        return float(self.table["ess_bulk"].min())

    @property
    def min_ess_tail(self) -> float:
        return float(self.table["ess_tail"].min())

    @property
    def failures(self) -> list[str]:
        """Each failed check, in plain words. The tests are phrased so that a NaN fails."""
        found = [
            f"A rival optimum holds about {rival.share:.0%} of the posterior mass and calls the latest "
            f"regime {rival.latest_regime}. The chains explore one optimum, so the results leave it out."
            for rival in self.rivals
            if rival.share >= MAX_RIVAL_SHARE
        ]
        if not (self.table["r_hat"] <= MAX_RHAT).all():
            found.append(
                f"The chains disagree: R-hat reaches {self.max_rhat:.3f}, against a limit of {MAX_RHAT}."
            )
        if not (self.table[["ess_bulk", "ess_tail"]] >= MIN_ESS).all(axis=None):
            fewest = min(self.min_ess_bulk, self.min_ess_tail)
            found.append(f"There are too few effective draws: {fewest:.0f}, where {MIN_ESS} are needed.")
        if self.divergences:
            found.append(f"{self.divergences} of the draws diverged, so part of the posterior may be missed.")
        if not self.min_bfmi >= MIN_BFMI:
            found.append(
                f"The sampler explores energy poorly: BFMI is {self.min_bfmi:.2f}, under {MIN_BFMI}."
            )
        return found


def varying_draws(chains: Chains, spec: Spec) -> tuple[list[str], np.ndarray]:
    """The labels of the parameters that are not fixed, and their draws as (parameter, chain, draw)."""
    varying = {label: x for label, x in scalars(chains.draws, spec).items() if np.ptp(x) > 0}
    return list(varying), np.stack(list(varying.values())).reshape(len(varying), CHAINS, -1)


def assess(run: Run) -> Convergence:
    from arviz_stats.base import array_stats  # slow to import

    varying, draws = varying_draws(run.chains, run.problem.spec)
    # ArviZ takes a range under 1e-15 for a constant, which must not depend on the units.
    sds = draws.std(axis=(1, 2))
    draws = draws / sds[:, None, None]
    columns = {
        "r_hat": array_stats.rhat(draws),
        "ess_bulk": array_stats.ess(draws, method="bulk"),
        "ess_tail": array_stats.ess(draws, method="tail", prob=(0.05, 0.95)),
        "mcse_mean": array_stats.mcse(draws, method="mean") * sds,
    }
    return Convergence(
        table=pd.DataFrame(columns, index=pd.Index(varying, name="parameter")),
        divergences=int(run.chains.stats["diverging"].sum()),
        min_bfmi=float(array_stats.bfmi(run.chains.stats["energy"]).min()),
        rivals=rivals(run),
    )


def rivals(run: Run) -> tuple[Rival, ...]:
    hmm, count = run.problem.hmm, len(run.modes.log_volume)
    scores, latest = np.empty(count), []
    for n in range(count):
        decoded = markov.forward_backward(*hmm.inputs(take(run.modes.params, n)))
        scores[n] = decoded.log_likelihood
        latest.append(run.problem.names[decoded.filtered[-1].argmax()])
    shares = softmax(scores + run.modes.log_volume)
    return tuple(Rival(float(scores[0] - scores[n]), float(shares[n]), latest[n]) for n in range(1, count))
