"""How much knowing the future flatters a history of regimes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from regimecast.data import spans

_BANDS = (0.0, 0.5, 0.7, 0.9, 0.99, 1.0)


@dataclass(frozen=True, eq=False)
class Hindsight:
    smoothed: pd.DataFrame  # probabilities from all the data, on the backtest's dates
    disagreement: float  # the share of steps whose point-in-time and smoothed labels differ
    reliability: pd.DataFrame  # calls by how sure they were: lower, upper, steps, stated, confirmed
    regime: str  # the top one, which the two tables are about
    episodes: pd.DataFrame  # each smoothed spell of it: start, end, steps, delay (NaN if never spotted)
    false_alarms: pd.DataFrame  # point-in-time spells of it that hindsight never confirms: start, end, steps


def look_back(known_then: pd.DataFrame, smoothed: pd.DataFrame) -> Hindsight:
    then, later = (table.to_numpy().argmax(axis=1) for table in (known_then, smoothed))
    top, index = known_then.shape[1] - 1, known_then.index

    def spells(labels: np.ndarray, other: np.ndarray) -> pd.DataFrame:
        firsts, lasts = (ends[labels[ends] == top] for ends in spans(labels))
        agreed = (
            np.flatnonzero(other[first : last + 1] == top) for first, last in zip(firsts, lasts, strict=True)
        )
        delay = np.array([steps[0] if len(steps) else np.nan for steps in agreed], float)
        return pd.DataFrame(
            {"start": index[firsts], "end": index[lasts], "steps": lasts - firsts + 1, "delay": delay}
        )

    alarms = spells(then, later)
    false_alarms = alarms[alarms["delay"].isna()].drop(columns="delay").reset_index(drop=True)
    return Hindsight(
        smoothed,
        float(np.mean(then != later)),
        _reliability(known_then, then == later),
        known_then.columns[top],
        spells(later, then),
        false_alarms,
    )


def _reliability(known_then: pd.DataFrame, is_confirmed: np.ndarray) -> pd.DataFrame:
    stated = known_then.to_numpy(float).max(axis=1)
    bands = np.digitize(stated, _BANDS[1:-1])
    rows = [
        (_BANDS[n], _BANDS[n + 1], chosen.sum(), stated[chosen].mean(), is_confirmed[chosen].mean())
        for n in np.unique(bands)
        for chosen in [bands == n]
    ]
    return pd.DataFrame(rows, columns=["lower", "upper", "steps", "stated", "confirmed"])
