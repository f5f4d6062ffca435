"""Kinds of text file, each as a small fixture."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import shared

from regimecast.data import ReadOptions, load
from regimecast.data.formats import bulk
from regimecast.errors import InputError

SHARED = Path(__file__).parents[3] / "shared/data"
DAYS = pd.bdate_range("2020-01-06", periods=30)
CLOSES = pd.Series(1200.25 + 3.5 * np.arange(30), DAYS)


@pytest.fixture
def parse(tmp_path):
    def parse(text, encoding="utf-8", **options):
        path = tmp_path / "prices.csv"
        path.write_bytes(text.encode(encoding))
        return load(path, ReadOptions(**options))

    return parse


def rows(template):
    """A line for each close: {d} is the date, {v} the value, {eu} the value as 1.200,25."""
    swap = str.maketrans(",.", ".,")
    lines = (
        template.format(d=day, v=value, eu=f"{value:,.2f}".translate(swap), i=i)
        for i, (day, value) in enumerate(CLOSES.items())
    )
    return "\n".join(lines) + "\n"


PLAIN = rows("{d:%F},{v}")
LAYOUTS = {
    "no header": PLAIN,
    "title and footer": "Prices, as exported\nExported,2020-03-01\n\nDate,Close\n"
    + PLAIN
    + "Total,99\nEnd\n",
    "settings above": "Start Date,2020-01-06\nRows,30\nDate,Close\n" + PLAIN,
    "units under the header": "Date,Open,Close\n,USD,USD\n" + rows("{d:%F},1.5,{v}"),
    "groups above the header": ",Prices,\nDate,Open,Close\n" + rows("{d:%F},1.5,{v}"),
    "three header rows": "Price,Close,Open\nTicker,X,X\nDate,,\n" + rows("{d:%F},{v},1.5"),
    "separator line": "sep=;\nDatum;Schlusskurs;Volumen\n" + rows("{d:%d.%m.%Y};{eu};1.000"),
    "adjusted close": "Date,Close,Adj Close\n" + rows("{d:%F},1.5,{v}"),
    "mostly empty adjusted close": "Date,Close,Adj Close\n" + rows("{d:%F},{v},").rstrip() + "5",
    "qualified close": "Date,Bid,Closing Price (USD)\n" + rows("{d:%F},1.5,{v}"),
    "header repeated": "Date,Close\n" + PLAIN.replace("2020-02-03", "Date,Close\n2020-02-03"),
    "yearly table below": ",Mkt\n" + rows("{d:%Y%m%d},{v}") + "Annual\n,Mkt\n" + "2019,5\n" * 5,
    "previous close": "Date,Prev Close,Last Price,Close Price\n" + rows("{d:%F},1.5,2.5,{v}"),
    "newest first": "Date,Close\n" + "\n".join(reversed(PLAIN.split())),
    "dates last": "Close,Volume,Date\n" + rows("{v},{i}00,{d:%F}"),
    "row numbers": ",Date,SPX\n" + rows("{i},{d:%F},{v}"),
    "unnamed row labels": '"Open" "Close"\n' + rows('"{d:%F}" 1.5 {v}'),
    "unnamed dates": ",SPX\n" + PLAIN,
    "unnamed Series": ",0\n" + PLAIN,
    "numeric ticker": "Date,7203\n" + PLAIN,
    "aligned with spaces": "  Date        Close\n" + rows("  {d:%F}  {v:10.2f}"),
    "pipes": "Date|Close\n" + rows("{d:%F}|{v}"),
    "trailing separator": "Date,Close\n" + rows("{d:%F},{v},"),
    "spaces before quotes": '"Date", "Close"\n' + rows('"{d:%F}", "{v:,}"'),
    "quoted lines": '"Date,""Close"",""Open"""\n' + rows('"{d:%F},""{v:,}"",""1.5"""'),
    "quoted semicolon lines": '"Date;Close"\n' + rows('"{d:%F};{eu}"'),
    "old Mac line ends": ("Date,Close\n" + PLAIN).replace("\n", "\r"),
    "doubled carriage returns": ("Date,Close\n" + PLAIN).replace("\n", "\r\r\n"),
    "expiry beside the date": "Trade Date,Expiry,Settle\n" + rows("{d:%F},2020-06-17,{v}"),
    "bar's start and end": "open_time,close,close_time\n" + rows("{d:%F},{v},{d:%F} 23:59"),
    "date in three columns": "Year,Month,Day,Index\n" + rows("{d:%Y,%m,%d},{v}"),
    "compact date and time": "<TICKER>,<DATE>,<TIME>,<CLOSE>\n" + rows("X,{d:%Y%m%d},000000,{v}"),
    "currency signs": "Date,Close\n" + rows('{d:%F},"${v:,}"'),
    "currency after": "Date;Close\n" + rows("{d:%F};{eu} €"),
    "spaces as thousands": "Date;Close\n" + rows("{d:%F};{eu}").replace(".", "\u202f"),
    "apostrophes as thousands": "Date;Close\n" + rows("{d:%F};{v:,}").replace(",", "'"),
}
DATE_FORMATS = [
    *["%m/%d/%Y", "%d/%m/%Y", "%d.%m.%y", "%m/%d/%y", "%y-%m-%d", "%y%m%d", "%Y%m%d", "%d%m%Y", "%Y.%m.%d"],
    *["%d-%b-%y", "%d%b%Y", "%b %d, %Y", "%A, %B %d, %Y", "%a %b %d 00:00:00 %Y", "%Y年%m月%d日"],
    *["%FT16:00:00Z", "%F 00:00:00+09:00", "%m/%d/%Y 4:00:00 PM", "%Y%m%d 160000", "%F 16:00:00 EST"],
]


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(parse, text):
    assert parse(text).series.to_dict() == CLOSES.to_dict()


@pytest.mark.parametrize("form", DATE_FORMATS)
def test_date_formats(parse, form):
    assert parse("Date\tClose\n" + rows(f"{{d:{form}}}\t{{v}}")).series.index.equals(DAYS)


@pytest.mark.parametrize(
    ("cells", "first", "last"),
    [
        (["2 janv. 2020", "3 août 2020"], "2020-01-02", "2020-08-03"),
        (["2. März 2020", "3. Okt. 2020"], "2020-03-02", "2020-10-03"),
        (["2 de enero de 2020", "3 dic 2020"], "2020-01-02", "2020-12-03"),
        (["Nov 99", "Dec 99", "Jan 00"], "1999-11-01", "2000-01-01"),
        (["12/31/62", "1/15/63", "1/15/20"], "1962-12-31", "2020-01-15"),
        (["199911", "199912", "200001"], "1999-11-01", "2000-01-01"),
        (["1871.08", "1871.09", "1871.1"], "1871-08-01", "1871-10-01"),
        (["2019M12", "2020M01"], "2019-12-01", "2020-01-01"),
        (["2019Q4", "2020Q1"], "2019-10-01", "2020-01-01"),
        (["1998", "1999"], "1998-01-01", "1999-01-01"),
        (["43832", "43833"], "2020-01-02", "2020-01-03"),
        (["1577975400", "1577975700"], "2020-01-02 14:30", "2020-01-02 14:35"),
        (["1577975400000", "1577975700000"], "2020-01-02 14:30", "2020-01-02 14:35"),
        (
            ["2020-03-06 09:30-05:00", "2020-03-09 09:30-04:00", "2020-03-09 09:35-04:00"],
            "2020-03-06 09:30",
            "2020-03-09 09:35",
        ),
        (["2020-11-01 01:00-04:00", "2020-11-01 01:00-05:00"], "2020-11-01 05:00", "2020-11-01 06:00"),
        (
            [f"01/{month:02}/{year}" for year in (2019, 2020) for month in range(1, 13)],
            "2019-01-01",
            "2020-12-01",
        ),
        ([f"{day - pd.Timedelta(hours=9):%FT%TZ}" for day in DAYS], DAYS[0], DAYS[-1]),
    ],
)
def test_dates_that_need_the_whole_column(parse, cells, first, last):
    index = parse("Date;Close\n" + "".join(f"{cell};1.5\n" for cell in cells)).series.index
    assert (len(index), index[0], index[-1]) == (len(cells), pd.Timestamp(first), pd.Timestamp(last))


@pytest.mark.parametrize("times", [("09:30", "09:35"), ("93000", "93500"), ("9:30 AM", "9:35 AM")])
def test_date_and_time_in_two_columns(parse, times):
    series = parse("Date,Time,Close\n" + "".join(f"2020.01.02,{time},1.5\n" for time in times)).series
    assert series.index.strftime("%F %R").tolist() == ["2020-01-02 09:30", "2020-01-02 09:35"]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Último", "cp1252"),
        ("Clôture", "utf-8-sig"),
        ("Цена", "utf-16"),
        ("收盘价", "utf-8"),
        ("終値", "utf-16-le"),
    ],
)
def test_encodings_and_languages(parse, name, encoding):
    assert parse(f"Date;A;{name}\n" + rows("{d:%F};1.5;{v}"), encoding).column == name


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["(1.5)", "\u22122.5", "3.5-", "-$4.5", "1e-2"], [-1.5, -2.5, -3.5, -4.5, 0.01]),
        (["1,234", "1,2"], [1.234, 1.2]),
        (["1,234", "1,234.5"], [1234, 1234.5]),
        (["987", "1.012"], [987, 1012]),
        (["1,23,456.5", "0.5%"], [123456.5, 0.5]),
    ],
)
def test_numbers(parse, cells, values):
    text = "Date;Close\n" + "".join(f"{day:%F};{cell}\n" for day, cell in zip(DAYS, cells, strict=False))
    assert parse(text).series.tolist() == values


@pytest.mark.parametrize(
    ("text", "option", "answer", "values"),
    [
        ("Date,A,B\n2020-01-02,1,2\n2020-01-03,3,4", "column", "b", [2, 4]),
        ("Date,VIX,SPX Close\n2020-01-02,5,2\n2020-01-03,3,4", "column", "VIX", [5, 3]),
        ("2020-01-02,5,2\n2020-01-03,3,4", "column", "3", [2, 4]),
        ("Price,Close,Close\nTicker,A,B\nDate,,\n2020-01-02,5,2\n2020-01-03,3,4", "column", "B", [2, 4]),
        ("Date,Close\n01/02/2020,1\n02/01/2020,2", "date_order", "dmy", [2, 1]),
        ('Date,Close\n2020-01-02,"1,234"\n2020-01-03,"1,235"', "decimal", ".", [1234, 1235]),
        ("Date;Close\n2020-01-02;1.234\n2020-01-03;1.235", "decimal", ",", [1234, 1235]),
        ("Date,Close\n2020-01-02,1\n2020-01-02,2\n2020-01-03,3", "duplicates", "last", [2, 3]),
        ("Sent,Paid,Close\n2020-01-02,2020-02-09,1\n2020-01-03,2020-02-08,2", "date_column", "Paid", [2, 1]),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(parse, text, option, answer, values):
    with pytest.raises(InputError, match=f" {option}=") as error:
        parse(text)
    assert error.value.option == option
    assert parse(text, **{option: answer}).series.tolist() == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("Date,Close\n", "no rows of data"),
        ("<!DOCTYPE html><html></html>", "web page"),
        ("Date,Close\n" + rows("{d:%F},abc"), "'abc' in row 2 is not a finite number"),
        ("Date,Close,Volume\n" + rows("{d:%F},,{i}5"), "'Close' has no values"),
        ("Date,Close\n" + rows("{d:%F},{v:,}"), "row 2 has 3 fields but the header has 2"),
        ("Date,Close\n" + rows("{d:%F},{v}").replace("1235.25", "1,235.25"), "row 12 has 3 fields"),
        ("Date,Close,Note\n" + rows("{d:%F},{v},a").replace("1235.25,a", '1235.25,"a'), "never closed"),
        ("Date,Close\n13/01/2020,1\n14/01/2020,2\n01/15/2020,3", "mix day-first and month-first"),
        ("Date,Close\n" + rows("{d:%b %d},{v}"), "no year"),
        (CLOSES.to_frame().T.to_csv(), "across the top"),
        ("When,Close\n" + PLAIN.replace(".", ","), "row 2 has 3 fields"),
        ("Date,Close\n" + PLAIN + "\nDate,Dividend\n2020-03-07,0.5", "row 33 starts a second table"),
        ("When,Close\n" + rows("day {i} of term,{v}"), "no dates could be read"),
        ("Date,Symbol,Close\n2020-01-02,A,1\n2020-01-02,B,2\n2020-01-03,A,2", "choose one with ticker="),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_name_the_cause_in_one_line(parse, text, message):
    with pytest.raises(InputError, match=message) as error:
        parse(text)
    assert "\n" not in str(error.value)


def test_every_row_is_read_or_counted(parse):
    extra = "\n2020-03-02,.\n2020-03-03,#N/A\n2020-03-04,oops\n2020-02-31,5\n2020-01-06,1200.25\nSource: us\n"
    reading = parse("Title\nDate,Close\n" + PLAIN + extra)
    assert reading.series.to_dict() == CLOSES.to_dict()
    assert reading.skipped == {"no value": 2} | dict.fromkeys(
        ["title", "blank", "not a number", "no readable date", "repeated row", "footer"], 1
    )


def test_a_last_row_that_is_cut_short_is_not_trusted(parse):
    reading = parse("Date,Close,Volume\n" + rows("{d:%F},{v},5") + "2020-03-02,13")
    assert (len(reading.series), reading.skipped) == (30, {"cut short": 1})


@pytest.mark.parametrize("order", ["ohlc", "chlo"])
def test_the_close_of_unnamed_bars_is_told_by_its_shape(parse, order):
    bars = pd.DataFrame({"o": CLOSES - 3, "h": CLOSES + 1, "l": CLOSES - 5, "c": CLOSES})
    reading = parse(bars[list(order)].to_csv(header=False))
    assert reading.series.tolist() == CLOSES.tolist()
    assert "taken for the close" in reading.notes[0]


def test_tables_side_by_side_keep_their_own_dates(parse):
    text = "Date,A,Date,B\n2020-01-02,1,2021-01-04,3\n2020-01-03,2,2021-01-05,4"
    assert parse(text, column="B").series.index.year.tolist() == [2021, 2021]


@pytest.mark.parametrize(
    "text", ["1.5\n2.5\n3.5", "Close\n1.5\n2.5\n3.5", ",0\n0,1.5\n1,2.5\n2,3.5", "t,y\n0,1.5\n1,2.5\n2,3.5"]
)
def test_a_file_without_dates_gives_steps(parse, text):
    series = parse(text).series
    assert (series.index.name, series.tolist()) == ("step", [1.5, 2.5, 3.5])


@pytest.mark.parametrize("seed", range(20))
def test_any_mix_of_habits_reads_back(parse, seed):
    rng = np.random.default_rng(seed)
    days = pd.bdate_range(f"{rng.integers(1970, 2022)}-01-01", periods=rng.integers(40, 200))
    series = pd.Series(rng.lognormal(rng.uniform(0, 9), 0.3, len(days)).round(2), days, name="Close")
    holed = series.mask(rng.random(len(days)) < 0.1)
    text = holed.iloc[:: rng.choice([1, -1])].to_csv(
        sep=rng.choice([*",;\t|"]),
        decimal=rng.choice([*".,"]),
        date_format=rng.choice(DATE_FORMATS),
        na_rep=rng.choice(["", "null", "-", "N/A"]),
        quoting=int(rng.integers(2)),
        index_label="Date",
        lineterminator=rng.choice(["\n", "\r\n"]),
    )
    reading = parse(text, rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
    assert reading.series.to_dict() == holed.dropna().to_dict()
    assert sum(reading.skipped.values()) == holed.isna().sum()


@pytest.mark.parametrize("seed", range(4))
def test_damaged_text_is_read_or_refused_but_never_crashes(parse, seed):
    rng = np.random.default_rng(seed)
    for text in rng.choice(list(LAYOUTS.values()), 12):
        letters = list(text[: rng.integers(1, len(text))])
        for at in rng.integers(len(letters), size=3):
            letters[at] = rng.choice([*'",;\n\t -.:/9e', ""])
        try:
            series = parse("".join(letters)).series
        except InputError:
            continue
        assert np.isfinite(series).all() and series.index.is_monotonic_increasing and series.index.is_unique


@pytest.mark.parametrize("ending", ["", "\n\n", "Total,5,6\n", "2020-03-02,null,1", "\n2020-03-02,5,1"])
def test_the_quick_way_for_large_files_gives_the_same(parse, monkeypatch, ending):
    text = "Title\nDate,Close,Volume\n" + rows("{d:%F},{v},{i}") + ending
    careful = parse(text)
    monkeypatch.setattr(bulk, "SMALLEST_BYTES", 0)
    monkeypatch.setattr(bulk, "TOP_LINES", 10)
    quick = parse(text)
    pd.testing.assert_series_equal(quick.series, careful.series)
    assert (quick.skipped, quick.labels) == (careful.skipped, careful.labels)
    assert (bulk.regular_table(text.encode()) is not None) == ("5" not in ending)


def listed_files(name):
    listing = SHARED / name
    return list(pd.read_csv(listing, sep="\t").itertuples()) if listing.exists() else []


@pytest.mark.parametrize("expected", listed_files("vendor/expected.tsv"), ids=lambda row: row.file)
def test_real_exports(expected):
    path = SHARED / "vendor" / expected.file
    try:
        series = load(path).series
    except InputError as error:
        assert expected.accept != "read" and error.option == "column"
        series = load(path, ReadOptions(column=expected.column)).series
    assert len(series) == expected.n_valid
    assert list(series.iloc[[0, -1]].items()) == [
        (pd.Timestamp(expected.first_date), pytest.approx(expected.first_value)),
        (pd.Timestamp(expected.last_date), pytest.approx(expected.last_value)),
    ]


@pytest.mark.parametrize("expected", listed_files("more-series.tsv"), ids=lambda row: row.file)
def test_real_series_need_no_options(expected):
    reading = load(shared(expected.file))
    assert (reading.column, len(reading.series)) == (expected.column, expected.n_valid)
    assert list(reading.series.iloc[[0, -1]].items()) == [
        (pd.Timestamp(expected.first_date), pytest.approx(expected.first_value)),
        (pd.Timestamp(expected.last_date), pytest.approx(expected.last_value)),
    ]


@pytest.mark.parametrize(
    "quarters", [["1", "2", "3", "4"], ["1.0", "2.0", "3.0", "4.0"], ["Q1", "Q2", "q3", "Q4"]]
)
def test_year_and_quarter_in_two_columns(parse, quarters):
    lines = (f"{year},{quarter},{n}.5\n" for year in ("1959", "1960.0") for n, quarter in enumerate(quarters))
    series = parse("year,quarter,unemp\n" + "".join(lines)).series
    assert series.index.tolist() == pd.date_range("1959", periods=8, freq="QS").tolist()
    assert series.tolist() == [0.5, 1.5, 2.5, 3.5] * 2


def test_dates_too_coarse_for_their_rows_are_named(parse):
    with pytest.raises(InputError, match="28 rows repeat a date: give each row its full date"):
        parse("Date,Close\n" + rows("{d:%Y-%m},{v}"))


def test_words_point_to_the_model_for_them(parse):
    with pytest.raises(InputError) as error:
        parse("date,sky\n" + "".join(f"{day:%F},{('sun', 'rain')[day.day % 2]}\n" for day in DAYS))
    assert (error.value.option, error.value.choices) == ("noise", ("categorical",))
