import pandas as pd
import pytest

from regimecast.data import cadence


@pytest.mark.parametrize(
    ("frequency", "unit", "per_year"),
    [
        ("B", "trading day", 252),
        ("D", "day", 365),
        ("W-FRI", "week", 52),
        ("MS", "month", 12),
        ("ME", "month", 12),
        ("QE", "quarter", 4),
        ("YS", "year", 1),
        ("h", "hour", 8760),
        ("bh", "hour", 2016),
        ("5min", "5-minute bar", 105_120),
    ],
)
def test_regular_calendars_are_named_and_continued(frequency, unit, per_year):
    whole = pd.date_range("1800-01-01", periods=230, freq=frequency)
    if frequency == "5min":
        whole = pd.date_range("2020-01-01", periods=3000, freq=frequency)
    steps = cadence(whole[:-30])
    assert (steps.unit, steps.steps_per_year) == (unit, pytest.approx(per_year))
    assert steps.following(whole[:-30], 30).equals(whole[-30:])


def test_words_and_labels():
    days, hours = pd.bdate_range("2020-01-06", periods=9), pd.date_range("2020-01-06", periods=9, freq="h")
    assert [cadence(days).count(n) for n in (1, 2.54, 34.2)] == [
        "1 trading day",
        "2.5 trading days",
        "34 trading days",
    ]
    assert cadence(days).label(days[0]) == "2020-01-06"
    assert cadence(hours).labels(hours[:2]) == ["2020-01-06T00:00:00", "2020-01-06T01:00:00"]


def test_steps_without_dates():
    index = pd.RangeIndex(5, name="step")
    steps = cadence(index)
    assert (steps.unit, steps.steps_per_year, steps.label(3)) == ("step", None, "3")
    assert steps.following(index, 2).tolist() == [5, 6]
