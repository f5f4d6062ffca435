"""Reading a column of dates. What one cell leaves open is decided from all of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from regimecast.data.parsing import days, intervals
from regimecast.data.parsing.midnights import are_month_starts_further_east, with_local_dates
from regimecast.data.parsing.names import quoted
from regimecast.data.series.cadences import DAY
from regimecast.data.series.reading import Ambiguous
from regimecast.errors import InputError

ISO = r"[12]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?"
ISO_WITH_OFFSET = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:Z|[+-]\d\d:\d\d)"
NUMERAL = r"-?\d+(?:\.\d+)?(?:[eE]\+?\d+)?"
UTC_ZONE = r"\s*(?:Z|UTC|GMT|(?:UTC|GMT)?\s?[+-]00?(?::?00)?)"
SPREADSHEET_SERIALS = (10_000, 80_000)  # 1927 to 2119
SPREADSHEET_EPOCHS = {1900: -25_569 * DAY, 1904: -24_107 * DAY}


def read_dates(cells: pd.Series, order: str | None, notes: list[str], epoch: int = 1900) -> pd.Series:
    """Moments without a time zone; NaT where a cell holds none. The index of `cells` numbers the rows."""
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        local, utc = cells.dt.tz_localize(None), cells.dt.tz_convert(None)
        moments = _as_trading_days(utc, notes) if local.equals(utc) else _wall_clock(local, utc, notes)
    elif cells.dtype.kind == "M":
        moments = cells
    elif cells.dtype.kind in "iuf" and numeral_form(cells.iloc[:1000]) == "epoch":
        moments = _from_epochs(cells, notes)
    else:
        moments = _from_text(cells.astype("str").fillna(""), order, notes, epoch)
    return _without_idle_times(moments.dt.as_unit("us"), notes)


def offsets_of(cells: pd.Series) -> tuple[float, ...]:
    some = cells.dropna().iloc[:: 1 + len(cells) // 200]
    if some.dtype.kind in "iuf":
        return (0.0,) * (numeral_form(some) == "epoch")
    zones = some.astype("str").str.extract(r":\d\d(?:\.\d+)?\s*(Z|UTC|GMT|[+-]\d\d:?\d\d)$")[0].dropna()
    return tuple(sorted({float(days.parse_offset(zone)) for zone in zones.unique()}))


def numeral_form(numbers: pd.Series) -> str | None:
    """The way in which these numbers could be dates, if any."""
    typical = abs(float(numbers.median()))
    is_whole = bool((numbers.dropna() % 1 == 0).all())
    if 1700 <= typical < 2200:
        months = (numbers.dropna() % 1 * 100).round(6)
        return "year" if is_whole else "year.month" if months.isin(range(1, 13)).all() else None
    if SPREADSHEET_SERIALS[0] <= typical < SPREADSHEET_SERIALS[1]:
        return "serial"
    if is_whole and 1e5 <= typical < 1e6:
        is_monthly = (numbers[numbers >= 1e5] % 100).between(1, 12).all() and 1700_00 < typical < 2200_00
        return "yyyymm" if is_monthly else "six digits"
    if is_whole and (1e6 <= typical < 3.2e7 or 1.9e11 <= typical < 2.1e11 or 1.9e13 <= typical < 2.1e13):
        return "digits"
    return "epoch" if 1e8 <= typical < 4e18 else None


def _from_text(text: pd.Series, order: str | None, notes: list[str], epoch: int) -> pd.Series:
    if text.str.fullmatch(ISO).all():
        return pd.to_datetime(text, format="ISO8601", errors="coerce", cache=False)
    if intervals.are_intervals(text):
        notes.append("The rows are intervals, and each is dated by its start.")
        starts = _from_stamps(intervals.starts(text), order or intervals.implied_order(text), notes)
        return intervals.with_repeated_hours_apart(starts, notes)
    is_numeral = text.str.fullmatch(NUMERAL)
    if is_numeral.sum() > (text != "").sum() / 2:
        numbers = text.where(is_numeral).astype("float64[pyarrow]").astype("float64")
        whole = text.str.removesuffix(".0")
        match numeral_form(numbers):
            case "serial":
                notes.append(f"The dates are spreadsheet serial numbers, counted from {epoch}.")
                return _from_seconds((numbers * DAY).round() + SPREADSHEET_EPOCHS[epoch])
            case "epoch":
                return _from_epochs(numbers, notes)
            case "year":
                text = whole + "-01"
            case "yyyymm":
                text = whole.str.replace(r"^(\d{4})(\d\d)$", r"\1-\2", regex=True)
            case "six digits":
                text = whole.str.zfill(6).str.replace(r"^(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", regex=True)
            case "digits":
                text = whole.str.zfill(8)
    return _from_stamps(text, order, notes)


def _from_epochs(numbers: pd.Series, notes: list[str]) -> pd.Series:
    notes.append("The dates are Unix times, shown in UTC.")
    typical = numbers.iloc[:: 1 + len(numbers) // 1000].abs().median()
    per_second = 1000.0 ** max(0, np.log10(typical / 1e8) // 3)
    return _as_trading_days(_from_seconds(numbers / per_second), notes)


def _from_stamps(text: pd.Series, order: str | None, notes: list[str]) -> pd.Series:
    parts = _split_stamps(text)
    local = _read_days(parts["day"], order, notes) + _each_distinct(parts["clock"], days.parse_clock)
    if parts["zone"].str.fullmatch(UTC_ZONE).mean() > 0.9:
        return _as_trading_days(_from_seconds(local), notes)
    utc = local - _each_distinct(parts["zone"], days.parse_offset)
    return _wall_clock(_from_seconds(local), _from_seconds(utc), notes)


def _split_stamps(text: pd.Series) -> pd.DataFrame:
    """Each cell's day, clock and zone. Days and clocks repeat, so parsing them apart is far quicker."""
    if text.str.fullmatch(ISO_WITH_OFFSET).all():  # as yfinance writes them; slicing beats a regex
        return pd.DataFrame({"day": text.str[:10], "clock": text.str[11:19], "zone": text.str[19:]})
    if text.str.fullmatch(days.COMPACT_STAMP).any():
        text = text.str.replace(days.COMPACT_STAMP, r"\1 \2:\3:\4", regex=True).str.removesuffix(":")
    parts = pa.Table.from_struct_array(pc.extract_regex(pa.array(text), days.STAMP)).to_pandas()
    parts = parts.fillna("").set_axis(text.index)
    return parts.assign(day=parts["day"] + parts["year"])


def _each_distinct(text: pd.Series, parse: Callable[[str], Any]) -> pd.Series:
    codes, distinct = text.factorize()
    parsed = np.array([parse(str(cell)) for cell in distinct.tolist()], dtype=np.float64)
    return pd.Series(parsed[codes], text.index)


def _from_seconds(seconds: pd.Series) -> pd.Series:
    microseconds = np.rint(seconds.to_numpy() * 1e6)
    microseconds[(microseconds < -1.2e16) | (microseconds > 2.5e17)] = np.nan  # before 1600, or after 9999
    return pd.Series(microseconds.astype("datetime64[us]"), index=seconds.index)


def _read_days(text: pd.Series, order: str | None, notes: list[str]) -> pd.Series:
    """Seconds from 1970 to each day's midnight, under the one order of day, month and year that fits."""
    readings = {each: _seconds_under(each, text) for each in days.ORDERS}
    chosen = order or _only_order(text, readings, notes)
    unread = readings[chosen].isna()
    rival = {"dmy": "mdy", "mdy": "dmy"}.get(chosen)
    if rival and (against := text[unread & readings[rival].notna()]).size:
        where = f"row {against.index[0]} has {quoted(against.iloc[0])}"
        if order:
            raise InputError(f"{where}, which --date-order {order} does not fit")
        raise InputError(f"the dates mix day-first and month-first: most are {chosen}, but {where}")
    read = text[~unread]
    if read.size and days.lacks_day_or_year(read.iloc[0]):
        if not _is_orderly(readings[chosen]) or readings[chosen].diff().abs().median() > 100 * DAY:
            raise InputError(f"dates such as {quoted(read.iloc[0])} have no year: save them with one")
        notes.append(f"Dates such as {quoted(read.iloc[0])} were read as a month and a year.")
    return readings[chosen]


def _seconds_under(order: str, text: pd.Series) -> pd.Series:
    def seconds(cell: str) -> float | None:
        day = days.parse_day(cell, order)
        return (day.toordinal() - days.UNIX_ORDINAL) * DAY if day else None

    return _each_distinct(text, seconds)


def _only_order(text: pd.Series, readings: dict[str, pd.Series], notes: list[str]) -> str:
    most = max(reading.count() for reading in readings.values())
    rivals: list[str] = []
    for order, reading in readings.items():
        if reading.count() == most and not any(reading.equals(readings[other]) for other in rivals):
            rivals.append(order)
    if len(rivals) == 1:
        return rivals[0]
    orderly = [order for order in rivals if _is_orderly(readings[order])]
    if len(orderly) == 1:
        notes.append(f"The dates were read as {orderly[0]}, the only order in which they run evenly.")
        return orderly[0]
    rivals = orderly or rivals
    open_cells = text[readings[rivals[0]].fillna(0) != readings[rivals[1]].fillna(0)]
    raise Ambiguous(
        f"the dates read more than one way, such as {quoted(open_cells.iloc[0])} in row "
        f"{open_cells.index[0]}: use --date-order {' or '.join(rivals)}",
        "date_order",
    )


def _is_orderly(seconds: pd.Series) -> bool:
    """True if the days run one way, with no leap far longer than their usual step."""
    steps = np.diff(seconds.dropna().unique())
    if not steps.size:
        return True
    return bool(((steps > 0).all() or (steps < 0).all()) and abs(steps).max() <= 20 * np.median(abs(steps)))


def _wall_clock(local: pd.Series, utc: pd.Series, notes: list[str]) -> pd.Series:
    """Local time, since UTC would move European and Asian dates; unless it scrambles the rows."""
    has_zone = not local.equals(utc)
    if has_zone and _is_one_a_day(utc) and are_month_starts_further_east(local, utc):
        notes.append("The bars are stamped when a month begins further east, and were dated to that day.")
        return local.dt.normalize() + pd.Timedelta(days=1)
    if (local - utc).nunique() <= 1:
        return local
    in_true_order = local[utc.dropna().drop_duplicates().sort_values().index]
    if in_true_order.is_monotonic_increasing and in_true_order.is_unique:
        return local
    if (local.dropna() == local.dropna().dt.normalize()).all():
        return local
    notes.append("The times are shown in UTC, because the local clock goes back between rows.")
    return utc


def _as_trading_days(utc: pd.Series, notes: list[str]) -> pd.Series:
    return with_local_dates(utc, notes) if _is_one_a_day(utc) else utc


def _is_one_a_day(moments: pd.Series) -> bool:
    if len(moments) > 1000 and moments.iloc[:1000].nunique() > 1 and not _is_one_a_day(moments.iloc[:1000]):
        return False  # spares sorting a million bars
    steps = np.diff(np.sort(moments.dropna().to_numpy()))
    steps = steps[steps > np.timedelta64(0, "s")]
    return bool(
        steps.size and steps.min() >= np.timedelta64(12, "h") and np.median(steps) > np.timedelta64(20, "h")
    )


def _without_idle_times(moments: pd.Series, notes: list[str]) -> pd.Series:
    if not _is_one_a_day(moments):
        return moments
    midnights = moments.dt.normalize()
    if midnights.equals(moments) or midnights.nunique() < moments.nunique():
        return moments
    notes.append("Times of day were dropped, as there is one row a day at most.")
    return midnights
