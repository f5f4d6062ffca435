"""Headers of several rows: stacked names, and fields with their tickers, groups or units."""

import openpyxl
import pandas as pd
import pytest

from regimecast.data import ReadOptions, load
from regimecast.data.formats import bulk
from regimecast.data.parsing.closes import SeveralColumns

MONTHS = pd.date_range("1871-01-01", periods=30, freq="MS")
STACKED = """\
Long-run data of a made-up market,,,,Cyclically,,
A. N. Author,,,,Adjusted,,
,,,,Price,,
,,,,Earnings,,
,S&P,,,Ratio,Excess,Real 10 Year
,Comp.,Dividend,Real,P/E10 or,CAPE,Bond
Date,P,D,Price,CAPE,Yield,Returns
"""


def lines_under(header):
    """Each value begins with the position of its column."""
    width = header.splitlines()[-1].count(",") + 1
    rows = [
        [f"{month:%Y.%m}", *(f"{position}.{n:02}1" for position in range(2, width + 1))]
        for n, month in enumerate(MONTHS)
    ]
    return header + "".join(",".join(row) + "\n" for row in rows)


@pytest.fixture
def read_under(tmp_path):
    def read_under(header, **options):
        (tmp_path / "x.csv").write_text(lines_under(header))
        return load(tmp_path / "x.csv", ReadOptions(**options))

    return read_under


def position_of(reading):
    assert reading.series.index.equals(MONTHS)
    return int(reading.series.iloc[0])


@pytest.mark.parametrize(
    ("column", "position"),
    [
        ("P", 2),
        ("S&P Comp. P", 2),
        ("dividend", 3),
        ("Real Price", 4),
        ("P/E10 or CAPE", 5),
        ("Ratio / P/E10 or / CAPE", 5),
        ("Excess CAPE Yield", 6),
        ("6", 6),
    ],
)
def test_a_stacked_name_or_a_part_that_is_its_own(read_under, column, position):
    assert position_of(read_under(STACKED, column=column)) == position


def test_titles_beside_a_tall_name_stay_titles(read_under):
    reading = read_under(STACKED, column="Real Price")
    assert reading.column == "Real Price"
    assert "Long-run data of a made-up market" in reading.labels


@pytest.mark.parametrize(
    "header",
    [
        STACKED,
        ",Ratio,Excess\n,P/E10 or,CAPE\nDate,CAPE,Yield\n",
        "Date,Ratio,Excess\n,P/E10 or,CAPE\n,CAPE,Yield\n",
        ",,Excess\n,Ratio,CAPE\nDate,P/E10 or CAPE,Yield\n",
        "A title,,\n,Ratio,Excess\n,P/E10 or,CAPE\nDate,CAPE,Yield\n",
    ],
    ids=["ragged", "even", "from the top", "within a cell", "under a title"],
)
def test_a_name_that_fits_two_columns_is_asked_about(read_under, header):
    with pytest.raises(SeveralColumns) as error:
        read_under(header, column="CAPE")
    ratio_name, yield_name = error.value.choices
    assert ratio_name.endswith("Ratio P/E10 or CAPE")
    assert yield_name == "Excess CAPE Yield"
    ratio = read_under(header, column="Ratio P/E10 or CAPE")
    assert position_of(read_under(header, column="Excess CAPE Yield")) == position_of(ratio) + 1


@pytest.mark.parametrize("column", [None, "Real", "Price"])
def test_no_stacked_name_passes_for_the_close(read_under, column):
    with pytest.raises(SeveralColumns):
        read_under(STACKED, column=column)


def test_a_number_in_a_stacked_name_does_not_hide_a_position(read_under):
    assert position_of(read_under(",,2 Year,5 Year\nDate,Bill,Note,Note\n", column="2")) == 2


@pytest.mark.parametrize(
    ("header", "column", "name", "position"),
    [
        ("Price,Close,Close,Open,Open\nTicker,A,B,A,B\nDate,,,,\n", "B", "Close B", 3),
        ("Ticker,A,A,B,B\nPrice,Open,Close,Open,Close\nDate,,,,\n", "B", "Close B", 5),
        ("Ticker,A,A,B,B\nPrice,Open,Close,Open,Close\nDate,,,,\n", "A Open", "Open A", 2),
        (",A,,,B,\nDate,Open,Close,Volume,Open,Close\n", "B", "Close B", 6),
        ("Price,Open,,,Close,,\nTicker,A,B,C,A,B,C\nDate,,,,,,\n", "B", "Close B", 6),
        (",A,,\nDate,Open,High,Close\n", "A", "Close", 4),
        ("Date,Gold,Oil,Count\n,USD,USD,\n", "Oil", "Oil", 3),
        (",Prices,,\nDate,Open,Close,Volume\n,USD,USD,\n", "Volume", "Volume", 4),
        (",All,Short\nDate,V2,V6\n", "V6", "V6", 3),
        ("Security,A,\nCurrency,USD,\nDate,Last Price,Volume\n", None, "Last Price", 2),
        (",Daily highs and lows,\nDate,Close,Volume\n", None, "Close", 2),
    ],
)
def test_fields_stay_apart_from_tickers_groups_and_units(read_under, header, column, name, position):
    reading = read_under(header, column=column)
    assert (reading.column, position_of(reading)) == (name, position)


def test_a_stacked_header_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for line in lines_under(STACKED).splitlines():
        book.active.append([float(cell) if cell[:1].isdigit() else cell for cell in line.split(",")])
    book.save(tmp_path / "x.xlsx")
    assert position_of(load(tmp_path / "x.xlsx", ReadOptions("P/E10 or CAPE"))) == 5


def test_a_stacked_header_in_a_large_file(read_under, monkeypatch):
    monkeypatch.setattr(bulk, "SMALLEST_BYTES", 0)
    assert bulk.regular_table(lines_under(STACKED).encode()) is not None
    assert position_of(read_under(STACKED, column="P/E10 or CAPE")) == 5
