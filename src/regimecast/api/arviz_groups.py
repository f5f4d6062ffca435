"""The groups that ArviZ's checks need and a run does not store, since they are large and can be derived."""

from typing import Any

import numpy as np
import xarray as xr

from regimecast.inference import Run
from regimecast.inference.chains import CHAINS
from regimecast.inference.reweighting import pointwise
from regimecast.model import Params, positions_of, split, take
from regimecast.model.simulation import replicates
from regimecast.runtime.parallel import PYTENSOR_LOCK
from regimecast.store import schema

USUAL_CELLS, MOST_CELLS = 20_000_000, 250_000_000  # of one group: draws times observations
_PRIOR_DRAWS, _DRAWS_AT_ONCE = 500, 250
_OF_ONE_DRAW = ("diverging", "reached_max_treedepth", "tree_depth", "n_steps", "accepted")


def with_groups(run: Run, count: int, seed: int) -> xr.DataTree:
    """For the first `count` draws of each chain, and the steps that have an observation."""
    with PYTENSOR_LOCK:
        from regimecast.model.graph.pymc_model import prior_draws

    hmm, chains, rng, stored = run.hmm, run.posterior.chains, np.random.default_rng(seed), schema.to_tree(run)
    draws = take(
        run.posterior.draws, np.arange(len(run.posterior.draws["A"])).reshape(CHAINS, -1)[:, :count].ravel()
    )
    sampled, seen = positions_of(draws, chains.draws), hmm.observations.is_observed.any(axis=1)
    step = stored["observed_data"]["y"].dims[0]
    observed = stored["observed_data"]["y"].isel({step: seen})

    def by_draw(values: np.ndarray, like: Any, chains: int = CHAINS) -> xr.DataArray:
        values = values.reshape(chains, -1, *like.shape)
        leading = {"chain": range(chains), "draw": range(values.shape[1])}
        return xr.DataArray(values, dims=(*leading, *like.dims), coords=leading | dict(like.coords))

    def predictive(params: Params, chains: int) -> xr.Dataset:
        values = np.vstack([replicates(hmm, some, rng).mT[:, seen] for some in split(params, _DRAWS_AT_ONCE)])
        return by_draw(
            np.where(hmm.observations.is_observed[seen], values, np.nan), observed, chains
        ).to_dataset(name="y")

    with PYTENSOR_LOCK:
        prior = prior_draws(hmm, min(_PRIOR_DRAWS, CHAINS * count), rng)
    # Resampling breaks up the chains, so only what belongs to a single draw still means anything.
    names = (
        chains.stats if "sample_stats" in stored else [name for name in _OF_ONE_DRAW if name in chains.stats]
    )
    stats = {name: by_draw(x.ravel()[sampled], xr.DataArray()) for name, x in chains.stats.items()}
    terms = np.vstack([each[:, seen] for each in pointwise(hmm, draws)])
    groups = {
        "posterior": stored["posterior"].to_dataset().isel(draw=slice(count)),
        "sample_stats": xr.Dataset({name: stats[name] for name in names}),
        "observed_data": observed.to_dataset(),
        "log_prior": stats["log_prior"].to_dataset(name="total"),
        "log_likelihood": by_draw(
            terms, observed.isel(series=0, drop=True, missing_dims="ignore")
        ).to_dataset(name="y"),
        "posterior_predictive": predictive(draws, CHAINS),
        "prior": schema.dataset(prior, hmm.spec, {"chain": 1, "draw": len(prior["A"])}),
        "prior_predictive": predictive(prior, 1),
    }
    return xr.DataTree.from_dict(groups)
