"""The draws as they were sampled, and ArviZ's statistics of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.model import Model, Params
from regimecast.runtime.parallel import PYTENSOR_LOCK

CHAINS = 4  # Each mode has this many.

# Metropolis proposals that are worse than these limits give way to NUTS.
MIN_EFFICIENCY = 0.4
MAX_PROPOSAL_K = 0.5

_MEASURES = ("bfmi", "proposal_efficiency", "proposal_k")
_LOWER_POWER = 0.99
_UPPER_POWER = 1.01


@dataclass(frozen=True, eq=False)
class Chains:
    """The output of a sampler, for all the modes that were sampled.

    Attributes:
        draws: The parameters. Chains follow each other along the first axis, and so do modes.
        stats: The sampler's statistics under ArviZ's names, as (chain, draw).
        statistics: The table of `chain_statistics`. Storing it spares an update ArviZ's import.
        measures: NUTS's BFMI by chain, or the proposals' efficiency and Pareto k by mode.
        steps: The number of observations that the chains saw.
        seconds: How long sampling took.
        evidence_errors: The standard error of each mode's log-mass, or NaN where there is one mode.
    """

    draws: Params
    stats: dict[str, ndarray]
    statistics: pd.DataFrame
    measures: dict[str, ndarray]
    steps: int
    seconds: float
    evidence_errors: ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        """Return the number of chains and the number of draws in each."""
        return self.stats["lp"].shape

    @property
    def method(self) -> str:
        """Return the name of the sampler."""
        return "nuts" if "diverging" in self.stats else "metropolis"

    @property
    def modes(self) -> int:
        """Return the number of modes that were sampled."""
        return self.shape[0] // CHAINS


@np.errstate(all="ignore")  # A stuck chain gives infinities, which the verdict reports.
def chain_statistics(
    draws: Params, stats: dict[str, ndarray], model: Model, stored: dict[str, list[float]] | None = None
) -> tuple[pd.DataFrame, dict[str, ndarray]]:
    """Return a table of convergence statistics by parameter, and the sampler's own measures.

    The table has R-hat. If `stats` has the log-prior, it also has ESS, MCSE and the sensitivities. Chains are
    compared within their mode, and the worst mode counts. Whatever is `stored` is not computed again.
    """
    varying = {label: values for label, values in model.scalars(draws).items() if np.ptp(values) > 0}
    index = pd.Index(list(varying), name="parameter")
    if stored:
        columns = {name: values for name, values in stored.items() if name not in _MEASURES}
        table = pd.DataFrame(columns, index)
        if "ess_sd" not in table:  # Releases up to 0.5.0 did not measure it.
            fresh, _ = chain_statistics(draws, stats, model)
            table = table.assign(ess_sd=fresh["ess_sd"])[fresh.columns]
        return table, {name: np.array(stored[name]) for name in _MEASURES if name in stored}

    draws_per_chain = stats["lp"].shape[1]
    by_mode = np.array([values.reshape(-1, CHAINS, draws_per_chain) for values in varying.values()])
    table = pd.DataFrame(_convergence_columns(by_mode, stats), index)
    measures = {}
    if "energy" in stats:
        measures["bfmi"] = _arviz().bfmi(stats["energy"])
    return table, measures


def _arviz() -> Any:
    """Import ArviZ's statistics, which take a while to load."""
    with PYTENSOR_LOCK:  # PyMC imports it too, and two threads at once would find it half made.
        from arviz_stats.base import array_stats
    return array_stats


def _convergence_columns(values: ndarray, stats: dict[str, ndarray]) -> dict[str, ndarray]:
    """Compute each parameter's statistics from `values`, which are (parameter, mode, chain, draw)."""
    arviz = _arviz()
    # ArviZ takes a range under 1e-15 for a constant, which must not depend on the units.
    sds = values.std(axis=(2, 3))
    scaled = values / sds[..., None, None]
    columns = {"r_hat": arviz.rhat(scaled).max(axis=1)}
    if "log_prior" not in stats:
        return columns
    columns["ess_bulk"] = arviz.ess(scaled, method="bulk").min(axis=1)
    columns["ess_tail"] = arviz.ess(scaled, method="tail", prob=(0.05, 0.95)).min(axis=1)
    # Mirrored draws share their distance from the centre, so they say less of an sd than of a mean.
    columns["ess_sd"] = arviz.ess(scaled, method="sd").min(axis=1)
    columns["mcse_mean"] = (arviz.mcse(scaled, method="mean") * sds).max(axis=1)
    heaviest_mode = scaled[:, 0]
    columns["prior"] = _power_sensitivity(heaviest_mode, stats["log_prior"][:CHAINS])
    columns["likelihood"] = _power_sensitivity(heaviest_mode, stats["log_likelihood_total"][:CHAINS])
    return columns


def _power_sensitivity(values: ndarray, log_component: ndarray) -> ndarray:
    """Measure how each parameter responds to raising the prior or the likelihood to a power."""
    centred = log_component - log_component.mean()
    # Powers this near one leave the weights almost even, so they need no Pareto smoothing.
    lower_weights = np.broadcast_to(np.exp((_LOWER_POWER - 1) * centred), values.shape)
    upper_weights = np.broadcast_to(np.exp((_UPPER_POWER - 1) * centred), values.shape)
    sensitivity = _arviz().power_scale_sense(values, lower_weights, upper_weights, _LOWER_POWER, _UPPER_POWER)
    return np.nan_to_num(sensitivity)
