"""Years, months and days in columns of their own, under any names or none."""

import numpy as np
import pandas as pd
import pytest

from regimecast.data import ReadOptions, load
from regimecast.errors import InputError

DAYS = pd.bdate_range("2019-12-02", periods=50)
MONTHS = pd.date_range("2018-03-01", periods=30, freq="MS")


@pytest.fixture
def parse(tmp_path):
    def parse(header, template, dates, **options):
        rows = (template.format(d=date, v=n + 0.5, count=n * 7 % 20 + 1) for n, date in enumerate(dates))
        (tmp_path / "x.csv").write_text("\n".join([header, *rows]).strip() + "\n")
        return load(tmp_path / "x.csv", ReadOptions(**options))

    return parse


@pytest.mark.parametrize(
    ("header", "template", "dates"),
    [
        ("", "{d.year},{d.month},{d.day},{v}", DAYS),
        ("", "{d.year};{d:%m};{d:%d};{v}", DAYS[::-1]),
        ("", "{d.year}  {d.month:2}  {d.day:2}   {v}", DAYS),
        ("", "{d.day},{d.month},{d.year},{v}", DAYS),
        ("", "{d.month},{d.day},{d.year},{v}", DAYS),
        ("", "{v},{d.year}.0,{d.month}.0,{d.day}.0", DAYS),
        (",,,Close", "{d.year},{d.month},{d.day},{v}", DAYS),
        ("Jahr,Monat,Tag,Index", "{d.year},{d.month},{d.day},{v}", DAYS),
        ("yr,mo,dy,x", "{d.year},{d.month},{d.day},{v}", MONTHS),
        ("", "{d.year},{d.month},{d.day},{v}", MONTHS + pd.offsets.BMonthEnd()),
        ("", "{d.year},{d.month},{v}", MONTHS),
        ("", "{d.year},{d.quarter},{v}", pd.date_range("2010-04-01", periods=30, freq="QS")),
        ("Y,M,D,Hour,Load", "{d:%Y,%m,%d,%H},{v}", pd.date_range("2020-01-30", periods=99, freq="h")),
        ("Year,Month,Day,Time,x", "{d:%Y,%m,%d,%R},{v}", pd.date_range("2020-01-30", periods=99, freq="h")),
    ],
)
def test_parts_are_joined(parse, header, template, dates):
    expected = pd.Series(np.arange(len(dates)) + 0.5, dates)
    assert parse(header, template, dates).series.to_dict() == expected.to_dict()


def test_parts_that_were_told_by_their_shape_are_noted(parse):
    notes = parse("", "{d.year},{d.month},{d.day},{v}", DAYS).notes
    assert notes == ["Columns '1', '2', '3' were taken for the parts of a date, by their shape."]


def test_small_counts_beside_year_and_month_are_no_days(parse):
    series = parse("", "{d.year},{d.month},{count}", MONTHS).series
    assert series.index.equals(MONTHS)
    assert series.tolist()[:4] == [1, 8, 15, 2]


def test_small_counts_beside_years_are_no_months(parse):
    years = pd.date_range("1990", periods=30, freq="YS")
    assert parse("Year,Storms,Cost", "{d.year},3,{v}", years, column="Cost").series.index.equals(years)


def test_yearly_counts_are_not_taken_for_a_month_and_a_day(parse):
    years = pd.date_range("1990", periods=30, freq="YS")
    reading = parse("Year,Storms,Floods,Cost", "{d.year},{d:%u},2,{v}", years, column="Cost")
    assert reading.series.index.equals(years)


def test_a_day_and_a_month_that_could_be_swapped_are_asked_about(parse):
    with pytest.raises(InputError) as error:
        parse("", "{d.day},{d.month},{d.year},{v}", DAYS[:5])
    assert (error.value.option, error.value.choices) == ("date_order", ("dmy", "mdy"))
    assert parse("", "{d.day},{d.month},{d.year},{v}", DAYS[:5], date_order="dmy").series.index.equals(
        DAYS[:5]
    )


def test_written_dates_come_before_parts(parse):
    series = parse("Y,M,Date,Close", "{d.year},{d.month},{d:%Y-%m}-15,{v}", MONTHS).series
    assert set(series.index.day) == {15}


def test_coded_dates_come_before_parts(parse):
    series = parse("Y,M,Date,Close", "{d.year},{d.month},{d:%Y%m}15,{v}", MONTHS).series
    assert set(series.index.day) == {15}
