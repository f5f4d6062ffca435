"""Whether the draws can be trusted to represent the posterior."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from regimecast.inference import Posterior, Run
from regimecast.model import Hmm, Params

MAX_RHAT = 1.01
MIN_ESS = 400
MIN_BFMI = 0.3
MAX_RIVAL_SHARE = 0.05


@dataclass(frozen=True)
class Rival:
    """A mode that was not sampled."""

    likelihood_gap: float  # how far its log-likelihood lies below the first sampled mode's
    share: float  # of the posterior mass, by Laplace's approximation
    latest_regime: str


@dataclass(frozen=True, eq=False)
class Convergence:
    """The sampler's diagnostics. Those that belong to the other sampler are None."""

    table: pd.DataFrame  # r_hat, ess_bulk, ess_tail, ess_sd and mcse_mean, by parameter
    sensitivity: pd.DataFrame  # how far each moves when the prior, or the likelihood, is a little stronger
    sampler: str  # "nuts" or "metropolis"
    divergences: int | None
    min_bfmi: float | None
    acceptance: float | None  # the share of Metropolis's draws that differ from the one before
    proposal_efficiency: float | None  # the worst mode's
    proposal_k: float | None
    rivals: tuple[Rival, ...]
    confusions: tuple[str, ...]  # label switching: regimes that differ, but that the ordering mixes up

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
        """Return each parameter's least ESS: of the bulk, of the tails, or of its sd."""
        return self.table[["ess_bulk", "ess_tail", "ess_sd"]].min(axis="columns")

    @property
    def min_ess(self) -> float:
        return float(self.ess.min())

    @property
    def failures(self) -> list[str]:
        """Describe each failed check in plain words."""
        found = list(self.confusions)
        large_rivals = [rival for rival in self.rivals if rival.share >= MAX_RIVAL_SHARE]
        if large_rivals:
            found.append(_describe_rivals(large_rivals))
        # Each comparison is written so that a NaN fails it.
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
    """Gather the convergence diagnostics of a posterior."""
    chains = posterior.chains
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
        rivals=tuple(_unsampled_modes(hmm, posterior)),
        confusions=tuple(_label_switching(hmm, posterior.draws)),
    )


def has_failed(run: Run) -> bool:
    """Tell whether a run fails any check of convergence."""
    return bool(assess(run.hmm, run.posterior).failures)


def _unsampled_modes(hmm: Hmm, posterior: Posterior) -> Iterator[Rival]:
    log_likelihoods = posterior.modes.log_weights - posterior.log_volumes
    shares = posterior.mode_shares
    latest_regimes = hmm.dynamics.by_regime(posterior.modes.filtered).argmax(axis=1)
    # The sampled modes come first.
    for mode in range(posterior.chains.modes, len(log_likelihoods)):
        yield Rival(
            likelihood_gap=float(log_likelihoods[0] - log_likelihoods[mode]),
            share=float(shares[mode]),
            latest_regime=hmm.model.regime_names[latest_regimes[mode]],
        )


def _describe_rivals(rivals: list[Rival]) -> str:
    share = sum(rival.share for rival in rivals)
    latest_regimes = " or ".join(dict.fromkeys(rival.latest_regime for rival in rivals))
    subject = "A rival optimum holds" if len(rivals) == 1 else f"{len(rivals)} rival optima hold"
    return (
        f"{subject} about {share:.0%} of the posterior mass, with the latest regime as {latest_regimes}. "
        "The results leave that out."
    )


def _label_switching(hmm: Hmm, draws: Params) -> Iterator[str]:
    """Describe each pair of neighbouring regimes that swap labels from draw to draw."""
    names = hmm.model.regime_names
    order_by = hmm.spec.order_by
    for other_key in hmm.emission.order_keys:
        if other_key == order_by:
            continue
        for lower, upper in pairwise(range(len(names))):
            ordered_gaps = draws[order_by][:, upper] - draws[order_by][:, lower]
            other_gaps = draws[other_key][:, upper] - draws[other_key][:, lower]
            if _are_labels_switching(ordered_gaps, other_gaps):
                yield (
                    f"Regimes {names[lower]} and {names[upper]} have nearly the same {order_by} and differ "
                    f"in {other_key}, so ordering by {order_by} cannot tell which is which. "
                    f'Try order_by = "{other_key}".'
                )


def _are_labels_switching(ordered_gaps: np.ndarray, other_gaps: np.ndarray) -> bool:
    """Tell whether two regimes tie in the ordered parameter, while a clear gap in another changes sign."""
    is_tied = np.quantile(ordered_gaps, 0.01) < 0.25 * ordered_gaps.std()
    share_of_rarer_sign = min(np.mean(other_gaps > 0), np.mean(other_gaps < 0))
    sizes = np.abs(other_gaps)
    is_gap_clear = sizes.mean() > 5 * sizes.std()
    return bool(is_tied and share_of_rarer_sign >= MAX_RIVAL_SHARE and is_gap_clear)
