"""Statistics that only charts and their captions need."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast import markov
from regimecast.inference import Run
from regimecast.inference.chains import CHAINS

RANK_BINS = 20
_HISTOGRAM_BINS = 60
_CURVE_POINTS = 300
_HIDDEN_TAIL = 0.001


@dataclass(frozen=True, eq=False)
class Mixture:
    """The data's histogram and each regime's part of the model's, as shares of the observations in a bin."""

    edges: ndarray  # like `grid`, in the series' own units for levels
    observed: ndarray
    grid: ndarray
    expected: ndarray  # (regime, grid)


def mixture(run: Run, smoothed: ndarray) -> Mixture:
    """Set the first series' histogram beside each regime's distribution."""
    hmm = run.hmm.view()
    values = hmm.observed.values
    counts, edges = _histogram(values, hmm.emission.is_discrete)
    if run.hmm.model.has_curves:
        params = run.hmm.emission.marginal(run.posterior.reported_centre(run.hmm), 0)
        grid = np.linspace(edges[0], edges[-1], _CURVE_POINTS)
        densities = np.exp(hmm.emission.log_density(np, params, {"y": grid}))
        long_run_shares = markov.stationary(params["A"])
        bin_width = edges[1] - edges[0]
        expected = densities * long_run_shares[:, None] * bin_width
    else:
        # No one curve describes such a regime, so it gets its share of each bar.
        is_observed = run.hmm.observations.is_observed[:, 0]
        grid = (edges[1:] + edges[:-1]) / 2
        regime_counts = [
            np.histogram(values, edges, weights=weights)[0] for weights in smoothed[is_observed].T
        ]
        expected = np.array(regime_counts) / len(values)
    to_units = hmm.observations.transform.to_units
    return Mixture(to_units(edges), counts / len(values), to_units(grid), expected)


def _histogram(values: ndarray, is_discrete: bool) -> tuple[ndarray, ndarray]:
    """Return the counts and edges of a histogram that leaves out the far tails."""
    # One crash would squeeze all the rest into a few bins.
    lowest, highest = np.quantile(values, [_HIDDEN_TAIL, 1 - _HIDDEN_TAIL])
    if not is_discrete:
        return np.histogram(values, _HISTOGRAM_BINS, (lowest, highest))
    # Each bar must hold equally many whole numbers.
    width = np.ceil((highest - lowest + 1) / _HISTOGRAM_BINS)
    edges = np.arange(np.floor(lowest) - 0.5, highest + width + 1, width)
    return np.histogram(values, edges)


def symbol_probabilities(run: Run) -> pd.DataFrame:
    """Return P(the column's symbol | the row's regime), at the posterior mean."""
    regimes = list(run.hmm.model.coords["regime"])
    symbols = list(run.hmm.model.coords["symbol"])
    params = run.posterior.centre(run.hmm)
    log_probabilities = run.hmm.emission.log_density(np, params, {"y": np.arange(len(symbols))})
    return pd.DataFrame(np.exp(log_probabilities), index=regimes, columns=symbols)


def successors(run: Run) -> pd.DataFrame:
    """Return P(the next different regime is the column's | the row's regime ends), for two or more."""
    names = list(run.hmm.model.regime_names)
    off_diagonal = 1 - np.eye(len(names))
    switching = run.posterior.reported_draws["A"] * off_diagonal
    leaving = switching.sum(axis=2, keepdims=True) + 1e-300
    return pd.DataFrame((switching / leaving).mean(axis=0), index=names, columns=names)


def by_chain(run: Run) -> dict[str, ndarray]:
    """Return each parameter's draws as sampled in the heaviest mode, as (chain, draw)."""
    chains = run.posterior.chains
    scalars = run.hmm.model.scalars(chains.draws)
    return {label: draws.reshape(chains.shape)[:CHAINS] for label, draws in scalars.items()}


def rank_histogram(chains: ndarray) -> ndarray:
    """Bin each chain's ranks among all the draws, as (chain, bin). Chains that agree give 1 throughout."""
    ranks = chains.argsort(axis=None).argsort().reshape(chains.shape)
    bins = ranks * RANK_BINS // chains.size
    counts = np.array([np.bincount(row, minlength=RANK_BINS) for row in bins])
    return counts * RANK_BINS / chains.shape[1]


def in_sds(table: pd.DataFrame, point: str) -> pd.DataFrame:
    """Express each row's `lower`, `upper` and `point` column as distances from its `mean`, in its `sd`."""
    varying = table[table["sd"] > 0]
    centred = varying[["lower", "upper", point]].sub(varying["mean"], axis="index")
    distances = centred.div(varying["sd"], axis="index")
    return distances.rename(columns={point: "point"})


def running_leads(scores: pd.DataFrame, model: str) -> pd.DataFrame:
    """Sum the lead of `model` over each other column, up to each step."""
    rivals = scores.drop(columns=model)
    return rivals.rsub(scores[model], axis="index").cumsum()


def switches(path: ndarray) -> int:
    """Count the changes of regime along `path`."""
    return int(np.count_nonzero(path[1:] != path[:-1]))


def peaks(curves: Sequence[ndarray], most: int) -> ndarray:
    """Choose about `most` positions: the first, the latest few, and every curve's maximum in each stretch."""
    size = len(curves[0])
    if size <= most:
        return np.arange(size)
    recent = most // 20
    width = math.ceil(size * len(curves) / (most - recent))
    starts = np.arange(0, size, width)
    kept = [np.array([0]), np.arange(size - recent, size)]
    for curve in curves:
        padded = np.full(len(starts) * width, -np.inf)
        padded[:size] = np.nan_to_num(curve, nan=-np.inf)
        stretches = padded.reshape(-1, width)
        kept.append(starts + stretches.argmax(axis=1))
    return np.unique(np.concatenate(kept))
