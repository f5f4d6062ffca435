"""Rows that are dated by intervals, as in the exports of power markets."""

import numpy as np
import pandas as pd
import pytest

from regimecast.data import ReadOptions, load
from regimecast.errors import InputError

HEADER = '"MTU (CET/CEST)","Day-ahead Price [EUR/MWh]","Currency","BZN|XX"\n'
DOTTED = '"{start:%d.%m.%Y %R} - {end:%d.%m.%Y %R}","{price}","EUR"\n'


def local_starts(first, last, step="1h"):
    return pd.date_range(first, last, freq=step, tz="Europe/Berlin", inclusive="left").tz_localize(None)


def prices_for(starts):
    return (np.arange(len(starts)) - 10.25).tolist()


def rows_for(starts, template=DOTTED, step="1h"):
    return [
        template.format(start=start, end=start + pd.Timedelta(step), price=price)
        for start, price in zip(starts, prices_for(starts), strict=True)
    ]


@pytest.fixture
def parse(tmp_path):
    def parse(rows, header=HEADER, **options):
        (tmp_path / "x.csv").write_text(header + "".join(rows), encoding="utf-8")
        return load(tmp_path / "x.csv", ReadOptions(**options))

    return parse


@pytest.mark.parametrize(
    ("header", "template"),
    [
        (HEADER, DOTTED),
        ("MTU,Price\n", "{start:%d/%m/%Y %T} (CET) - {end:%d/%m/%Y %T} (CET),{price}\n"),
        ("MTU,Price\n", "{start:%m/%d/%Y %R} \u2013 {end:%m/%d/%Y %R},{price}\n"),
        ("MTU,Price\n", "{start:%FT%R}+01:00/{end:%FT%R}+01:00,{price}\n"),
        ("MTU,Price\n", "{start:%F %R} - {end:%R},{price}\n"),
        ("Date,Hours,Price\n", "{start:%F},{start:%R}-{end:%R},{price}\n"),
    ],
)
def test_an_interval_is_dated_by_its_start(parse, header, template):
    starts = local_starts("2024-02-01", "2024-02-03")
    series = parse(rows_for(starts, template), header).series
    assert series.index.equals(starts)
    assert series.tolist() == prices_for(starts)


def test_intervals_within_one_day_leave_the_date_order_open(parse):
    with pytest.raises(InputError) as error:
        parse(rows_for(local_starts("2024-02-01", "2024-02-01 12:00")))
    assert error.value.option == "date_order"


def test_the_empty_row_of_the_hour_that_spring_skips_is_counted(parse):
    starts = local_starts("2024-03-30", "2024-04-01")
    rows = rows_for(starts)
    rows.insert(26, '"31.03.2024 02:00 - 31.03.2024 03:00","",""\n')
    reading = parse(rows)
    assert reading.series.index.equals(starts)
    assert reading.skipped == {"no value": 1}


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("step", "times"),
    [
        ("1h", ["02:00", "02:30"]),
        ("15min", ["02:00", "02:15", "02:30", "02:45", "02:48", "02:51", "02:54", "02:57"]),
    ],
)
def test_both_passes_through_the_autumn_hour_are_kept_in_order(parse, step, times, direction):
    starts = local_starts("2024-10-26", "2024-10-29", step)
    reading = parse(rows_for(starts, step=step)[::direction])
    assert reading.series.tolist() == prices_for(starts)
    assert reading.series.loc["2024-10-27 02"].index.strftime("%R").tolist() == times
    assert starts.isin(reading.series.index).all()
    assert "The clocks went back on 2024-10-27" in reading.notes[-1]


def test_an_hour_that_is_repeated_on_another_day_is_a_duplicate(parse):
    starts = local_starts("2024-10-19", "2024-10-22")
    with pytest.raises(InputError, match="2024-10-20T02:00:00") as error:
        parse(rows_for(starts.insert(26, starts[26])))
    assert error.value.option == "duplicates"


def test_a_table_that_repeats_every_hour_is_not_taken_for_a_clock_change(parse):
    starts = pd.date_range("2024-10-26", periods=72, freq="h")
    assert parse(rows_for(starts.repeat(2)), duplicates="first").series.index.equals(starts)


def test_an_offset_from_utc_is_not_the_end_of_an_interval(parse):
    reading = parse(["2020-11-01 01:00-04:00,1.5\n", "2020-11-01 01:00-05:00,2.5\n"], "Time,Close\n")
    assert reading.series.index.hour.tolist() == [5, 6]
