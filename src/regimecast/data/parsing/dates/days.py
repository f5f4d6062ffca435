"""Reading one date or one time of day, however it is spelt."""

import re
from datetime import date, timedelta
from functools import cache

from regimecast.data.parsing.names import plain

ORDERS = ("dmy", "mdy", "ymd")
EARLIEST_YEAR = 1600
LATEST_YEAR = 9999
UNIX_ORDINAL = date(1970, 1, 1).toordinal()
LANGUAGES = ("en", "de", "fr", "es", "pt", "it", "nl", "pl", "sv", "da", "nb", "fi", "cs", "tr", "ru", "id")
FILLERS = {"st", "nd", "rd", "th", "er", "of", "de", "at", "m", "年", "月", "日", "년", "월", "일", "г"}  # noqa: RUF001
# Both patterns are also run by Arrow, so they keep to the syntax that RE2 knows.
STAMP = (
    r"^(?P<day>.*?)"
    r"(?:(?:^|[T\s,_]+)"
    r"(?P<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[AaPp]\.?[Mm]\.?)?)"
    r"(?P<zone>\s*(?:[A-Z]{1,5})?\s?(?:[+-]\d\d?(?::?\d\d)?)?)"
    r"(?:\s\(.*\)|\s[A-Z]\w+/\w+)?"  # the zone's name, such as Europe/London
    r"(?P<year>\s\d{4})?"
    r")?$"
)
COMPACT_STAMP = r"^((?:19|20)\d\d[01]\d[0-3]\d)[T\s_]?([0-2]\d)([0-5]\d)([0-5]\d)?$"
CLOCK = re.compile(
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?\s*(?:(?P<half>[ap])\.?m\.?)?",
    re.IGNORECASE,
)
_OFFSET = re.compile(r"(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?$")
_YEAR_THEN_QUARTER = re.compile(r"(?P<year>\d{4})\W?Q(?P<quarter>[1-4])", re.IGNORECASE)
_QUARTER_THEN_YEAR = re.compile(r"Q(?P<quarter>[1-4])\W?(?P<year>\d{4})", re.IGNORECASE)
_LONGEST_DAY = 48  # in characters
_LONGEST_STAMP = 79
_WEEKDAY = 0  # what the calendar's words map to when they name no month
_FURTHEST_AHEAD = timedelta(days=92)


def parse_day(text: str, order: str) -> date | None:
    """Return the day that `text` names, if any. `order` decides only what the text leaves open."""
    if len(text) > _LONGEST_DAY:
        return None
    quarter = _YEAR_THEN_QUARTER.fullmatch(text) or _QUARTER_THEN_YEAR.fullmatch(text)
    if quarter:
        first_month = 3 * int(quarter["quarter"]) - 2
        return _make_date(quarter["year"], first_month, 1)
    if re.fullmatch(r"\d{4}\.1", text):
        text += "0"  # This is October, after a spreadsheet took 1871.10 for a number.

    tokens = re.findall(r"[0-9]+|[^0-9 ]+", plain(text))
    numbers = [token for token in tokens if token.isascii() and token.isdigit()]
    words = [token for token in tokens if token not in numbers and token not in FILLERS]
    if not 1 <= len(numbers) <= 3 or len(words) > 3:
        return None
    months = []
    for word in words:
        meaning = _calendar_words().get(word)
        if meaning is None:
            return None
        if meaning != _WEEKDAY:
            months.append(meaning)
    if months:
        # The last one is the month, since Spanish "mar" is also Tuesday.
        return _from_named_month(numbers, months[-1], order)
    return _from_numbers(numbers, order)


def lacks_day_or_year(text: str) -> bool:
    """Tell whether the text is like "Jan 17", which is either January 2017 or the 17th of January."""
    return bool(re.fullmatch(r"[^\W\d]+\W*\d\d?|\d\d?\W*[^\W\d]+\.?", text))


def looks_like_date(text: str) -> bool:
    """Tell whether the text is a date in some order, with or without a time."""
    if len(text) > _LONGEST_STAMP:
        return False
    stamp = re.match(STAMP, re.sub(COMPACT_STAMP, r"\1", text))
    if stamp is None:
        return False
    day = stamp["day"] + (stamp["year"] or "")
    return any(parse_day(day, order) for order in ORDERS)


def parse_clock(text: str) -> float | None:
    """Return the seconds since midnight, or None if the text is no time of day. No text means midnight."""
    if not text:
        return 0.0
    clock = CLOCK.fullmatch(text)
    if clock is None:
        return None
    hour = int(clock["hour"])
    minute = int(clock["minute"])
    second = float(clock["second"].replace(",", ".")) if clock["second"] else 0.0
    if hour > 24 or minute > 59 or second >= 61:
        return None
    if clock["half"]:
        hour %= 12
    if clock["half"] in ("p", "P"):
        hour += 12
    return 3600 * hour + 60 * minute + second


def parse_offset(zone: str) -> float:
    """Return the seconds by which a zone is ahead of UTC, or zero unless it gives them in figures."""
    offset = _OFFSET.search(zone)
    if offset is None:
        return 0.0
    seconds = 3600 * int(offset["hours"]) + 60 * int(offset["minutes"] or 0)
    return seconds if offset["sign"] == "+" else -seconds


def _from_named_month(numbers: list[str], month: int, order: str) -> date | None:
    if len(numbers) == 1:
        return _make_date(numbers[0], month, 1)
    if len(numbers) > 2:
        return None
    first, second = numbers
    is_year_first = len(first) == 4 or (len(second) != 4 and order == "ymd")
    if is_year_first:
        return _make_date(first, month, int(second))
    return _make_date(second, month, int(first))


def _from_numbers(numbers: list[str], order: str) -> date | None:
    match numbers:
        case [digits] if len(digits) == 8:
            return _from_eight_digits(digits, order)
        case [year, month] if len(year) == 4 and len(month) <= 2:
            return _make_date(year, int(month), 1)
        case [month, year] if len(year) == 4 and len(month) <= 2:
            return _make_date(year, int(month), 1)
        case [year, month, day] if len(year) == 4 or (order == "ymd" and len(day) <= 2):
            return _make_date(year, int(month), int(day))
        case [day, month, year] if order == "dmy":
            return _make_date(year, int(month), int(day))
        case [month, day, year] if order == "mdy":
            return _make_date(year, int(month), int(day))
    return None


def _from_eight_digits(digits: str, order: str) -> date | None:
    """Read the digits as YYYYMMDD if that is a date before 2100, or else with the year last."""
    if digits < "2100":
        year_first = _make_date(digits[:4], int(digits[4:6]), int(digits[6:]))
        if year_first is not None:
            return year_first
    return _from_numbers([digits[:2], digits[2:4], digits[4:]], order)


def _make_date(year: str, month: int, day: int) -> date | None:
    """Return the date, or None if there is no such day. The year may have two digits."""
    try:
        if len(year) == 2:
            return _in_latest_past_century(int(year), month, day)
        if EARLIEST_YEAR <= int(year) <= LATEST_YEAR:
            return date(int(year), month, day)
    except (ValueError, OverflowError):
        return None
    return None


def _in_latest_past_century(short_year: int, month: int, day: int) -> date:
    this_century = date(2000 + short_year, month, day)
    # History lies in the past, though a quarter may be labelled by an end that is still to come.
    if this_century <= date.today() + _FURTHEST_AHEAD:
        return this_century
    return this_century.replace(year=1900 + short_year)


@cache
def _calendar_words() -> dict[str, int]:
    """Map the names of months to their numbers, and of weekdays to zero. Earlier languages win."""
    from babel import Locale

    weekdays = dict.fromkeys(("tues", "thur", "thurs"), _WEEKDAY)
    months = {"sept": 9, "mrz": 3}
    for language in reversed(LANGUAGES):
        locale = Locale(language)
        for context in ("format", "stand-alone"):
            for width in ("abbreviated", "wide"):
                for name in locale.days[context][width].values():
                    for word in plain(name).split():
                        weekdays[word] = _WEEKDAY
                for month, name in locale.months[context][width].items():
                    months[plain(name)] = month
    return weekdays | months
