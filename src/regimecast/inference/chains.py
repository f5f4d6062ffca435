"""The draws as they were sampled, and ArviZ's statistics of them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.model import Params, Spec
from regimecast.runtime.parallel import PYTENSOR_LOCK

CHAINS = 4  # for each mode
MIN_EFFICIENCY, MAX_PROPOSAL_K = 0.4, 0.5  # proposals that are worse than this give way to NUTS
_MEASURES = ("bfmi", "proposal_efficiency", "proposal_k")
_POWERS = (0.99, 1.01)


@dataclass(frozen=True, eq=False)
class Chains:
    draws: Params  # one chain after another, and so one mode after another, along the first axis
    stats: dict[str, ndarray]  # the sampler's, as (chain, draw), under ArviZ's names
    statistics: pd.DataFrame  # as `chain_statistics` gives them. Storing them spares an update ArviZ's import
    measures: dict[str, ndarray]  # NUTS's BFMI by chain, or the proposals' efficiency and Pareto k by mode
    steps: int  # how many observations they saw
    seconds: float
    evidence_errors: ndarray  # by mode: the standard error of its log-mass, or NaN where there is one mode

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stats["lp"].shape

    @property
    def method(self) -> str:
        return "nuts" if "diverging" in self.stats else "metropolis"

    @property
    def modes(self) -> int:
        return self.shape[0] // CHAINS


@np.errstate(all="ignore")  # a stuck chain gives infinities, which the verdict reports
def chain_statistics(
    draws: Params, stats: dict[str, ndarray], spec: Spec, stored: dict[str, list[float]] | None = None
) -> tuple[pd.DataFrame, dict[str, ndarray]]:
    """R-hat by parameter and, if `stats` has the log-prior, ESS, MCSE and sensitivities. Also any BFMI.

    Chains are compared within their mode, and the worst mode counts.
    """
    varying = {
        label: x.reshape(stats["lp"].shape) for label, x in spec.scalars(draws).items() if np.ptp(x) > 0
    }
    index = pd.Index(list(varying), name="parameter")
    if stored:
        table = pd.DataFrame({name: x for name, x in stored.items() if name not in _MEASURES}, index)
        if "ess_sd" not in table:  # releases up to 0.5.0 did not measure it
            fresh, _ = chain_statistics(draws, stats, spec)
            table = table.assign(ess_sd=fresh["ess_sd"])[fresh.columns]
        return table, {name: np.array(stored[name]) for name in _MEASURES if name in stored}
    with PYTENSOR_LOCK:  # PyMC imports it too, and two threads at once would find it half made
        from arviz_stats.base import array_stats

    by_mode = (-1, CHAINS, stats["lp"].shape[1])
    values = np.array([x.reshape(by_mode) for x in varying.values()])
    # ArviZ takes a range under 1e-15 for a constant, which must not depend on the units.
    sds = values.std(axis=(2, 3))
    scaled = values / sds[..., None, None]
    table = pd.DataFrame({"r_hat": array_stats.rhat(scaled).max(axis=1)}, index)
    if "log_prior" in stats:
        table["ess_bulk"] = array_stats.ess(scaled, method="bulk").min(axis=1)
        table["ess_tail"] = array_stats.ess(scaled, method="tail", prob=(0.05, 0.95)).min(axis=1)
        # Mirrored draws share their distance from the centre, so they say less of an sd than of a mean.
        table["ess_sd"] = array_stats.ess(scaled, method="sd").min(axis=1)
        table["mcse_mean"] = (array_stats.mcse(scaled, method="mean") * sds).max(axis=1)
        for name, stat in (("prior", "log_prior"), ("likelihood", "log_likelihood_total")):
            centred, heaviest = stats[stat][:CHAINS] - stats[stat][:CHAINS].mean(), scaled[:, 0]
            # Powers this near one leave the weights almost even, so they need no Pareto smoothing.
            lower, upper = (
                np.broadcast_to(np.exp((power - 1) * centred), heaviest.shape) for power in _POWERS
            )
            table[name] = np.nan_to_num(array_stats.power_scale_sense(heaviest, lower, upper, *_POWERS))
    return table, {"bfmi": array_stats.bfmi(stats["energy"])} if "energy" in stats else {}
