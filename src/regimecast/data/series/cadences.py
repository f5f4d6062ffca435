"""How often a series is observed, and the words and dates that follow from that."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

DAY = 86_400
SATURDAY = 5
# unit: (shortest and longest typical step in days, months in a step, steps in a year)
CALENDAR_UNITS = {
    "week": (5, 9, 0, 52.0),
    "fortnight": (13, 15, 0, 26.0),
    "month": (26, 35, 1, 12.0),
    "quarter": (85, 97, 3, 4.0),
    "half-year": (175, 190, 6, 2.0),
    "year": (355, 375, 12, 1.0),
}


@dataclass(frozen=True)
class Cadence:
    unit: str  # singular: "trading day", "week", "5-minute bar", "step"
    steps_per_year: float | None = None
    step_seconds: float | None = None  # the typical step; None without dates
    resolution: str = "D"  # the NumPy unit in which dates are printed

    @property
    def is_intraday(self) -> bool:
        return (self.step_seconds or DAY) < 0.8 * DAY

    @property
    def year(self) -> float:
        """In steps. Without dates, they are taken for trading days."""
        return self.steps_per_year or 252

    @property
    def patience(self) -> Any:
        """How long a value may stand in for later ones: three steps, and at least two weeks."""
        return pd.Timedelta(seconds=max(3 * self.step_seconds, 14 * DAY)) if self.step_seconds else 3

    def count(self, n: float) -> str:
        """A duration in words: "34 trading days", "2.5 months", "1 week"."""
        number = f"{n:,.0f}" if abs(n) >= 10 else f"{round(n, 1):g}"
        return f"{number} {self.unit}{'' if number == '1' else 's'}"

    def label(self, value: Any) -> str:
        if isinstance(value, pd.Timestamp):  # pages label hundreds of dates, and an index for each is slow
            return str(value.to_datetime64().astype(f"datetime64[{self.resolution}]"))
        return self.labels(pd.Index([value]))[0]

    def labels(self, index: pd.Index) -> list[str]:
        """ISO dates, ISO date-times when intraday, or step numbers."""
        if not isinstance(index, pd.DatetimeIndex):
            return index.astype(str).tolist()
        return np.datetime_as_string(index.to_numpy().astype(f"datetime64[{self.resolution}]")).tolist()

    def following(self, index: pd.Index, n: int) -> pd.Index:
        """The next `n` plausible steps. Holidays cannot be foreseen."""
        last = index[-1]
        if not isinstance(index, pd.DatetimeIndex):
            return pd.RangeIndex(last + 1, last + 1 + n, name=index.name)
        step = pd.Timedelta(seconds=self.step_seconds or DAY)
        if self.unit in CALENDAR_UNITS and (months := CALENDAR_UNITS[self.unit][2]):
            ahead = _following_months(index, months, n)
        elif self.unit == "trading day" or step < pd.Timedelta(days=1):
            ahead = _following_sessions(index, step, n)
        else:
            ahead = pd.date_range(last + step, periods=n, freq=step)
        return ahead.as_unit(index.unit).rename(index.name)


def cadence(index: pd.Index) -> Cadence:
    if not isinstance(index, pd.DatetimeIndex):
        return Cadence("step")
    resolution = _resolution(index)
    if len(index) < 2:
        return Cadence("step", resolution=resolution)
    steps = np.diff(index.to_numpy()) / np.timedelta64(1, "s")
    typical = float(np.quantile(steps, 0.5, method="lower"))
    days = typical / DAY
    if days < 0.8:
        return Cadence(_bar_name(typical), _bars_per_year(index), typical, resolution)
    if days < 1.5:
        # Counting weekdays in use, not weekends, also recognises markets that trade Sunday to Thursday.
        if len(open_weekdays(index)) == 7:
            return Cadence("day", 365.0, DAY, resolution)
        return Cadence("trading day", 252.0, DAY, resolution)
    for unit, (shortest, longest, _, per_year) in CALENDAR_UNITS.items():
        if shortest <= days <= longest:
            return Cadence(unit, per_year, 7 * DAY if unit == "week" else typical, resolution)
    return Cadence("step", 365.25 * DAY / float(steps.mean()), typical, resolution)


def _resolution(index: pd.DatetimeIndex) -> str:
    moments = index.to_numpy()
    exact = (unit for unit in ("D", "s", "ms") if (moments.astype(f"datetime64[{unit}]") == moments).all())
    return next(exact, "us")


def _bar_name(seconds: float) -> str:
    if seconds == 3600:
        return "hour"
    for name, length in (("hour", 3600), ("minute", 60), ("second", 1)):
        if seconds % length == 0:
            return f"{seconds // length:.0f}-{name} bar"
    return "step"


def open_weekdays(index: pd.DatetimeIndex) -> list[int]:
    if index[-1] - index[0] < pd.Timedelta(days=7):
        return list(range(7 if (index.day_of_week >= SATURDAY).any() else 5))
    counts = np.bincount(index[-20_000:].normalize().unique()[-260:].day_of_week, minlength=7)
    return np.flatnonzero(counts >= counts.max() / 3).tolist()


def _bars_per_year(index: pd.DatetimeIndex) -> float:
    years = (index[-1] - index[0]) / pd.Timedelta(days=365.25)
    if years > 0.25:
        return (len(index) - 1) / years
    bars_a_day = float(np.median(index.normalize().value_counts()))
    return bars_a_day * (365 if len(open_weekdays(index)) == 7 else 252)


def _following_months(index: pd.DatetimeIndex, months: int, n: int) -> pd.DatetimeIndex:
    ahead = pd.DatetimeIndex([index[-1] + pd.DateOffset(months=months * k) for k in range(1, n + 1)])
    at_month_end = (index.days_in_month - index.day)[-12:].to_numpy() <= 3
    return ahead + pd.offsets.MonthEnd(0) if at_month_end.mean() > 0.75 else ahead


def _following_sessions(index: pd.DatetimeIndex, step: pd.Timedelta, n: int) -> pd.DatetimeIndex:
    """Repeat the latest full session's times of day on each weekday that the market opens."""
    last, days = index[-1], index.normalize()
    bars = days.value_counts().sort_index().iloc[-10:]
    if step < pd.Timedelta(days=1) and len(bars) < 3:
        return pd.date_range(last + step, periods=n, freq=step)
    fullest = bars.iloc[::-1].idxmax()
    times = (index - days)[days == fullest].to_numpy()
    calendar = pd.date_range(days[-1], periods=7 * (n // len(times) + 2), unit=index.unit)
    sessions = calendar[calendar.day_of_week.isin(open_weekdays(index))].to_numpy()
    slots = pd.DatetimeIndex((sessions[:, None] + times).ravel())
    return slots[slots > last][:n]
