"""Which regime holds now, and when each one held."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.data import spans
from regimecast.inference import Decoding
from regimecast.model import TAILS, Hmm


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
    """Describe the regime at the last step."""
    names = hmm.model.regime_names
    data = hmm.observations
    latest = decoding.filtered[-1]
    previous = decoding.filtered[-2]
    regime = int(latest.argmax())

    path = decoding.viterbi
    if path[-1] != regime:
        # The likeliest path need not end in the likeliest regime.
        path = decoding.smoothed.argmax(axis=1)
    first = _start_of_last_episode(path)
    steps = len(path) - first
    filtered_first = _start_of_last_episode(decoding.filtered.argmax(axis=1))

    band = decoding.filtered_band
    return Now(
        date=data.date_of(-1),
        value=data.latest,
        regime=names[regime],
        probabilities=dict(zip(names, latest.tolist(), strict=True)),
        band=(float(band.lower[-1, regime]), float(band.upper[-1, regime])),
        since=data.date_of(first),
        steps=steps,
        switched=bool(steps == 1 or previous.argmax() != regime),
        filtered_since=data.date_of(filtered_first),
        decoded=names[decoding.viterbi[-1]],
        previous_value=float(data.shown.dropna().iloc[-2]),
        previous_probabilities=dict(zip(names, previous.tolist(), strict=True)),
    )


def _start_of_last_episode(path: ndarray) -> int:
    firsts, _ = spans(path)
    return int(firsts[-1])


def one_step_later(present: Now, date: str, value: float, by_draw: ndarray) -> Now:
    """Move `present` on by a step, given each draw's probabilities then. The earlier path stays as it was."""
    names = list(present.probabilities)
    probabilities = by_draw.mean(axis=0)
    likeliest = probabilities.argmax()
    regime = names[likeliest]
    stays = regime == present.regime
    lower, upper = np.quantile(by_draw[:, likeliest], TAILS).tolist()
    return Now(
        date=date,
        value=value,
        regime=regime,
        probabilities=dict(zip(names, probabilities.tolist(), strict=True)),
        band=(lower, upper),
        since=present.since if stays else date,
        steps=present.steps + 1 if stays else 1,
        switched=not stays,
        filtered_since=present.filtered_since if stays else date,
        decoded=regime,
        previous_value=present.value,
        previous_probabilities=present.probabilities,
    )


def episodes(hmm: Hmm, decoding: Decoding) -> pd.DataFrame:
    """List each stretch of the Viterbi path, with the series' range in it and the draws' mean agreement."""
    index = hmm.observations.index
    values = hmm.observations.trusted[:, 0]
    firsts, lasts = spans(decoding.viterbi)
    steps = lasts - firsts + 1
    columns = {
        "regime": np.array(hmm.model.regime_names)[decoding.viterbi[firsts]],
        "start": index[firsts],
        "end": index[lasts],
        "steps": steps,
        "lowest": np.fmin.reduceat(values, firsts),
        "highest": np.fmax.reduceat(values, firsts),
        "agreement": np.add.reduceat(decoding.agreement, firsts) / steps,
    }
    return pd.DataFrame(columns)
