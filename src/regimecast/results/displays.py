"""Statistics that only charts and their captions need."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast import markov
from regimecast.inference import Run
from regimecast.inference.chains import CHAINS

RANK_BINS = 20
_HISTOGRAM_BINS, _CURVE_POINTS, _HIDDEN_TAIL = 60, 300, 0.001


@dataclass(frozen=True, eq=False)
class Mixture:
    """The data's histogram and each regime's part of the model's, as shares of the observations in a bin."""

    edges: ndarray  # like `grid`, in the series' own units for levels
    observed: ndarray
    grid: ndarray
    expected: ndarray  # (regime, grid)


def mixture(run: Run, smoothed: ndarray) -> Mixture:
    """Of the first series."""
    hmm, params = run.hmm.view(), run.hmm.emission.marginal(run.posterior.reported_centre(run.hmm), 0)
    values, to_units = hmm.observed.values, hmm.observations.transform.to_units
    # One crash would squeeze all the rest into a few bins.
    ends = np.quantile(values, [_HIDDEN_TAIL, 1 - _HIDDEN_TAIL])
    counts, edges = np.histogram(values, _HISTOGRAM_BINS, (ends[0], ends[1]))
    if hmm.emission.is_discrete:  # each bar holds the same number of whole numbers
        width = np.ceil((np.ptp(ends) + 1) / _HISTOGRAM_BINS)
        counts, edges = np.histogram(values, np.arange(np.floor(ends[0]) - 0.5, ends[1] + width + 1, width))
    if not run.hmm.spec.has_curves:
        # No one curve describes such a regime, so it gets its share of each bar.
        smoothed = smoothed[run.hmm.observations.is_observed[:, 0]]
        shares = np.array([np.histogram(values, edges, weights=p)[0] for p in smoothed.T]) / len(values)
        return Mixture(to_units(edges), counts / len(values), to_units((edges[1:] + edges[:-1]) / 2), shares)
    grid = np.linspace(edges[0], edges[-1], _CURVE_POINTS)
    densities = (
        np.exp(hmm.emission.log_density(np, params, {"y": grid})) * markov.stationary(params["A"])[:, None]
    )
    return Mixture(to_units(edges), counts / len(values), to_units(grid), densities * (edges[1] - edges[0]))


def symbol_chances(run: Run) -> pd.DataFrame:
    """P(the column's symbol | the row's regime), at the posterior mean."""
    coords = run.hmm.spec.coords
    log_chances = run.hmm.emission.log_density(
        np, run.posterior.centre(run.hmm), {"y": np.arange(len(coords["symbol"]))}
    )
    return pd.DataFrame(np.exp(log_chances), list(coords["regime"]), list(coords["symbol"]))


def successors(run: Run) -> pd.DataFrame:
    """P(the next different regime is the column's | the row's regime ends). Needs two regimes or more."""
    names = list(run.hmm.spec.regime_names)
    moves = run.posterior.reported_draws["A"] * (1 - np.eye(len(names)))
    return pd.DataFrame((moves / (moves.sum(axis=2, keepdims=True) + 1e-300)).mean(axis=0), names, names)


def by_chain(run: Run) -> dict[str, ndarray]:
    """Each parameter's draws as sampled in the heaviest mode, as (chain, draw)."""
    chains = run.posterior.chains
    return {
        label: x.reshape(chains.shape)[:CHAINS] for label, x in run.hmm.spec.scalars(chains.draws).items()
    }


def rank_histogram(chains: ndarray) -> ndarray:
    """How each chain's draws rank among all of them, as (chain, bin). Chains that agree give 1 throughout."""
    bins = chains.argsort(axis=None).argsort().reshape(chains.shape) * RANK_BINS // chains.size
    return np.array([np.bincount(row, minlength=RANK_BINS) for row in bins]) * RANK_BINS / chains.shape[1]


def in_sds(table: pd.DataFrame, point: str) -> pd.DataFrame:
    """Each row's `lower`, `upper` and `point` column as distances from its `mean`, in its `sd`."""
    varying = table[table["sd"] > 0]
    distances = varying[["lower", "upper", point]].sub(varying["mean"], axis=0).div(varying["sd"], axis=0)
    return distances.rename(columns={point: "point"})


def running_leads(scores: pd.DataFrame, model: str) -> pd.DataFrame:
    """How far `model` has led each other column, summed up to each step."""
    return scores.drop(columns=model).rsub(scores[model], axis="index").cumsum()


def switches(path: ndarray) -> int:
    return int(np.count_nonzero(path[1:] != path[:-1]))


def peaks(curves: Sequence[ndarray], most: int) -> ndarray:
    """About `most` positions: the first, the latest in full, and every curve's maximum in each stretch."""
    size = len(curves[0])
    if size <= most:
        return np.arange(size)
    recent = most // 20
    width = -(-size * len(curves) // (most - recent))
    starts = np.arange(0, size, width)
    kept = [np.array([0]), np.arange(size - recent, size)]
    for curve in curves:
        padded = np.full(len(starts) * width, -np.inf)
        padded[:size] = np.nan_to_num(curve, nan=-np.inf)
        kept.append(starts + padded.reshape(-1, width).argmax(axis=1))
    return np.unique(np.concatenate(kept))
