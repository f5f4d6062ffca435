"""Dating daily or longer bars that are stamped in UTC.

Midnight east of Greenwich falls on the day before in UTC. Such a stamp marks the start of the next day's
bar, whereas a close at the same hour marks the end of its own day's. The clock and the calendar tell which.
"""

from calendar import FRIDAY, MONDAY, SATURDAY, SUNDAY

import pandas as pd

EASTERN_ZONES = (
    "Europe/London",
    "Europe/Berlin",
    "Europe/Athens",
    "Europe/Istanbul",
    "Europe/Moscow",
    "Africa/Cairo",
    "Africa/Johannesburg",
    "Africa/Lagos",
    "Asia/Jerusalem",
    "Asia/Riyadh",
    "Asia/Tehran",
    "Asia/Dubai",
    "Asia/Karachi",
    "Asia/Kolkata",
    "Asia/Kathmandu",
    "Asia/Dhaka",
    "Asia/Bangkok",
    "Asia/Shanghai",
    "Asia/Singapore",
    "Asia/Seoul",
    "Asia/Tokyo",
    "Australia/Adelaide",
    "Australia/Brisbane",
    "Australia/Sydney",
    "Pacific/Auckland",
)
NEW_YORK = "America/New_York"
NEW_YORK_CLOSING_HOUR = 16
CURRENCY_ROLLOVER_HOUR = 17  # in New York, when the currency market's next day begins
# These are New York's close and the currency rollover in UTC, and a 16:00 close that is mislabelled as UTC.
CLOSING_TIMES = pd.to_timedelta([16, 20, 21, 22], unit="h")
FIRST_LATE_HOUR = 11  # midnight in Auckland's summer
NEARLY_ALL = 0.9
MOST_STAMPS_CONVERTED = 400
SHORTEST_WEEK = 5  # in days, as a typical step
SHORTEST_MONTH = 26
ONE_DAY = pd.Timedelta(days=1)

MOVED = "The bars are stamped in UTC at a midnight east of Greenwich, and were dated to the next day."
MOVED_IN_DOUBT = (
    "The UTC stamps may be closes, or midnights east of Greenwich. The bars were dated to the next day, "
    "so that no value is known too early. If they are closes, save the dates without times."
)
KEPT_IN_DOUBT = (
    "The UTC stamps fall on weekdays at a closing time, and were taken for closes. "
    "If they are midnights east of Greenwich, save them in that time zone."
)


def with_local_dates(utc: pd.Series, notes: list[str]) -> pd.Series:
    """Replace each stamp that marks an eastern midnight with its local date. Closes are left as they are."""
    stamps = pd.DatetimeIndex(utc.dropna().unique()).sort_values()
    late = stamps[stamps.hour >= FIRST_LATE_HOUR]
    if late.empty:
        return utc
    step_days = stamps.to_series().diff().median() / ONE_DAY
    sample = _sample(stamps)
    midnights = _eastern_midnights(sample)
    are_daily_eves = step_days < SHORTEST_WEEK and _are_eves_of_weekdays(late)
    if midnights.empty:
        if are_daily_eves:
            notes.append("Bars stamped on Sunday to Thursday evenings in UTC were dated to the next day.")
            return _moved_to_next_day(utc, FIRST_LATE_HOUR)
        return utc

    closes = _at_local_hour(sample, NEW_YORK, NEW_YORK_CLOSING_HOUR)
    if len(closes) > len(midnights):  # The stamps follow New York's daylight saving.
        return utc
    midnights = midnights[midnights.hour >= FIRST_LATE_HOUR]
    is_closing_time = _are_closing_times(midnights)
    if _calendar_shows_closes(late, step_days):
        return utc
    is_new_york_close = len(closes) == len(sample)
    if is_closing_time and _calendar_favours_closes(late, step_days, is_new_york_close):
        notes.append(KEPT_IN_DOUBT)
        return utc

    # The later date is the safe one, since a signal that is dated too early gives a study look-ahead.
    is_in_doubt = is_closing_time and not are_daily_eves
    notes.append(MOVED_IN_DOUBT if is_in_doubt else MOVED)
    # The hour to spare allows for a clock change that the sample missed.
    return _moved_to_next_day(utc, int(midnights.hour.min()) - 1)


def are_month_starts_further_east(local: pd.Series, utc: pd.Series) -> bool:
    """Tell whether month ends on one zone's clock are the midnights that begin months in another."""
    if not local.dropna().dt.is_month_end.all():
        return False
    stamps = pd.DatetimeIndex(utc.dropna().unique()).sort_values()
    midnights = _eastern_midnights(_sample(stamps))
    late = midnights[midnights.hour >= FIRST_LATE_HOUR]
    return not late.empty and bool(late.is_month_end.all()) and not _are_closing_times(late)


def _are_closing_times(stamps: pd.DatetimeIndex) -> bool:
    return bool((stamps - stamps.normalize()).isin(CLOSING_TIMES).all())


def _moved_to_next_day(utc: pd.Series, first_hour: int) -> pd.Series:
    return utc.mask(utc.dt.hour >= first_hour, utc.dt.normalize() + ONE_DAY)


def _sample(stamps: pd.DatetimeIndex) -> pd.DatetimeIndex:
    convertible = stamps[stamps.year < 9999]  # Some databases write 9999-12-31 for "no date".
    stride = 1 + len(convertible) // MOST_STAMPS_CONVERTED
    return convertible[::stride]


def _at_local_hour(stamps: pd.DatetimeIndex, zone: str, hour: int) -> pd.DatetimeIndex:
    local = stamps.tz_localize("UTC").tz_convert(zone).tz_localize(None)
    return stamps[local - local.normalize() == pd.Timedelta(hours=hour)]


def _eastern_midnights(stamps: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Return the stamps that begin a day in the zone that fits best, or none unless nearly all do."""
    by_zone = [_at_local_hour(stamps, zone, 0) for zone in EASTERN_ZONES]
    by_zone.append(_at_local_hour(stamps, NEW_YORK, CURRENCY_ROLLOVER_HOUR))
    best = max(by_zone, key=len)
    # A bar in progress may carry the time of its latest trade.
    needed = max(2, min(NEARLY_ALL * len(stamps), len(stamps) - 1))
    if len(best) < needed or not (best.hour >= FIRST_LATE_HOUR).any():
        return best[:0]
    return best


def _are_eves_of_weekdays(late: pd.DatetimeIndex) -> bool:
    """Tell whether stamps run from Sunday to Thursday, at times unlike the closes of Tel Aviv or Cairo."""
    weekdays = late.day_of_week
    is_afternoon_close = (late.hour < 16) & (late.minute != 0)
    return SUNDAY in weekdays and FRIDAY not in weekdays and bool(is_afternoon_close.mean() < 0.5)


def _calendar_shows_closes(late: pd.DatetimeIndex, step_days: float) -> bool:
    """Tell whether the next days would be no market's calendar."""
    if step_days >= SHORTEST_MONTH:
        if (late.day == 1).mean() > 0.5:
            return True
        if _are_eves_of_month_bounds(late):
            return False
    counts = late.day_of_week.value_counts()
    is_one_weekday = counts.max() >= NEARLY_ALL * len(late)
    if is_one_weekday or late[-1] - late[0] < 6 * ONE_DAY:
        return False
    # Fridays without Saturdays would become Saturdays without Sundays.
    return bool(counts.get(FRIDAY, 0) > 4 * counts.get(SATURDAY, 0))


def _are_eves_of_month_bounds(late: pd.DatetimeIndex) -> bool:
    next_days = late + ONE_DAY
    share = max(next_days.is_month_start.mean(), next_days.is_month_end.mean())
    return bool(share >= min(NEARLY_ALL, 1 - 1 / len(late)))


def _calendar_favours_closes(late: pd.DatetimeIndex, step_days: float, is_new_york_close: bool) -> bool:
    """Tell whether stamps at a closing time fall on the days that such bars are usually dated by."""
    weekdays = late.day_of_week
    if SHORTEST_WEEK <= step_days < SHORTEST_MONTH and weekdays.value_counts().idxmax() in (MONDAY, FRIDAY):
        return True
    return is_new_york_close and bool((weekdays < SATURDAY).all())
