"""What the regimes are like, when they held, and which one holds now."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast import markov
from regimecast.data import spans
from regimecast.inference import Decoding
from regimecast.model import TAILS, Hmm, Params, describe
from regimecast.model.emissions.location_scale import least_squares

_HALVINGS = 12


@dataclass(frozen=True)
class Now:
    """The latest observation's regime. On that day filtered and smoothed probabilities are the same."""

    date: str
    value: float
    regime: str
    probabilities: dict[str, float]
    band: tuple[float, float]  # the credible band of this regime's probability
    since: str  # by the decoded path, so with hindsight
    steps: int  # observations from `since` to `date`, both included
    switched: bool  # it began on this step, or the step before had another likeliest regime at the time
    filtered_since: str  # from when it has been the likeliest by the data up to each step
    decoded: str  # the regime in which the Viterbi path ends, which may be another
    previous_value: float
    previous_probabilities: dict[str, float]  # filtered, at the step before


def now(hmm: Hmm, decoding: Decoding) -> Now:
    latest, names, data = decoding.filtered[-1], hmm.spec.regime_names, hmm.observations
    regime = int(latest.argmax())
    # The likeliest path need not end in the likeliest regime.
    path = decoding.viterbi if decoding.viterbi[-1] == regime else decoding.smoothed.argmax(axis=1)
    first = int(spans(path)[0][-1])
    band = decoding.filtered_band
    return Now(
        date=data.date_of(-1),
        value=data.latest,
        regime=names[regime],
        probabilities=dict(zip(names, latest.tolist(), strict=True)),
        band=(float(band.lower[-1, regime]), float(band.upper[-1, regime])),
        since=data.date_of(first),
        steps=len(path) - first,
        switched=bool(first == len(path) - 1 or decoding.filtered[-2].argmax() != regime),
        filtered_since=data.date_of(int(spans(decoding.filtered.argmax(axis=1))[0][-1])),
        decoded=names[decoding.viterbi[-1]],
        previous_value=float(data.shown.dropna().iloc[-2]),
        previous_probabilities=dict(zip(names, decoding.filtered[-2].tolist(), strict=True)),
    )


def after(present: Now, date: str, value: float, by_draw: ndarray) -> Now:
    """One step on, given each draw's probabilities then. The earlier path is left as it was."""
    names, chances = list(present.probabilities), by_draw.mean(axis=0)
    regime = names[chances.argmax()]
    stays, (lower, upper) = (
        regime == present.regime,
        np.quantile(by_draw[:, chances.argmax()], TAILS).tolist(),
    )
    return Now(
        date=date,
        value=value,
        regime=regime,
        probabilities=dict(zip(names, chances.tolist(), strict=True)),
        band=(lower, upper),
        since=present.since if stays else date,
        steps=present.steps * stays + 1,
        switched=not stays,
        filtered_since=present.filtered_since if stays else date,
        decoded=regime,
        previous_value=present.value,
        previous_probabilities=present.probabilities,
    )


def episodes(hmm: Hmm, decoding: Decoding) -> pd.DataFrame:
    """Each stretch of the Viterbi path, with the series' range in it and the draws' mean agreement."""
    firsts, lasts = spans(decoding.viterbi)
    index, values, steps = hmm.observations.index, hmm.observations.trusted[:, 0], lasts - firsts + 1
    columns = {
        "regime": np.array(hmm.spec.regime_names)[decoding.viterbi[firsts]],
        "start": index[firsts],
        "end": index[lasts],
        "steps": steps,
        "lowest": np.fmin.reduceat(values, firsts),
        "highest": np.fmax.reduceat(values, firsts),
        "agreement": np.add.reduceat(decoding.agreement, firsts) / steps,
    }
    return pd.DataFrame(columns)


def profile(hmm: Hmm, draws: Params, smoothed: ndarray, series: int = 0) -> pd.DataFrame:
    """A row for each regime. Columns are (quantity, mean | sd | lower | upper).

    `typical` is the median observation, and nine in ten lie from `usual_low` to `usual_high`: in the
    series' own units for levels, and as changes otherwise. `duration` is in steps; `share` is long-run.
    """
    hmm, draws = hmm.view(series), hmm.emission.marginal(draws, series)
    quantities = dict(zip(("typical", "usual_low", "usual_high"), _range(hmm, draws, smoothed), strict=True))
    if scale := hmm.emission.scale:
        quantities["volatility"] = draws[scale]
    if hmm.spec.variance != "constant":  # sigma is only its floor
        quantities["volatility"] = _realised_volatility(hmm, smoothed)
    quantities["share"] = (
        np.tile(smoothed.mean(axis=0), (2, 1)) if hmm.spec.is_one_way else markov.stationary(draws["A"])
    )
    if hmm.spec.regimes > 1:
        durations = markov.expected_durations(draws["A"])
        # A regime that is never left has lasted as long as the data show.
        quantities["duration"] = np.where(np.isinf(durations), smoothed.sum(axis=0), durations)
    is_sd = hmm.emission.scale_is_sd and hmm.spec.has_fixed_distributions
    if scale == "sigma" and not hmm.spec.is_level and (steps := hmm.observations.cadence.steps_per_year):
        quantities["annual_volatility"] = (
            draws[scale] if is_sd else _realised_volatility(hmm, smoothed)
        ) * np.sqrt(steps)
    columns = {(name, key): x for name, values in quantities.items() for key, x in describe(values).items()}
    return pd.DataFrame(columns, index=pd.Index(hmm.spec.regime_names, name="regime"))


def _realised_volatility(hmm: Hmm, smoothed: ndarray) -> ndarray:
    """The data's own in each regime, as two like draws, since it has no interval."""
    seen, moves = hmm.observations.is_observed[:, 0], least_squares(hmm.observed)[1]
    squares = (moves - moves.mean()) ** 2 @ smoothed[seen] / (smoothed[seen].sum(axis=0) + 1e-300)
    return np.tile(np.sqrt(squares), (2, 1))


def _range(hmm: Hmm, draws: Params, smoothed: ndarray) -> ndarray:
    """Each regime's median and tails, as (3, draw, regime)."""
    spec, data, chances = hmm.spec, hmm.observations, (0.5, *TAILS)
    if spec.has_fixed_distributions:
        return data.transform.to_units([hmm.emission.quantile(draws, chance) for chance in chances])
    # With no one distribution to read them from, they are the data's own, and have no interval.
    seen = data.is_observed[:, 0]
    observed, smoothed = (data.as_read if spec.is_level else data.modelled)[seen], smoothed[seen]
    quantiles = [
        np.quantile(observed, chances, weights=p + 1e-300, method="inverted_cdf") for p in smoothed.T
    ]
    return np.transpose(quantiles)[:, None].repeat(2, axis=1)


def boundaries(hmm: Hmm, draws: Params) -> pd.DataFrame:
    """For a level series, the value at which neighbouring regimes are equally likely, history aside."""
    rows, spec = [], hmm.spec
    if (
        spec.is_level
        and not (spec.is_ordered_by_scale or spec.is_joint)
        and spec.has_curves
        and spec.ordered_by
    ):
        log_shares = np.log(markov.stationary(draws["A"]))
        for k, (below, above) in enumerate(pairwise(hmm.spec.regime_names)):
            crossings = _crossings(hmm, draws, log_shares, k)
            if np.isfinite(crossings).mean() > 0.9:
                in_units = hmm.observations.transform.to_units(crossings[np.isfinite(crossings)])
                rows.append({"below": below, "above": above} | describe(in_units))
    return pd.DataFrame(rows, columns=["below", "above", "mean", "sd", "lower", "upper"])


def _crossings(hmm: Hmm, draws: Params, log_shares: ndarray, k: int) -> ndarray:
    """For each draw, where regime k + 1 overtakes regime k. NaN if that is not between their means."""

    def has_overtaken(y: ndarray) -> ndarray:
        scores = hmm.emission.log_density(np, draws, {"y": y[:, None, None]})[..., 0] + log_shares
        return scores[:, k + 1] > scores[:, k]

    low, high = draws[hmm.spec.order_by][:, k : k + 2].T
    is_between = has_overtaken(high) & ~has_overtaken(low)
    for _ in range(_HALVINGS):  # between the two means, the upper regime's lead only grows
        middle = (low + high) / 2
        low, high = np.where(has_overtaken(middle), [low, middle], [middle, high])
    return np.where(is_between, (low + high) / 2, np.nan)
