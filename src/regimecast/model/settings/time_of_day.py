"""How the size of an intraday move depends on the clock, and on the night before an opening bar."""

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.model.estimates import centre_and_spread
from regimecast.model.settings.section import Positive, Section

_SHORTEST_CLOSURE_HOURS = 3
_BARS_A_CLOSURE = 2.5
_MOST_KNOTS = 48
_FEWEST_BARS_A_KNOT = 100
_FEWEST_OPENINGS = 3


class TimeOfDay(Section):
    """A bar's scale by the clock, against the root mean square of all. It is interpolated between `hours`."""

    hours: tuple[float, ...]
    scales: tuple[Positive, ...]
    opening: Positive | None = None  # the scale of the first bar after a closure
    closure_hours: Positive

    def at(self, dates: pd.Index, previous: pd.Index) -> ndarray:
        scales = np.interp(_clock(dates), self.hours, self.scales, period=24)
        return np.where(_hours(dates - previous) >= self.closure_hours, self.opening or scales, scales)


def estimate(moves: pd.Series, previous: pd.Series) -> TimeOfDay | None:
    """Estimate the pattern from `moves`, each since its `previous` date. Return None if they show none."""
    moves = moves.dropna()
    gaps = _hours(moves.index - pd.Index(previous.loc[moves.index]))
    closure_hours = max(_SHORTEST_CLOSURE_HOURS, _BARS_A_CLOSURE * float(np.nanmedian(gaps)))
    is_opening = gaps >= closure_hours
    in_session = moves.to_numpy()[~is_opening]
    clock = _clock(moves.index[~is_opening])

    hours, log_scales = _knots(np.abs(in_session), clock)
    scales = np.exp(log_scales)
    scale_of_bar = np.interp(clock, hours, scales, period=24)
    opening = None
    if is_opening.sum() >= _FEWEST_OPENINGS:
        usual_sd = centre_and_spread(in_session / scale_of_bar)[1]
        opening_sd = centre_and_spread(moves.to_numpy()[is_opening])[1]
        opening = max(opening_sd / usual_sd, 1.0)
    if not log_scales.any() and opening in (None, 1.0):
        return None

    every_scale = np.r_[scale_of_bar, np.full(is_opening.sum(), opening or 1)]
    root_mean_square = np.sqrt(np.mean(every_scale**2))
    return TimeOfDay(
        hours=tuple(hours.round(4)),
        scales=tuple((scales / root_mean_square).round(4)),
        opening=opening and round(opening / root_mean_square, 4),
        closure_hours=closure_hours,
    )


def _knots(sizes: ndarray, clock: ndarray) -> tuple[ndarray, ndarray]:
    """Group the bars by the clock, and return each group's mean hour and the log of its relative size."""
    sizes = sizes.clip(max=np.quantile(sizes, 0.995)) / max(sizes.mean(), 1e-300)
    count = int(np.clip(len(sizes) // _FEWEST_BARS_A_KNOT, 1, _MOST_KNOTS))
    edges = np.quantile(clock, np.arange(1, count) / count, method="lower")
    groups = pd.DataFrame({"hour": clock, "size": sizes}).groupby(np.searchsorted(edges, clock))
    logs = np.log(groups["size"].mean().clip(lower=0.05))
    sampling_variance = (sizes.var() / groups.size()).mean()
    # This is James and Stein's shrinkage, to nothing unless the pattern is well over its noise.
    kept = 1 - sampling_variance / logs.var() if logs.var() > 2 * sampling_variance else 0
    return groups["hour"].mean().to_numpy(), ((logs - logs.mean()) * kept).to_numpy()


def starts_session(dates: pd.Index, previous: pd.Index) -> ndarray:
    """Tell whether each bar is the first of its day."""
    return np.asarray(pd.DatetimeIndex(dates).normalize() != pd.DatetimeIndex(previous).normalize())


def _clock(dates: pd.Index) -> ndarray:
    return _hours(dates - pd.DatetimeIndex(dates).normalize())


def _hours(spans: pd.Index) -> ndarray:
    return spans.to_numpy() / np.timedelta64(1, "h")
