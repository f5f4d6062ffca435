"""Rows that are dated by an interval, such as "01.01.2024 00:00 - 01.01.2024 01:00" in a power market."""

import re

import numpy as np
import pandas as pd

from regimecast.data.parsing.dates import days

_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
_STAMP = rf"\d+[-/.]\d+[-/.]\d+[T ]{_CLOCK}(?:Z|[+-]\d\d:\d\d| \(?[A-Z]{{3,4}}\)?)?"
_DASH = "[-\u2013]"
# A dash between a whole stamp and a bare clock needs its spaces, or else it begins an offset from UTC.
INTERVAL = rf"^({_STAMP})(?:\s*(?:{_DASH}|/)\s*{_STAMP}| {_DASH} {_CLOCK})$"
CLOCK_INTERVAL = rf"^({_CLOCK})\s*{_DASH}\s*({_CLOCK})$"
_BOTH_DAYS = r"^(?P<start>\d+[-/.]\d+[-/.]\d+)[T ].*[\s/\u2013-](?P<end>\d+[-/.]\d+[-/.]\d+)[T ]"
_ZONES_WITH_DAYLIGHT_SAVING = (
    "Europe/London",
    "Europe/Berlin",
    "Europe/Athens",
    "America/New_York",
    "Australia/Sydney",
)
_PROBED_CELLS = 200
_HOUR = pd.Timedelta(hours=1)


def start_of(cell: str) -> str:
    """Return the start of an interval, or else the cell as it is."""
    interval = re.match(INTERVAL, cell) or re.match(CLOCK_INTERVAL, cell)
    return interval[1] if interval else cell


def are_intervals(text: pd.Series) -> bool:
    """Tell whether any of a sample of the cells is an interval."""
    stride = 1 + len(text) // _PROBED_CELLS
    sample = text.iloc[::stride]
    return bool(sample.str.fullmatch(INTERVAL).any())


def starts(text: pd.Series) -> pd.Series:
    """Replace each interval with its start."""
    return text.str.replace(INTERVAL, r"\1", regex=True)


def implied_order(text: pd.Series) -> str | None:
    """Return the only order of day, month and year in which intervals across midnight end the next day."""
    crossings = []
    for cell in text.iloc[:_PROBED_CELLS].tolist():
        match = re.match(_BOTH_DAYS, cell)
        if match and match["start"] != match["end"]:
            crossings.append((match["start"], match["end"]))
    fitting = []
    for order in days.ORDERS:
        if all(_is_next_day(start, end, order) for start, end in crossings):
            fitting.append(order)
    return fitting[0] if len(fitting) == 1 else None


def _is_next_day(start: str, end: str, order: str) -> bool:
    first = days.parse_day(start, order)
    second = days.parse_day(end, order)
    return first is not None and second is not None and (second - first).days == 1


def with_repeated_hours_apart(moments: pd.Series, notes: list[str]) -> pd.Series:
    """Give the second pass through the hour in which clocks go back times of its own.

    They are spread evenly between the first pass and the next hour. Converting to UTC instead would move
    every other row, so that an export of the autumn could not be joined to one of the summer.
    """
    known = moments.dropna()
    if known.is_unique:
        return moments
    if known.iloc[0] > known.iloc[-1]:
        known = known.iloc[::-1]
    repeats = known[known.duplicated()]
    hours = pd.DatetimeIndex(repeats.dt.floor("h").unique())
    moments = moments.copy()
    changed_days = []
    for hour in hours[_is_repeated_by_a_clock_change(hours)]:
        repeats_that_day = repeats[repeats.dt.normalize() == hour.normalize()]
        if not repeats_that_day.is_unique or (repeats_that_day.dt.floor("h") != hour).any():
            continue  # The table repeats its rows for another reason.
        first_pass = known[(known >= hour) & (known < hour + _HOUR)].drop_duplicates()
        step = _HOUR / len(first_pass)
        places = (repeats_that_day - hour) / step + 1
        spacing = step / (len(first_pass) + 1)
        new_times = first_pass.max() + places * spacing
        moments[new_times.index] = new_times.dt.round("s")
        changed_days.append(f"{hour:%Y-%m-%d}")
    if changed_days:
        notes.append(
            f"The clocks went back on {', '.join(changed_days)}. "
            "The rows of the repeated hour were given times just before the next hour."
        )
    return moments


def _is_repeated_by_a_clock_change(hours: pd.DatetimeIndex) -> np.ndarray:
    is_repeated = np.zeros(len(hours), bool)
    for zone in _ZONES_WITH_DAYLIGHT_SAVING:
        is_repeated |= hours.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").isna()
    return is_repeated
