"""What the regimes are like, when they held, and which one holds now."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy import ndarray
from scipy.special import ndtri

from regimecast import markov
from regimecast.analysis.decoding import Decoding
from regimecast.analysis.estimates import TAILS, describe
from regimecast.analysis.problem import Problem
from regimecast.models.hmm import log_density
from regimecast.models.params import Params, spaced, take


@dataclass(frozen=True)
class Now:
    """The latest observation's regime. On that day filtered and smoothed probabilities are the same."""

    date: str
    value: float
    regime: str
    probabilities: dict[str, float]
    band: tuple[float, float]  # the credible band of this regime's probability
    since: str
    steps: int  # observations from `since` to `date`, both included


def spans(labels: ndarray) -> tuple[ndarray, ndarray]:
    """The first and last position of each unbroken stretch of one label."""
    firsts = np.flatnonzero(np.r_[True, labels[1:] != labels[:-1]])
    return firsts, np.r_[firsts[1:], len(labels)] - 1


def now(problem: Problem, decoding: Decoding) -> Now:
    latest = decoding.filtered[-1]
    regime = int(latest.argmax())
    # The likeliest path need not end in the likeliest regime.
    path = decoding.viterbi if decoding.viterbi[-1] == regime else decoding.smoothed.argmax(axis=1)
    first = int(spans(path)[0][-1])
    band = decoding.filtered_band
    return Now(
        date=problem.date_of(-1),
        value=float(problem.values.iloc[-1]),
        regime=problem.names[regime],
        probabilities=dict(zip(problem.names, latest.tolist(), strict=True)),
        band=(float(band.lower[-1, regime]), float(band.upper[-1, regime])),
        since=problem.date_of(first),
        steps=len(path) - first,
    )


def episodes(problem: Problem, decoding: Decoding) -> pd.DataFrame:
    """Each stretch of the Viterbi path, with the series' range in it and the draws' mean agreement."""
    firsts, lasts = spans(decoding.viterbi)
    index, values, steps = problem.modelled.index, problem.values.to_numpy(), lasts - firsts + 1
    columns = {
        "regime": np.array(problem.names)[decoding.viterbi[firsts]],
        "start": index[firsts],
        "end": index[lasts],
        "steps": steps,
        "lowest": np.minimum.reduceat(values, firsts),
        "highest": np.maximum.reduceat(values, firsts),
        "agreement": np.add.reduceat(decoding.agreement, firsts) / steps,
    }
    return pd.DataFrame(columns)


def profile(problem: Problem, draws: Params) -> pd.DataFrame:
    """A row for each regime. Columns are (quantity, mean | sd | lower | upper).

    `typical` is the median observation, and nine in ten lie from `usual_low` to `usual_high`: in the
    series' own units for levels, and as changes otherwise. `duration` is in steps; `share` is long-run.
    """
    to_units, mu, sigma = problem.transform.to_units, draws["mu"], draws["sigma"]
    quantities = {
        "typical": to_units(mu),
        "usual_low": to_units(mu + ndtri(TAILS[0]) * sigma),
        "usual_high": to_units(mu + ndtri(TAILS[1]) * sigma),
        "volatility": sigma,
        "share": markov.stationary(draws["A"]),
    }
    if problem.spec.regimes > 1:
        quantities["duration"] = markov.expected_durations(draws["A"])
    if not problem.transform.is_level and (steps_per_year := problem.cadence.steps_per_year):
        quantities["annual_volatility"] = sigma * np.sqrt(steps_per_year)
    columns = {(name, key): x for name, values in quantities.items() for key, x in describe(values).items()}
    return pd.DataFrame(columns, index=pd.Index(problem.names, name="regime"))


def boundaries(problem: Problem, draws: Params) -> pd.DataFrame:
    """For a level series, the value at which neighbouring regimes are equally likely, history aside."""
    rows = []
    if problem.transform.is_level and problem.spec.order_by == "mu":
        some = take(draws, spaced(draws, 200))
        shares = markov.stationary(some["A"])
        for k, (below, above) in enumerate(pairwise(problem.names)):
            crossings = np.array([_crossing(take(some, n), shares[n], k) for n in range(len(shares))])
            if np.isfinite(crossings).mean() > 0.9:
                in_units = problem.transform.to_units(crossings[np.isfinite(crossings)])
                rows.append({"below": below, "above": above} | describe(in_units))
    return pd.DataFrame(rows, columns=["below", "above", "mean", "sd", "lower", "upper"])


def _crossing(params: Params, shares: ndarray, k: int) -> float:
    grid = np.linspace(params["mu"][k], params["mu"][k + 1], 64)
    scores = log_density(np, params, grid) + np.log(shares)[:, None]
    # Between the two means, the upper regime's lead only grows.
    return float(np.interp(0.0, scores[k + 1] - scores[k], grid, left=np.nan, right=np.nan))
