"""Whether the draws can be trusted to represent the posterior."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
import pandas as pd

from regimecast.inference import Posterior, Run
from regimecast.model import Hmm, Params

MAX_RHAT, MIN_ESS, MIN_BFMI, MAX_RIVAL_SHARE = 1.01, 400, 0.3, 0.05


@dataclass(frozen=True)
class Rival:
    """A mode that was not sampled."""

    likelihood_gap: float  # how far its log-likelihood lies below the first sampled mode's
    share: float  # of the posterior mass, by Laplace's approximation
    latest_regime: str


@dataclass(frozen=True, eq=False)
class Convergence:
    table: pd.DataFrame  # r_hat, ess_bulk, ess_tail, ess_sd and mcse_mean, by parameter
    sensitivity: pd.DataFrame  # how far each moves when the prior, or the likelihood, is a little stronger
    sampler: str  # "nuts" or "metropolis". What belongs to the other is None
    divergences: int | None
    min_bfmi: float | None
    acceptance: float | None  # the share of Metropolis's draws that differ from the one before
    proposal_efficiency: float | None  # the worst mode's
    proposal_k: float | None
    rivals: tuple[Rival, ...]
    confusions: tuple[str, ...]  # regimes that differ, but that the ordering mixes up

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
    def min_ess_sd(self) -> float:
        return float(self.table["ess_sd"].min())

    @property
    def ess(self) -> pd.Series:
        """Each parameter's least ESS: of the bulk, of the tails, or of its sd."""
        return self.table[["ess_bulk", "ess_tail", "ess_sd"]].min(axis="columns")

    @property
    def min_ess(self) -> float:
        return float(self.ess.min())

    @property
    def failures(self) -> list[str]:
        """Each failed check, in plain words. The tests are phrased so that a NaN fails."""
        found = list(self.confusions)
        if heavy := [rival for rival in self.rivals if rival.share >= MAX_RIVAL_SHARE]:
            share = sum(rival.share for rival in heavy)
            labels = " or ".join(dict.fromkeys(rival.latest_regime for rival in heavy))
            who = "A rival optimum holds" if len(heavy) == 1 else f"{len(heavy)} rival optima hold"
            found.append(
                f"{who} about {share:.0%} of the posterior mass, with the latest regime as {labels}. "
                "The results leave that out."
            )
        if not (self.table["r_hat"] <= MAX_RHAT).all():
            found.append(
                f"The chains disagree: R-hat reaches {self.max_rhat:.3f}, against a limit of {MAX_RHAT}."
            )
        if not (self.table[["ess_bulk", "ess_tail"]] >= MIN_ESS).all(axis=None):
            fewest = min(self.min_ess_bulk, self.min_ess_tail)
            found.append(f"There are too few effective draws: {fewest:.0f}, where {MIN_ESS} are needed.")
        if self.divergences:
            found.append(f"{self.divergences} of the draws diverged, so part of the posterior may be missed.")
        if self.min_bfmi is not None and not self.min_bfmi >= MIN_BFMI:
            found.append(
                f"The sampler explores energy poorly: BFMI is {self.min_bfmi:.2f}, under {MIN_BFMI}."
            )
        return found


def assess(hmm: Hmm, posterior: Posterior) -> Convergence:
    chains, scores = posterior.chains, posterior.modes.log_weights - posterior.log_volumes
    latest = [
        hmm.spec.regime_names[k] for k in hmm.dynamics.by_regime(posterior.modes.filtered).argmax(axis=1)
    ]
    is_nuts = chains.method == "nuts"
    return Convergence(
        table=chains.statistics.drop(columns=["prior", "likelihood"]),
        sensitivity=chains.statistics[["prior", "likelihood"]],
        sampler=chains.method,
        divergences=int(chains.stats["diverging"].sum()) if is_nuts else None,
        min_bfmi=float(chains.measures["bfmi"].min()) if is_nuts else None,
        acceptance=None if is_nuts else float(chains.stats["accepted"].mean()),
        proposal_efficiency=None if is_nuts else float(chains.measures["proposal_efficiency"].min()),
        proposal_k=None if is_nuts else float(chains.measures["proposal_k"].max()),
        rivals=tuple(map(Rival, (scores[0] - scores).tolist(), posterior.mode_shares.tolist(), latest))[
            chains.modes :
        ],
        confusions=tuple(_confusions(hmm, posterior.draws)),
    )


def has_failed(run: Run) -> bool:
    return bool(assess(run.hmm, run.posterior).failures)


def _confusions(hmm: Hmm, draws: Params) -> Iterator[str]:
    names, by = hmm.spec.regime_names, hmm.spec.order_by
    for other, (a, b) in product(set(hmm.emission.order_keys) - {by}, pairwise(range(len(names)))):
        gap = draws[other][:, b] - draws[other][:, a]
        is_tied = np.quantile(ranked := draws[by][:, b] - draws[by][:, a], 0.01) < 0.25 * ranked.std()
        is_mixed = min(np.mean(gap > 0), np.mean(gap < 0)) >= MAX_RIVAL_SHARE
        if is_tied and is_mixed and np.abs(gap).mean() > 5 * np.abs(gap).std():
            yield (
                f"Regimes {names[a]} and {names[b]} have nearly the same {by} and differ in {other}, so "
                f'ordering by {by} cannot tell which is which. Try order_by = "{other}".'
            )
