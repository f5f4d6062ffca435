"""NUL bytes, and running out of memory."""

import errno
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from support import ROOT, command

from regimecast.data import read
from regimecast.data.formats import bulk, parquet, workbooks
from regimecast.errors import InputError

CLOSES = pd.Series(
    100.25 + np.arange(60), pd.bdate_range("2020-01-06", periods=60, name="Date"), name="Close"
)
TEXT = CLOSES.to_frame().assign(Note="fine").to_csv(lineterminator="\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT.replace("Close", "Clo\0se"), "line 1 holds a NUL byte"),
        (TEXT.replace("103.25", "10\x003.25"), "line 5 holds a NUL byte"),
        (TEXT.replace("150.25,fine", "150.25,fi" + "\0" * 512), "line 52 holds a NUL byte"),
        (TEXT + "\0" * 4096, "ends in NUL bytes from line 62"),
        (TEXT[:-10] + "\0" * 4096, "ends in NUL bytes from line 61"),
        ("\0" * 4096, "NUL byte"),
    ],
    ids=["header", "number", "block", "padding", "padding after half a number", "nothing else"],
)
def test_nul_bytes_in_text_are_named(tmp_path, text, message, encoding):
    (tmp_path / "x.csv").write_bytes(text.encode(encoding))
    with pytest.raises(InputError, match=message):
        read(tmp_path / "x.csv")


def test_a_nul_byte_far_down_a_large_file(tmp_path, monkeypatch):
    monkeypatch.setattr(bulk, "SMALLEST_BYTES", 0)
    monkeypatch.setattr(bulk, "TOP_LINES", 10)
    (tmp_path / "x.csv").write_text(TEXT.replace("150.25,fine", "150.25,fi\0ne"))
    with pytest.raises(InputError, match="NUL") as error:
        read(tmp_path / "x.csv")
    assert error.value.row == 52


def test_a_nul_byte_in_a_path_or_a_column_name_is_shown(tmp_path, capsys):
    (tmp_path / "x.csv").write_text(TEXT)
    for arguments in (["a\0b.csv"], [tmp_path / "x.csv", "--column", "Clo\0se"]):
        status, _, error = command(capsys, "data", *arguments)
        assert status == 2
        assert "\\x00" in error


def test_a_nul_byte_in_a_name_in_parquet_does_no_harm(tmp_path):
    CLOSES.rename("VIX\0\0").to_frame().to_parquet(tmp_path / "x.parquet")
    assert read(tmp_path / "x.parquet", "VIX").to_dict() == CLOSES.to_dict()


def test_a_nul_byte_in_lines_that_are_pasted_into_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for line in TEXT.replace("Close", "Clo_x0000_se").splitlines():
        book.active.append([line])
    book.save(tmp_path / "x.xlsx")
    with pytest.raises(InputError, match="NUL") as error:
        read(tmp_path / "x.xlsx")
    assert error.value.row == 1


def exhaust_numpy(*_, **__):
    np.empty(2**58)


def exhaust_arrow(*_, **__):
    pa.allocate_buffer(2**60)


def exhaust_arrows_threads(*_, **__):
    raise pa.ArrowException("Unknown error: Failed to launch worker thread: Resource temporarily unavailable")


def exhaust_the_system(*_, **__):
    raise OSError(errno.ENOMEM, "Cannot allocate memory")


def assert_out_of_memory(result):
    status, printed, error = result
    assert (status, printed) == (2, "")
    assert error.startswith("error: out of memory")
    assert error.count("\n") == 1


@pytest.mark.parametrize(
    "exhaust", [exhaust_numpy, exhaust_arrow, exhaust_arrows_threads, exhaust_the_system]
)
def test_running_out_of_memory_is_one_line(capsys, monkeypatch, exhaust):
    monkeypatch.setattr("regimecast.data.load", exhaust)
    assert_out_of_memory(command(capsys, "data"))


def test_other_failures_are_not_blamed_on_memory(capsys, monkeypatch):
    monkeypatch.setattr("regimecast.data.load", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        command(capsys, "data")


def test_a_parquet_file_that_exhausts_memory_is_not_called_damaged(tmp_path, capsys, monkeypatch):
    CLOSES.to_frame().to_parquet(tmp_path / "x.parquet")
    monkeypatch.setattr(parquet.pq, "ParquetFile", exhaust_arrow)
    assert_out_of_memory(command(capsys, "data", tmp_path / "x.parquet"))


def test_a_workbook_that_exhausts_memory_is_not_read_again(tmp_path, capsys, monkeypatch):
    class Sheet:
        start = end = (0, 0)
        to_python = exhaust_numpy

    openpyxl.Workbook().save(tmp_path / "x.xlsx")
    monkeypatch.setattr(workbooks.CalamineWorkbook, "get_sheet_by_name", lambda *_, **__: Sheet())
    assert_out_of_memory(command(capsys, "data", tmp_path / "x.xlsx"))


def test_a_run_that_exhausts_memory_is_not_called_damaged_and_is_left_whole(tmp_path, capsys, monkeypatch):
    run = shutil.copytree(ROOT / "tests/fixtures/format-4", tmp_path / "run")
    before = {name: (run / name).read_bytes() for name in ("fit.nc", "summary.json")}
    monkeypatch.setattr("xarray.open_datatree", exhaust_numpy)
    assert_out_of_memory(command(capsys, "update", run))
    assert {name: (run / name).read_bytes() for name in before} == before
