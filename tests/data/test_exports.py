"""Long tables, archives, odd workbooks and other exports."""

import datetime
import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from regimecast import limits
from regimecast.data import ReadOptions, load, read
from regimecast.errors import InputError

CLOSES = pd.Series(
    20 + np.arange(40) / 4, pd.bdate_range("2020-01-06", periods=40, name="date"), name="close"
)


def saved(tmp_path, content, name="x.csv"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return tmp_path / name


def test_crsp(tmp_path):
    own = pd.DataFrame(
        {"PERMNO": 14593, "TICKER": "AAPL", "PRC": CLOSES, "RET": CLOSES.pct_change().round(6), "VOL": 9}
    )
    own = own.astype({"RET": object})
    own.iloc[:5, 3], own.iloc[7, 2] = ["C", "B", "B", "-99", "B"], -CLOSES.iloc[7]
    table = pd.concat([own.assign(PERMNO=10107, TICKER="MSFT", PRC=3), own]).reset_index()
    file = saved(tmp_path, table.to_csv(index=False, date_format="%Y%m%d"))
    for ticker in ("aapl", "14593"):
        assert read(file, ticker=ticker).to_dict() == CLOSES.to_dict()
    returns = load(file, ReadOptions("RET", ticker="AAPL"))
    assert (len(returns.series), returns.skipped, returns.series.name) == (35, {"no value": 5}, "AAPL")
    with pytest.raises(InputError) as error:
        read(file)
    assert (error.value.option, error.value.choices) == ("ticker", ("MSFT", "AAPL"))
    with pytest.raises(InputError, match="'IBM'") as error:
        read(file, ticker="IBM")
    assert (error.value.option, error.value.choices) == ("ticker", ("MSFT", "AAPL"))


def test_close_beside_pre_close(tmp_path):
    table = pd.DataFrame({"ts_code": "000001.SZ", "close": CLOSES, "pre_close": CLOSES - 1, "pct_chg": 0.1})
    file = saved(tmp_path, table[::-1].to_csv(index_label="trade_date", date_format="%Y%m%d"))
    assert read(file).to_dict() == CLOSES.to_dict()


@pytest.mark.parametrize("flags", [True, False])
@pytest.mark.parametrize("german", [True, False])
def test_names_above_eight_rows_of_metadata(tmp_path, german, flags):
    about = [["", "Yields on debt securities"], ["Comment", "Daily data"], ["Decimals", "2"]]
    about += [["Time format code", "P1D"], ["category", "GKZK"], ["unit", "percent"]]
    about += [["unit multiplier", "One"], ["last update", "2024-05-03 12:33:01"]]
    body = [[f"{day:%Y-%m-%d}", str(x).replace(".", "," if german else ".")] for day, x in CLOSES.items()]
    rows = [
        ["", "BBSIS.D.I", "BBSIS.D.I_FLAGS"],
        *([*row, ""] for row in about + body),
        ["2020-02-29", ".", "No value"],
    ]
    file = saved(tmp_path, "\n".join((";" if german else ",").join(row[: 2 + flags]) for row in rows))
    for column in (None, "BBSIS.D.I"):
        reading = load(file, ReadOptions(column))
        assert (reading.series.to_dict(), reading.column) == (CLOSES.to_dict(), "BBSIS.D.I")


@pytest.mark.parametrize(
    "options", [{}, {"date_column": "Date"}, {"column": "P"}, {"date_column": "Date", "column": "P"}]
)
@pytest.mark.parametrize("name", ["Date Fraction", "Fraction", "Date"])
def test_fractional_years_beside_the_dates(tmp_path, options, name):
    months = pd.date_range("1871-01-01", periods=40, freq="MS")
    rows = (
        f"{m.year}.{m.month:02},{x},{m.year + (m.month - 0.5) / 12:.2f}"
        for m, x in zip(months, CLOSES, strict=True)
    )
    file = saved(tmp_path, "\n".join([f"Date,P,{name}", *rows]))
    assert read(file, **options).to_dict() == CLOSES.set_axis(months).to_dict()


@pytest.mark.parametrize(
    "zone", ["Asia/Tokyo", "Europe/Berlin", "Australia/Sydney", "America/New_York", "UTC"]
)
def test_daily_bars_stamped_in_utc(tmp_path, zone):
    stamped = CLOSES.tz_localize(zone).tz_convert("UTC")
    stamped.to_frame().to_parquet(tmp_path / "x.parquet")
    for source in (stamped, tmp_path / "x.parquet", saved(tmp_path, stamped.to_csv())):
        assert read(source).to_dict() == CLOSES.to_dict()


def workbook(tmp_path, change):
    book = openpyxl.Workbook()
    for row in (["Date", "Close"], *([day.date(), x] for day, x in CLOSES.items())):
        book.active.append(row)
    change(book, book.active)
    book.save(tmp_path / "x.xlsx")
    return read(tmp_path / "x.xlsx").to_dict()


@pytest.mark.parametrize("form", ["[h]:mm:ss", "yyyy-mm-dd", "h:mm"])
@pytest.mark.parametrize("value", [1e20, -1e12, -1e300])
def test_an_odd_cell_elsewhere(tmp_path, form, value):
    def change(_, sheet):
        sheet["E9"], sheet["E9"].number_format = value, form

    assert workbook(tmp_path, change) == CLOSES.to_dict()


def test_percent_cells_read_as_they_show(tmp_path):
    def change(_, sheet):
        for cell in sheet["B"][1:]:
            cell.value, cell.number_format = cell.value / 100, "0.00%"

    assert workbook(tmp_path, change) == CLOSES.to_dict()


@pytest.mark.parametrize("as_numbers", [True, False])
def test_dates_counted_from_1904(tmp_path, as_numbers):
    def change(book, sheet):
        book.epoch = CALENDAR_MAC_1904
        for cell in sheet["A"][1:] if as_numbers else ():
            cell.value, cell.number_format = (cell.value - datetime.date(1904, 1, 1)).days, "General"

    assert workbook(tmp_path, change) == CLOSES.to_dict()


def test_archives_within_the_limit(tmp_path, monkeypatch):
    packed = saved(tmp_path, gzip.compress(CLOSES.to_csv().encode()), "vix.csv.gz")
    with zipfile.ZipFile(tmp_path / "x.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("a.csv", "README.txt", "__MACOSX/._a.csv"):
            archive.writestr(name, CLOSES.to_csv())
    assert read(packed).name == "vix"
    assert read(packed).to_dict() == read(tmp_path / "x.zip").to_dict() == CLOSES.to_dict()
    with pytest.raises(InputError, match="damaged"):
        read(saved(tmp_path, packed.read_bytes()[:-30]))
    with zipfile.ZipFile(tmp_path / "x.zip", "a") as archive:
        archive.writestr("b.csv", (2 * CLOSES).to_csv())
    with pytest.raises(InputError) as error:
        read(tmp_path / "x.zip")
    assert (error.value.option, error.value.choices) == ("sheet", ("a.csv", "b.csv"))
    assert read(tmp_path / "x.zip", sheet="b").iloc[0] == 40
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 500)
    with pytest.raises(InputError, match="unpacked, the file is over the limit"):
        read(packed)


def test_a_named_encoding(tmp_path):
    file = saved(tmp_path, CLOSES.rename("Zamknięcie łącznie").to_csv().encode("iso8859-2"))
    assert load(file, ReadOptions(encoding="iso8859-2")).column == "Zamknięcie łącznie"
    for encoding, cause in (("klingon", "no text encoding"), ("utf-8", "not in utf-8"), ("zip", "no text")):
        with pytest.raises(InputError, match=cause):
            read(file, encoding=encoding)


def test_every_week_or_month():
    assert read(CLOSES, every="week").to_dict() == CLOSES.resample("W-FRI").last().to_dict()
    assert read(CLOSES, every="month").to_dict() == CLOSES[["2020-01-31", "2020-02-28"]].to_dict()
    with pytest.raises(InputError, match="wrong for returns"):
        read(CLOSES * 0 + np.random.default_rng(0).normal(size=40), every="week")


def test_skipped_rows_are_counted_within_the_period(tmp_path):
    cells = CLOSES.astype(object)
    cells.iloc[:9], cells.iloc[[9, 30]] = "unknown", np.nan
    reading = load(saved(tmp_path, cells.to_csv()), ReadOptions(start="2020-02"))
    assert (reading.series.index[0], reading.skipped) == (pd.Timestamp("2020-02-03"), {"no value": 1})


def test_mistyped_dates_on_top_of_a_list_that_is_newest_first(tmp_path):
    text = CLOSES[::-1].to_csv().replace("\n", "\n2020-13-02,39\n", 1)
    reading = load(saved(tmp_path, text))
    assert len(reading.series) == 40 and "unread end" in [each.kind for each in reading.findings]


def test_a_numeric_code_under_any_name_and_tickers_that_follow_each_other(tmp_path):
    table = pd.concat([(CLOSES + n).reset_index().assign(gvkey=n) for n in (1690, 10107)])
    assert read(saved(tmp_path, table.to_csv(index=False)), ticker="10107").iloc[0] == 10127
    table = CLOSES.reset_index().assign(ticker=["KO"] * 20 + ["PEP"] * 20)
    assert "'KO', 'PEP'" in load(saved(tmp_path, table.to_csv(index=False))).findings[0].detail


def test_a_week_of_sunday_to_thursday_ends_on_thursday():
    assert set(read(CLOSES.shift(-1, freq="D"), every="week").index.day_name()) == {"Thursday"}
