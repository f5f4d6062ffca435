"""Reading a column of dates. What one cell leaves open is decided from all of them."""

from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from regimecast.data.parsing.dates import days, intervals
from regimecast.data.parsing.dates.midnights import are_month_starts_further_east, with_local_dates
from regimecast.data.parsing.dates.order import parse_distinct, read_days
from regimecast.data.series.cadences import DAY

ISO = r"[12]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?"
ISO_WITH_OFFSET = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:Z|[+-]\d\d:\d\d)"
NUMERAL = r"-?\d+(?:\.\d+)?(?:[eE]\+?\d+)?"
UTC_ZONE = r"\s*(?:Z|UTC|GMT|(?:UTC|GMT)?\s?[+-]00?(?::?00)?)"
FINAL_ZONE = r":\d\d(?:\.\d+)?\s*(Z|UTC|GMT|[+-]\d\d:?\d\d)$"
FIRST_SERIAL = 10_000  # a spreadsheet's number for a day in 1927
LAST_SERIAL = 80_000  # and for one in 2119
SPREADSHEET_EPOCHS = {1900: -25_569 * DAY, 1904: -24_107 * DAY}  # in Unix seconds
EARLIEST_MICROSECOND = -1.2e16  # about the year 1600
LATEST_MICROSECOND = 2.5e17  # about the year 9999
PROBED_ROWS = 1000

type NumericDateForm = Literal["year", "year.month", "serial", "yyyymm", "six digits", "digits", "unix"]


def read_dates(cells: pd.Series, order: str | None, notes: list[str], epoch: int = 1900) -> pd.Series:
    """Return each cell's time without a zone, or NaT where it holds none.

    The index of `cells` numbers the rows. Anything that had to be assumed is added to `notes`.
    """
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        times = _from_zoned_times(cells, notes)
    elif cells.dtype.kind == "M":
        times = cells
    elif cells.dtype.kind in "iuf" and numeric_date_form(cells.iloc[:PROBED_ROWS]) == "unix":
        times = _from_unix_times(cells, notes)
    else:
        times = _from_text(cells.astype("str").fillna(""), order, notes, epoch)
    return _drop_needless_times_of_day(times.dt.as_unit("us"), notes)


def utc_offsets(cells: pd.Series) -> tuple[float, ...]:
    """Return the offsets from UTC, in seconds, that a sample of the cells state."""
    stride = 1 + len(cells) // 200
    sample = cells.dropna().iloc[::stride]
    if sample.dtype.kind in "iuf":
        return (0.0,) if numeric_date_form(sample) == "unix" else ()
    zones = sample.astype("str").str.extract(FINAL_ZONE)[0].dropna()
    offsets = {float(days.parse_offset(zone)) for zone in zones.unique()}
    return tuple(sorted(offsets))


def numeric_date_form(numbers: pd.Series) -> NumericDateForm | None:
    """Tell in which way these numbers could be dates, if in any."""
    typical = abs(float(numbers.median()))
    fractions = numbers.dropna() % 1
    are_whole = bool((fractions == 0).all())
    if 1700 <= typical < 2200:
        if are_whole:
            return "year"
        months = (fractions * 100).round(6)
        return "year.month" if months.isin(range(1, 13)).all() else None
    if FIRST_SERIAL <= typical < LAST_SERIAL:
        return "serial"
    if are_whole and 1e5 <= typical < 1e6:
        months = numbers[numbers >= 1e5] % 100
        is_monthly = months.between(1, 12).all() and 1700_00 < typical < 2200_00
        return "yyyymm" if is_monthly else "six digits"
    is_day = 1e6 <= typical < 3.2e7  # such as 20200131 or 31012020
    is_day_and_minute = 1.9e11 <= typical < 2.1e11
    is_day_and_second = 1.9e13 <= typical < 2.1e13
    if are_whole and (is_day or is_day_and_minute or is_day_and_second):
        return "digits"
    if 1e8 <= typical < 4e18:
        return "unix"
    return None


def _from_zoned_times(cells: pd.Series, notes: list[str]) -> pd.Series:
    local = cells.dt.tz_localize(None)
    utc = cells.dt.tz_convert(None)
    if local.equals(utc):
        return _as_trading_days(utc, notes)
    return _choose_clock(local, utc, notes)


def _from_text(text: pd.Series, order: str | None, notes: list[str], epoch: int) -> pd.Series:
    if text.str.fullmatch(ISO).all():
        return pd.to_datetime(text, format="ISO8601", errors="coerce", cache=False)
    if intervals.are_intervals(text):
        notes.append("The rows are intervals, and each is dated by its start.")
        order = order or intervals.implied_order(text)
        starts = _from_stamps(intervals.starts(text), order, notes)
        return intervals.with_repeated_hours_apart(starts, notes)

    is_numeral = text.str.fullmatch(NUMERAL)
    filled_count = (text != "").sum()
    if is_numeral.sum() <= filled_count / 2:
        return _from_stamps(text, order, notes)

    numbers = text.where(is_numeral).astype("float64[pyarrow]").astype("float64")
    form = numeric_date_form(numbers)
    if form == "serial":
        notes.append(f"The dates are spreadsheet serial numbers, counted from {epoch}.")
        seconds = (numbers * DAY).round() + SPREADSHEET_EPOCHS[epoch]
        return _from_seconds(seconds)
    if form == "unix":
        return _from_unix_times(numbers, notes)
    return _from_stamps(_numerals_as_dates(text, form), order, notes)


def _numerals_as_dates(text: pd.Series, form: NumericDateForm | None) -> pd.Series:
    """Restore the separators and leading zeros that dates lose when they are written as numbers."""
    digits = text.str.removesuffix(".0")
    match form:
        case "year":
            return digits + "-01"
        case "yyyymm":
            return digits.str.replace(r"^(\d{4})(\d\d)$", r"\1-\2", regex=True)
        case "six digits":
            return digits.str.zfill(6).str.replace(r"^(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", regex=True)
        case "digits":
            return digits.str.zfill(8)
    return text


def _from_unix_times(numbers: pd.Series, notes: list[str]) -> pd.Series:
    notes.append("The dates are Unix times, shown in UTC.")
    stride = 1 + len(numbers) // PROBED_ROWS
    typical = numbers.iloc[::stride].abs().median()
    # Their size tells seconds from milliseconds, microseconds and nanoseconds.
    power_of_thousand = max(0, np.log10(typical / 1e8) // 3)
    seconds = numbers / 1000.0**power_of_thousand
    return _as_trading_days(_from_seconds(seconds), notes)


def _from_stamps(text: pd.Series, order: str | None, notes: list[str]) -> pd.Series:
    parts = _split_stamps(text)
    midnights = read_days(parts["day"], order, notes)
    local_seconds = midnights + parse_distinct(parts["clock"], days.parse_clock)
    is_in_utc = parts["zone"].str.fullmatch(UTC_ZONE).mean() > 0.9
    if is_in_utc:
        return _as_trading_days(_from_seconds(local_seconds), notes)
    utc_seconds = local_seconds - parse_distinct(parts["zone"], days.parse_offset)
    return _choose_clock(_from_seconds(local_seconds), _from_seconds(utc_seconds), notes)


def _split_stamps(text: pd.Series) -> pd.DataFrame:
    """Split each cell into its day, clock and zone. These repeat, so parsing them apart is far quicker."""
    # This is how yfinance writes them, and slicing is quicker than a regular expression.
    if text.str.fullmatch(ISO_WITH_OFFSET).all():
        return pd.DataFrame({"day": text.str[:10], "clock": text.str[11:19], "zone": text.str[19:]})
    if text.str.fullmatch(days.COMPACT_STAMP).any():
        text = text.str.replace(days.COMPACT_STAMP, r"\1 \2:\3:\4", regex=True).str.removesuffix(":")
    matches = pc.extract_regex(pa.array(text), days.STAMP)
    parts = pa.Table.from_struct_array(matches).to_pandas()
    parts = parts.fillna("").set_axis(text.index)
    # The year may follow the clock, as in "Mon Jan 06 16:00:00 2020".
    return parts.assign(day=parts["day"] + parts["year"])


def _from_seconds(seconds: pd.Series) -> pd.Series:
    microseconds = np.rint(seconds.to_numpy() * 1e6)
    is_out_of_range = (microseconds < EARLIEST_MICROSECOND) | (microseconds > LATEST_MICROSECOND)
    microseconds[is_out_of_range] = np.nan
    return pd.Series(microseconds.astype("datetime64[us]"), index=seconds.index)


def _choose_clock(local: pd.Series, utc: pd.Series, notes: list[str]) -> pd.Series:
    """Choose local time, since UTC would move European and Asian dates, unless that disorders the rows."""
    has_zone = not local.equals(utc)
    if has_zone and _is_daily_or_slower(utc) and are_month_starts_further_east(local, utc):
        notes.append("The bars are stamped when a month begins further east, and were dated to that day.")
        return local.dt.normalize() + pd.Timedelta(days=1)
    has_one_offset = (local - utc).nunique() <= 1
    if has_one_offset:
        return local
    rows_in_true_order = utc.dropna().drop_duplicates().sort_values().index
    local_in_true_order = local[rows_in_true_order]
    if local_in_true_order.is_monotonic_increasing and local_in_true_order.is_unique:
        return local
    known = local.dropna()
    are_midnights = (known == known.dt.normalize()).all()
    if are_midnights:
        return local
    notes.append("The times are shown in UTC, because the local clock goes back between rows.")
    return utc


def _as_trading_days(utc: pd.Series, notes: list[str]) -> pd.Series:
    if _is_daily_or_slower(utc):
        return with_local_dates(utc, notes)
    return utc


def _is_daily_or_slower(times: pd.Series) -> bool:
    # The top rows usually rule it out, which spares sorting a million bars.
    if len(times) > PROBED_ROWS:
        top = times.iloc[:PROBED_ROWS]
        if top.nunique() > 1 and not _is_daily_or_slower(top):
            return False
    steps = np.diff(np.sort(times.dropna().to_numpy()))
    steps = steps[steps > np.timedelta64(0, "s")]
    if not steps.size:
        return False
    return bool(steps.min() >= np.timedelta64(12, "h") and np.median(steps) > np.timedelta64(20, "h"))


def _drop_needless_times_of_day(times: pd.Series, notes: list[str]) -> pd.Series:
    if not _is_daily_or_slower(times):
        return times
    midnights = times.dt.normalize()
    if midnights.equals(times):
        return times
    would_merge_rows = midnights.nunique() < times.nunique()
    if would_merge_rows:
        return times
    notes.append("Times of day were dropped, as there is one row a day at most.")
    return midnights
