"""Reading one date or one time of day, however it is spelt."""

import re
from datetime import date, timedelta
from functools import cache

from regimecast.data.parsing.names import plain

ORDERS = ("dmy", "mdy", "ymd")
EARLIEST_YEAR, LATEST_YEAR = 1600, 9999
UNIX_ORDINAL = date(1970, 1, 1).toordinal()
LANGUAGES = ("en", "de", "fr", "es", "pt", "it", "nl", "pl", "sv", "da", "nb", "fi", "cs", "tr", "ru", "id")
FILLERS = {"st", "nd", "rd", "th", "er", "of", "de", "at", "m", "年", "月", "日", "년", "월", "일", "г"}  # noqa: RUF001
# Both patterns are also run by Arrow, so they keep to the syntax that RE2 knows.
STAMP = (
    r"^(?P<day>.*?)(?:(?:^|[T\s,_]+)(?P<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[AaPp]\.?[Mm]\.?)?)"
    r"(?P<zone>\s*(?:[A-Z]{1,5})?\s?(?:[+-]\d\d?(?::?\d\d)?)?)(?:\s\(.*\)|\s[A-Z]\w+/\w+)?(?P<year>\s\d{4})?)?$"
)
COMPACT_STAMP = r"^((?:19|20)\d\d[01]\d[0-3]\d)[T\s_]?([0-2]\d)([0-5]\d)([0-5]\d)?$"
CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE)


def parse_day(text: str, order: str) -> date | None:
    """The day that `text` names. `order` settles only what the text itself leaves open."""
    if len(text) > 48:
        return None
    if quarter := re.fullmatch(r"(\d{4})\W?Q([1-4])|Q([1-4])\W?(\d{4})", text, re.IGNORECASE):
        return _day(quarter[1] or quarter[4], 3 * int(quarter[2] or quarter[3]) - 2, 1)
    if re.fullmatch(r"\d{4}\.1", text):
        text += "0"  # October, after a spreadsheet took 1871.10 for a number
    tokens = re.findall(r"[0-9]+|[^0-9 ]+", plain(text))
    numbers = [token for token in tokens if token.isascii() and token.isdigit()]
    words = [token for token in tokens if token not in numbers and token not in FILLERS]
    if not 1 <= len(numbers) <= 3 or len(words) > 3:
        return None
    meanings = [_calendar_words().get(word) for word in words]
    if None in meanings:
        return None
    if months := [month for month in meanings if month]:
        return _named_month(numbers, months[-1], order)  # the last, since Spanish "mar" is also Tuesday
    return _all_numbers(numbers, order)


def lacks_day_or_year(text: str) -> bool:
    """True for "Jan 17", which is either January 2017 or the 17th of January."""
    return bool(re.fullmatch(r"[^\W\d]+\W*\d\d?|\d\d?\W*[^\W\d]+\.?", text))


def looks_like_date(text: str) -> bool:
    stamp = re.match(STAMP, re.sub(COMPACT_STAMP, r"\1", text)) if len(text) < 80 else None
    return bool(stamp and any(parse_day(stamp["day"] + (stamp["year"] or ""), order) for order in ORDERS))


def parse_clock(text: str) -> float | None:
    """Seconds since midnight."""
    if not (clock := CLOCK.fullmatch(text)):
        return None if text else 0.0
    hour, minute, second = int(clock[1]), int(clock[2]), float((clock[3] or "0").replace(",", "."))
    if hour > 24 or minute > 59 or second >= 61:
        return None
    if clock[4]:
        hour = hour % 12 + (12 if clock[4] in "pP" else 0)
    return 3600 * hour + 60 * minute + second


def parse_offset(zone: str) -> float:
    """Seconds ahead of UTC, where the zone gives them in figures."""
    if not (offset := re.search(r"([+-])(\d\d?):?(\d\d)?$", zone)):
        return 0.0
    return (1 if offset[1] == "+" else -1) * (3600 * int(offset[2]) + 60 * int(offset[3] or 0))


def _named_month(numbers: list[str], month: int, order: str) -> date | None:
    if len(numbers) == 1:
        return _day(numbers[0], month, 1)
    if len(numbers) > 2:
        return None
    first, second = numbers
    is_year_first = len(first) == 4 or (len(second) != 4 and order == "ymd")
    return _day(first, month, int(second)) if is_year_first else _day(second, month, int(first))


def _all_numbers(numbers: list[str], order: str) -> date | None:
    match numbers:
        case [digits] if len(digits) == 8:
            as_iso = _day(digits[:4], int(digits[4:6]), int(digits[6:])) if digits < "2100" else None
            return as_iso or _all_numbers([digits[:2], digits[2:4], digits[4:]], order)
        case [first, second] if sorted((len(first), len(second))) in ([1, 4], [2, 4]):
            return _day(first, int(second), 1) if len(first) == 4 else _day(second, int(first), 1)
        case [year, month, day] if len(year) == 4 or (order == "ymd" and len(day) <= 2):
            return _day(year, int(month), int(day))
        case [day, month, year] if order == "dmy":
            return _day(year, int(month), int(day))
        case [month, day, year] if order == "mdy":
            return _day(year, int(month), int(day))
    return None


def _day(year: str, month: int, day: int) -> date | None:
    try:
        if len(year) == 2:
            # History lies in the past, give or take a period labelled by its end.
            recent = date(2000 + int(year), month, day)
            return recent if recent <= date.today() + timedelta(92) else recent.replace(recent.year - 100)
        return date(int(year), month, day) if EARLIEST_YEAR <= int(year) <= LATEST_YEAR else None
    except (ValueError, OverflowError):
        return None


@cache
def _calendar_words() -> dict[str, int]:
    """Month names and their abbreviations give the month; weekdays give 0. Earlier languages win."""
    from babel import Locale

    words = {"tues": 0, "thur": 0, "thurs": 0}
    months = {"sept": 9, "mrz": 3}
    for locale in map(Locale, reversed(LANGUAGES)):
        for context in ("format", "stand-alone"):
            for width in ("abbreviated", "wide"):
                for name in locale.days[context][width].values():
                    words |= dict.fromkeys(plain(name).split(), 0)
                months |= {plain(name): month for month, name in locale.months[context][width].items()}
    return words | months
