"""The groups that ArviZ's checks need and a run does not store, since they are large and can be derived."""

import numpy as np
import xarray as xr

from regimecast.inference import Run
from regimecast.inference.chains import CHAINS
from regimecast.inference.reweighting import pointwise
from regimecast.model import Hmm, Params, split, take
from regimecast.model.simulation import replicates
from regimecast.runtime.parallel import PYTENSOR_LOCK
from regimecast.store import schema

# These bound the size of one group, which is its draws times its observations.
USUAL_CELLS = 20_000_000
MOST_CELLS = 250_000_000

_MAX_PRIOR_DRAWS = 500
_DRAWS_PER_BATCH = 250
_STATS_OF_A_SINGLE_DRAW = ("diverging", "reached_max_treedepth", "tree_depth", "n_steps", "accepted")


def with_groups(run: Run, count: int, seed: int) -> xr.DataTree:
    """Build every group for the first `count` draws of each chain, and the steps with an observation."""
    hmm = run.hmm
    rng = np.random.default_rng(seed)
    stored = schema.to_tree(run)
    chosen = _first_of_each_chain(run.posterior.draws, count)
    draws = take(run.posterior.draws, chosen)
    with PYTENSOR_LOCK:
        from regimecast.model.graph.pymc_model import prior_draws

        prior = prior_draws(hmm, min(_MAX_PRIOR_DRAWS, CHAINS * count), rng)

    all_steps = stored["observed_data"].dataset["y"]
    step_dimension = all_steps.dims[0]
    observed = all_steps.isel({step_dimension: _has_observation(hmm)})

    stats = _sample_stats(run, chosen)
    log_prior = stats["log_prior"]
    if "sample_stats" not in stored:
        # Resampling breaks up the chains, so only what belongs to a single draw still means anything.
        stats = {name: stats[name] for name in _STATS_OF_A_SINGLE_DRAW if name in stats}

    groups = {
        "posterior": stored["posterior"].to_dataset().isel(draw=slice(count)),
        "sample_stats": xr.Dataset(stats),
        "observed_data": observed.to_dataset(),
        "log_prior": log_prior.to_dataset(name="total"),
        "log_likelihood": _log_likelihood(hmm, draws, observed),
        "posterior_predictive": _predictive(hmm, draws, observed, CHAINS, rng),
        "prior": schema.dataset(prior, hmm.model, {"chain": 1, "draw": len(prior["A"])}),
        "prior_predictive": _predictive(hmm, prior, observed, 1, rng),
    }
    return xr.DataTree.from_dict(groups)


def _first_of_each_chain(draws: Params, count: int) -> np.ndarray:
    positions = np.arange(len(draws["A"])).reshape(CHAINS, -1)
    return positions[:, :count].ravel()


def _has_observation(hmm: Hmm) -> np.ndarray:
    return hmm.observations.is_observed.any(axis=1)


def _sample_stats(run: Run, chosen: np.ndarray) -> dict[str, xr.DataArray]:
    """Look up what the sampler recorded for each of the `chosen` draws of the posterior."""
    chains = run.posterior.chains
    positions = run.posterior.draw_positions[chosen]
    scalar = xr.DataArray()
    stats = {}
    for name, values in chains.stats.items():
        stats[name] = _by_chain_and_draw(values.ravel()[positions], scalar, CHAINS)
    return stats


def _log_likelihood(hmm: Hmm, draws: Params, observed: xr.DataArray) -> xr.Dataset:
    """Give each observed step's log-density, given the steps before it, under each draw."""
    is_kept = _has_observation(hmm)
    log_densities = np.vstack([batch[:, is_kept] for batch in pointwise(hmm, draws)])
    steps = observed.isel(series=0, drop=True, missing_dims="ignore")
    return _by_chain_and_draw(log_densities, steps, CHAINS).to_dataset(name="y")


def _predictive(
    hmm: Hmm, draws: Params, observed: xr.DataArray, chains: int, rng: np.random.Generator
) -> xr.Dataset:
    """Simulate a replicate of the data for each draw. It is missing wherever the data are."""
    is_kept = _has_observation(hmm)
    batches = [replicates(hmm, batch, rng).mT[:, is_kept] for batch in split(draws, _DRAWS_PER_BATCH)]
    values = np.where(hmm.observations.is_observed[is_kept], np.vstack(batches), np.nan)
    return _by_chain_and_draw(values, observed, chains).to_dataset(name="y")


def _by_chain_and_draw(values: np.ndarray, like: xr.DataArray, chains: int) -> xr.DataArray:
    """Split the first axis of `values` into chains and draws, and label the rest as in `like`."""
    values = values.reshape(chains, -1, *like.shape)
    leading = {"chain": range(chains), "draw": range(values.shape[1])}
    return xr.DataArray(values, dims=(*leading, *like.dims), coords=leading | dict(like.coords))
