"""What the regimes are like, when they held, and which one holds now."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast import markov
from regimecast.data.series.spans import spans
from regimecast.inference.decoding import Decoding
from regimecast.model.emissions.base import log_density
from regimecast.model.emissions.location_scale import NOISES
from regimecast.model.estimates import TAILS, describe
from regimecast.model.params import Params
from regimecast.model.problem import Problem
from regimecast.model.spec import Spec

_HALVINGS = 12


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
    switched: bool  # it began on this step, or the step before had another likeliest regime at the time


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
        switched=bool(first == len(path) - 1 or decoding.filtered[-2].argmax() != regime),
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


def profile(problem: Problem, draws: Params, smoothed: ndarray) -> pd.DataFrame:
    """A row for each regime. Columns are (quantity, mean | sd | lower | upper).

    `typical` is the median observation, and nine in ten lie from `usual_low` to `usual_high`: in the
    series' own units for levels, and as changes otherwise. `duration` is in steps; `share` is long-run.
    """
    quantities = dict(
        zip(("typical", "usual_low", "usual_high"), _range(problem, draws, smoothed), strict=True)
    )
    if "sigma" in draws:
        quantities["volatility"] = draws["sigma"]
    quantities["share"] = markov.stationary(draws["A"])
    if problem.spec.regimes > 1:
        quantities["duration"] = markov.expected_durations(draws["A"])
    is_sd = problem.spec.noise == "normal" and problem.spec.has_fixed_distributions
    if is_sd and not problem.transform.is_level and (steps_per_year := problem.cadence.steps_per_year):
        quantities["annual_volatility"] = draws["sigma"] * np.sqrt(steps_per_year)
    columns = {(name, key): x for name, values in quantities.items() for key, x in describe(values).items()}
    return pd.DataFrame(columns, index=pd.Index(problem.names, name="regime"))


def _range(problem: Problem, draws: Params, smoothed: ndarray) -> ndarray:
    """Each regime's median and tails, as (3, draw, regime)."""
    spec, chances = problem.spec, np.array([0.5, *TAILS])
    if spec.has_fixed_distributions:
        noise = NOISES[spec.noise]
        z = noise.quantile(chances[:, None, None], **{name: draws[name] for name in noise.parameters})
        return problem.transform.to_units(draws["mu"] + z * draws["sigma"])
    # With no one distribution to read them from, they are the data's own, and have no interval.
    observed = problem.values if spec.is_level else problem.modelled
    quantiles = [
        np.quantile(observed, chances, weights=p + 1e-300, method="inverted_cdf") for p in smoothed.T
    ]
    return np.transpose(quantiles)[:, None].repeat(2, axis=1)


def boundaries(problem: Problem, draws: Params) -> pd.DataFrame:
    """For a level series, the value at which neighbouring regimes are equally likely, history aside."""
    rows = []
    spec = problem.spec
    if spec.is_level and spec.order_by == "mu" and spec.has_fixed_distributions:
        log_shares = np.log(markov.stationary(draws["A"]))
        for k, (below, above) in enumerate(pairwise(problem.names)):
            crossings = _crossings(spec, draws, log_shares, k)
            if np.isfinite(crossings).mean() > 0.9:
                in_units = problem.transform.to_units(crossings[np.isfinite(crossings)])
                rows.append({"below": below, "above": above} | describe(in_units))
    return pd.DataFrame(rows, columns=["below", "above", "mean", "sd", "lower", "upper"])


def _crossings(spec: Spec, draws: Params, log_shares: ndarray, k: int) -> ndarray:
    """For each draw, where regime k + 1 overtakes regime k. NaN if that is not between their means."""

    def has_overtaken(y: ndarray) -> ndarray:
        scores = log_density(np, spec, draws, {"y": y[:, None, None]})[..., 0] + log_shares
        return scores[:, k + 1] > scores[:, k]

    low, high = draws["mu"][:, k], draws["mu"][:, k + 1]
    is_between = has_overtaken(high) & ~has_overtaken(low)
    for _ in range(_HALVINGS):  # between the two means, the upper regime's lead only grows
        middle = (low + high) / 2
        low, high = np.where(has_overtaken(middle), [low, middle], [middle, high])
    return np.where(is_between, (low + high) / 2, np.nan)
