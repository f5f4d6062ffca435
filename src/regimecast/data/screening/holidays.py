"""The days on which markets are commonly shut."""

import numpy as np
import pandas as pd
from numpy import ndarray

_THURSDAY = 3
_FRIDAY = 4

# These are the month and the day, written as one number.
_NEW_YEAR = 101
_INDEPENDENCE_DAY = 704
_CHRISTMAS = 1225
_EUROPEAN_HOLIDAYS = (_NEW_YEAR, 501, 1224, _CHRISTMAS, 1226, 1231)
_THANKSGIVING_WEEK = range(1122, 1129)

# These are days from Easter Sunday.
_GOOD_FRIDAY = -2
_EASTER_MONDAY = 1


def is_holiday(dates: pd.DatetimeIndex) -> ndarray:
    """Mark the federal holidays of the United States, and those that most of Europe shares."""
    from pandas.tseries.holiday import USFederalHolidayCalendar

    if dates.empty:
        return np.zeros(0, bool)
    is_federal = dates.isin(USFederalHolidayCalendar().holidays(dates.min(), dates.max()))
    is_european = np.isin(_month_and_day(dates), _EUROPEAN_HOLIDAYS)
    return is_federal | is_european | _is_by_easter(dates, _GOOD_FRIDAY, _EASTER_MONDAY)


def is_new_year(dates: pd.DatetimeIndex) -> ndarray:
    return _month_and_day(dates) == _NEW_YEAR


def is_main_holiday(dates: pd.DatetimeIndex) -> ndarray:
    """Mark New Year's Day, Good Friday and Christmas Day, which most western markets keep."""
    is_fixed = np.isin(_month_and_day(dates), (_NEW_YEAR, _CHRISTMAS))
    return is_fixed | _is_by_easter(dates, _GOOD_FRIDAY)


def is_only_american(dates: pd.DatetimeIndex) -> ndarray:
    """Mark Thanksgiving, and Independence Day where it falls on a weekday."""
    days = _month_and_day(dates)
    weekdays = dates.day_of_week
    is_thanksgiving = np.isin(days, _THANKSGIVING_WEEK) & (weekdays == _THURSDAY)
    is_independence_day = (days == _INDEPENDENCE_DAY) & (weekdays <= _FRIDAY)
    return is_thanksgiving | is_independence_day


def _month_and_day(dates: pd.DatetimeIndex) -> ndarray:
    return (100 * dates.month + dates.day).to_numpy()


def _is_by_easter(dates: pd.DatetimeIndex, *offsets: int) -> ndarray:
    """Mark the dates that lie any of these numbers of days from Easter Sunday."""
    years = dates.year.unique()
    sundays = pd.DatetimeIndex([pd.Timestamp(year, 1, 1) + pd.offsets.Easter() for year in years])
    found = np.zeros(len(dates), bool)
    for offset in offsets:
        found |= dates.isin(sundays + pd.Timedelta(days=offset))
    return found
