"""How the size of an intraday move depends on the clock, and on the night before an opening bar."""

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.model.estimates import centre_and_spread
from regimecast.model.section import Positive, Section

_SHORTEST_CLOSURE_HOURS, _STEPS_A_CLOSURE = 3, 2.5
_MOST_KNOTS, _FEWEST_A_KNOT, _FEWEST_OPENINGS = 48, 100, 3


class TimeOfDay(Section):
    """Each bar's scale, against the root mean square of all. Between `hours` it is interpolated."""

    hours: tuple[float, ...]
    scales: tuple[Positive, ...]
    opening: Positive | None = None  # of the first bar after a closure
    closure_hours: Positive

    def at(self, dates: pd.Index, previous: pd.Index) -> ndarray:
        scales = np.interp(_clock(dates), self.hours, self.scales, period=24)
        return np.where(_hours(dates - previous) >= self.closure_hours, self.opening or scales, scales)


def estimate(moves: pd.Series, previous: pd.Series) -> TimeOfDay | None:
    """From the `moves` by date, each since its `previous` date. None if they show no pattern."""
    moves = moves.dropna()
    gaps = _hours(moves.index - pd.Index(previous.loc[moves.index]))
    closure = max(_SHORTEST_CLOSURE_HOURS, _STEPS_A_CLOSURE * float(np.nanmedian(gaps)))
    opens = gaps >= closure
    sizes, clock = moves.abs().to_numpy()[~opens], _clock(moves.index[~opens])
    sizes = sizes.clip(max=np.quantile(sizes, 0.995)) / max(sizes.mean(), 1e-300)
    knots = int(np.clip(len(sizes) // _FEWEST_A_KNOT, 1, _MOST_KNOTS))
    groups = np.searchsorted(np.quantile(clock, np.arange(1, knots) / knots, method="lower"), clock)
    table = pd.DataFrame({"hour": clock, "size": sizes}).groupby(groups)
    logs, noise = np.log(table["size"].mean().clip(lower=0.05)), (sizes.var() / table.size()).mean()
    # James and Stein's shrinkage, to nothing unless the pattern is well over its noise.
    logs = (logs - logs.mean()) * (1 - noise / logs.var() if logs.var() > 2 * noise else 0)
    hours, scales, opening = table["hour"].mean().to_numpy(), np.exp(logs.to_numpy()), None
    by_bar = np.interp(clock, hours, scales, period=24)
    if opens.sum() >= _FEWEST_OPENINGS:
        usual = centre_and_spread(moves.to_numpy()[~opens] / by_bar)[1]
        opening = max(centre_and_spread(moves.to_numpy()[opens])[1] / usual, 1.0)
    if not logs.any() and opening in (None, 1.0):
        return None
    unit = np.sqrt(np.mean(np.r_[by_bar, np.full(opens.sum(), opening or 1)] ** 2))
    return TimeOfDay(
        hours=tuple(hours.round(4)),
        scales=tuple((scales / unit).round(4)),
        opening=opening and round(opening / unit, 4),
        closure_hours=closure,
    )


def starts_session(dates: pd.Index, previous: pd.Index) -> ndarray:
    """Whether each bar is the first of its day."""
    return np.asarray(pd.DatetimeIndex(dates).normalize() != pd.DatetimeIndex(previous).normalize())


def _clock(dates: pd.Index) -> ndarray:
    return _hours(dates - pd.DatetimeIndex(dates).normalize())


def _hours(spans: pd.Index) -> ndarray:
    return spans.to_numpy() / np.timedelta64(1, "h")
