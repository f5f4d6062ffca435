"""Which regime was known in time for each return."""

import numpy as np
import pandas as pd

from regimecast.data import DAY, cadence
from regimecast.errors import InputError


def known_before(signal: pd.Series, closes: pd.Index, delay: int) -> pd.Series:
    """For the return into each close: the latest signal at the close `delay` + 1 before it, if any."""
    if isinstance(signal.index, pd.DatetimeIndex) != isinstance(closes, pd.DatetimeIndex):
        raise InputError("the backtest and the assets must all have dates, or none")
    dates = _public_at(signal.index, closes)
    latest = dates.searchsorted(closes, side="right") - 1
    is_over = np.r_[False, closes[:-1] >= dates[-1]]
    is_usable = (latest >= 0) & (closes - dates[latest] <= cadence(dates).patience) & ~is_over
    return pd.Series(signal.to_numpy()[latest], closes).where(is_usable).shift(delay + 1)


def _public_at(dates: pd.Index, closes: pd.Index) -> pd.Index:
    """A bar may be dated by its start, which matters once the asset's bars are shorter."""
    own, theirs = cadence(dates), cadence(closes)
    if not (
        isinstance(dates, pd.DatetimeIndex)
        and (own.step_seconds or 0) > 1.5 * (theirs.step_seconds or np.inf)
    ):
        return dates
    if own.unit in ("month", "quarter", "year") and (dates.day <= 4).mean() > 0.5:
        return dates.to_period(own.unit[0].upper()).end_time
    if own.unit == "week":
        return dates + pd.Timedelta(
            days=6 if np.isin(dates.day_of_week, (0, 6)).mean() > 0.5 else theirs.is_intraday
        )
    return dates + pd.Timedelta(seconds=min(own.step_seconds or 0, DAY) * theirs.is_intraday)
