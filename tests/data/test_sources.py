"""Source names, data in memory, and date windows."""

import pickle
import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import pytest

from regimecast.data import between, choose_transform, load, read
from regimecast.errors import InputError

CLOSES = pd.Series([14.5, 15.25, 13.75], pd.bdate_range("2024-03-04", periods=3))


def test_the_sample():
    reading = load("sample:vix")
    assert (len(reading.series), reading.series.name, reading.series.index.name) == (1259, "VIX", "date")
    assert reading.is_sample and "regimecast fit cboe:VIX" in reading.notes[0]
    assert load(reading) is reading


def test_importing_loads_no_client_or_file_library():
    heavy = "{'yfinance', 'requests', 'clevercsv', 'chardet', 'babel', 'python_calamine'}"
    code = f"import sys, regimecast.data as d; d.load(); print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("^VIX", r"write yahoo:\^VIX"),
        ("BRK-B", "write yahoo:BRK-B"),
        ("prices.csv", r"no file 'prices.csv'$"),
        ("quandl:VIX", "neither a file nor a source"),
        ("sample:spx", "only one is sample:vix"),
        (".", "cannot read"),
        ("", "no file"),
        (None, "not NoneType"),
        ([], "empty"),
        ([np.nan, np.nan], "no values"),
        (["a", "b"], "'a' in row 1 is not a finite number"),
        (pd.Series(CLOSES.index), "not a finite number"),
        ([[1, 2], [3]], "differ in length"),
        (np.ones((5, 2)), r"shape \(5, 2\)"),
    ],
)
def test_bad_sources(source, message):
    with pytest.raises(InputError, match=message):
        load(source)


@pytest.mark.parametrize(
    "options", [{"date_order": "ydm"}, {"decimal": ";"}, {"colum": "x"}, {"column": "x"}]
)
def test_bad_options(options):
    with pytest.raises(InputError, match=r"must be|there is no"):
        read("sample:vix", **options)


@pytest.mark.parametrize(
    "data",
    [
        CLOSES.iloc[::-1],
        CLOSES.astype("Float64"),
        CLOSES.tz_localize("Europe/Berlin"),
        CLOSES.to_period("D"),
        CLOSES.set_axis(CLOSES.index.date),
        CLOSES.set_axis(CLOSES.index.strftime("%d %b %Y")),
        pd.DataFrame({"Open": CLOSES + 1, "Close": CLOSES}),
        pd.DataFrame({"Open": CLOSES + 1, "Close": CLOSES}).reset_index(),
        pd.DataFrame({("Close", "^VIX"): CLOSES, ("Open", "^VIX"): CLOSES + 1}),
        pd.DataFrame({("^VIX", "Close"): CLOSES, ("^VIX", "Open"): CLOSES + 1}),
    ],
)
def test_pandas_objects(data):
    reading = load(data)
    assert reading.series.to_dict() == CLOSES.to_dict()
    assert (reading.source, reading.series.dtype) == (None, "float64")


def test_a_frame_of_several_tickers():
    frame = pd.DataFrame(
        {
            (field, ticker): CLOSES + len(field + ticker)
            for field in ("Close", "Low")
            for ticker in ("^VIX", "SPY")
        }
    )
    with pytest.raises(InputError) as error:
        load(frame)
    assert (error.value.option, error.value.choices) == ("column", ("Close ^VIX", "Close SPY"))
    series = read(frame, "^VIX")
    assert (series.name, series.tolist()) == ("^VIX", frame["Close", "^VIX"].tolist())


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, np.ma.masked_invalid, lambda x: np.c_[x]])
def test_undated_values_are_steps(wrap):
    reading = load(wrap([1.0, np.nan, 3.0]))
    assert (reading.series.index.name, reading.series.to_dict()) == ("step", {0: 1.0, 2: 3.0})
    assert reading.skipped == {"no value": 1}


def test_a_read_series_remembers_its_source_only_while_it_holds_its_values(tmp_path):
    path = tmp_path / "vix.csv"
    read().iloc[:200].to_csv(path, header=["Close"], date_format="%d/%m/%Y")
    series = read(path, date_order="dmy")
    for same in (series, series.iloc[50:], pickle.loads(pickle.dumps(series))):
        reading = load(same)
        assert (reading.source, reading.options.date_order) == (str(path), "dmy")
        assert choose_transform(reading) == choose_transform(load(path))
    edited = series.copy()
    edited.iloc[3] = 99
    for other in (series * 2, series.iloc[::5], series.pct_change(), series.reset_index(drop=True), edited):
        assert load(other).source is None
    assert choose_transform(load(series.pct_change()))[0] == "already-returns"
    assert load(read()).is_sample and not load(read() + 1).is_sample
    series.to_frame().to_parquet(tmp_path / "attrs-can-be-saved.parquet")


def test_windows_include_both_ends():
    hourly = load(pd.Series(1.0, pd.date_range("2020-01-30", periods=96, freq="h")))
    assert len(between(hourly, "2020-01-31", date(2020, 2, 1)).series) == 48
    assert len(between(hourly, None, "2020-01").series) == 48
    assert len(between(hourly, "2020-02-02 12:00", None).series) == 12
    assert len(between(hourly, None, pd.Timestamp("2020-01-30")).series) == 24
    assert between(load([5.0, 6.0, 7.0]), "1", None).series.tolist() == [6, 7]


@pytest.mark.parametrize(
    ("start", "end", "message"),
    [
        ("soon", None, "not a date"),
        ("01/02/2015", None, "YYYY-MM-DD"),
        (None, "2015-02-30", "not a date"),
        ("2016", "2015", "after the end"),
        ("2030", None, "runs from 2014-01-03 to 2019-01-03"),
    ],
)
def test_bad_windows(start, end, message):
    with pytest.raises(InputError, match=message):
        between(load(), start, end)
