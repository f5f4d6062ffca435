"""Workbooks, Parquet, and the limits on size."""

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from regimecast import limits
from regimecast.data import load, read
from regimecast.errors import InputError

CLOSES = pd.Series(
    [1.125, 1.25, 1.375, 2.0], pd.bdate_range("2020-01-06", periods=4, name="Date"), name="Close"
)
ROWS = [["Date", "Close"], *map(list, CLOSES.items())]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [["A title"], [], *([None, None, *row] for row in ROWS), ["Source: us"]],
        [["Date", "Close"], *([f"{day:%d %b %Y}", str(value).replace(".", ",")] for day, value in ROWS[1:])],
        [[line] for line in CLOSES.to_csv().split()],
    ],
    ids=["plain", "offset", "text cells", "pasted lines"],
)
def test_a_workbook_with_one_series_needs_no_option(tmp_path, rows):
    path = workbook(tmp_path / "book.xlsx", Cover=[["About this file"]], Empty=[], Data=rows)
    assert read(path).to_dict() == CLOSES.to_dict()


def test_several_sheets_are_an_ambiguity(tmp_path):
    path = workbook(tmp_path / "book.xlsx", One=ROWS, Two=ROWS[:-1])
    with pytest.raises(InputError) as error:
        read(path)
    assert (error.value.option, error.value.choices) == ("sheet", ("One", "Two"))
    assert len(read(path, sheet="two")) == len(read(path, sheet="2")) == 3
    with pytest.raises(InputError, match="no sheet 'Three'"):
        read(path, sheet="Three")


@pytest.mark.parametrize(
    "frame",
    [
        CLOSES.to_frame(),
        CLOSES.tz_localize("Asia/Tokyo").reset_index(),
        CLOSES.reset_index().assign(Date=CLOSES.index.date, Symbol="X", Tags=[[1]] * 4),
        CLOSES.reset_index().astype(str),
        pd.DataFrame({("Close", "X"): CLOSES, ("Open", "X"): CLOSES + 1}),
    ],
    ids=["index", "zoned", "dates and extras", "text", "two header levels"],
)
def test_parquet(tmp_path, frame):
    frame.to_parquet(tmp_path / "prices.data")
    assert read(tmp_path / "prices.data").to_dict() == CLOSES.to_dict()


def test_damaged_files(tmp_path):
    CLOSES.to_frame().to_parquet(tmp_path / "prices.parquet")
    for path in (tmp_path / "prices.parquet", workbook(tmp_path / "book.xlsx", Data=ROWS)):
        path.write_bytes(path.read_bytes()[:-200])
        with pytest.raises(InputError, match="damaged"):
            read(path)


def test_a_file_past_the_size_limit(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="256 MB"):
        read(tmp_path / "huge.csv")


def test_too_many_observations(tmp_path):
    count = limits.MAX_OBSERVATIONS + 5_000
    (tmp_path / "long.csv").write_bytes(b"1\n" * count)
    pq.write_table(pa.table({"close": np.ones(count)}), tmp_path / "long.parquet")
    for source in (tmp_path / "long.csv", tmp_path / "long.parquet", np.ones(count)):
        with pytest.raises(InputError, match="2,000,000 observations"):
            load(source)


def test_small_files_that_unpack_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100_000)
    pq.write_table(pa.table({"close": np.ones(1000), "note": ["x" * 1000] * 1000}), tmp_path / "a.parquet")
    for path in (tmp_path / "a.parquet", workbook(tmp_path / "a.xlsx", Data=ROWS * 1000)):
        with pytest.raises(InputError, match="unpacked"):
            read(path)


def test_a_stray_cell_in_the_far_corner(tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path / "book.xlsx", Data=ROWS))
    book["Data"]["XFD1048576"] = 1
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="cells"):
        read(tmp_path / "book.xlsx")
