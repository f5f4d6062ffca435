"""ArviZ's statistics of the chains: how well they mixed, and how much they lean on the priors."""

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.model.estimates import scalars
from regimecast.model.params import CHAINS, Chains
from regimecast.model.spec import Spec

_POWERS = (0.99, 1.01)


def varying_draws(chains: Chains, spec: Spec) -> tuple[list[str], ndarray]:
    """The labels of the parameters that are not fixed, and their draws as (parameter, chain, draw)."""
    varying = {label: x for label, x in scalars(chains.draws, spec).items() if np.ptp(x) > 0}
    return list(varying), np.stack(list(varying.values())).reshape(len(varying), CHAINS, -1)


def measure(chains: Chains, spec: Spec) -> tuple[pd.DataFrame, float]:
    """By parameter: r_hat, ess_bulk, ess_tail, mcse_mean, and sensitivity to the prior and the likelihood.

    Also the least BFMI.
    """
    labels, draws = varying_draws(chains, spec)
    if not chains.measures:
        chains.measures.update({name: x.tolist() for name, x in _take(draws, chains.stats).items()})
    columns = dict(chains.measures)
    min_bfmi = min(columns.pop("bfmi"))
    return pd.DataFrame(columns, pd.Index(labels, name="parameter")), min_bfmi


def _take(draws: ndarray, stats: dict[str, ndarray]) -> dict[str, ndarray]:
    from arviz_stats.base import array_stats  # slow to import

    # ArviZ takes a range under 1e-15 for a constant, which must not depend on the units.
    sds = draws.std(axis=(1, 2))
    draws = draws / sds[:, None, None]
    taken = {
        "r_hat": array_stats.rhat(draws),
        "ess_bulk": array_stats.ess(draws, method="bulk"),
        "ess_tail": array_stats.ess(draws, method="tail", prob=(0.05, 0.95)),
        "mcse_mean": array_stats.mcse(draws, method="mean") * sds,
        "bfmi": array_stats.bfmi(stats["energy"]),
    }
    for name, stat in (("prior", "log_prior"), ("likelihood", "log_likelihood_total")):
        log_density = stats[stat] - stats[stat].mean()
        # Powers this near one leave the weights almost even, so they need no Pareto smoothing.
        lower, upper = (np.broadcast_to(np.exp((power - 1) * log_density), draws.shape) for power in _POWERS)
        with np.errstate(all="ignore"):
            taken[name] = np.nan_to_num(array_stats.power_scale_sense(draws, lower, upper, *_POWERS))
    return taken
