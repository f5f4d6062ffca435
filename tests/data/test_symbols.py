import pandas as pd
import pytest

import regimecast as rc
from regimecast.data import ReadOptions
from regimecast.data.sources.words import load_symbols

MOVES, MOODS = ["up", "down", "flat", "up"], ["glad", "sad", "sad", "glad"]


def words(reading):
    return [reading.symbols[int(code)] for code in reading.series]


@pytest.fixture
def file(tmp_path):
    rows = (f"0{day}/02/2024;{move};{mood}" for day, move, mood in zip("1234", MOVES, MOODS, strict=True))
    (path := tmp_path / "words.csv").write_text("\n".join(["Date;move;mood", *rows]))
    return path


def test_the_reading_options_hold_for_words_too(file):
    reading = load_symbols(file, ReadOptions("mood", date_order="dmy"))
    assert (words(reading), reading.column, reading.source) == (MOODS, "mood", str(file))
    assert reading.series.index[-1] == pd.Timestamp("2024-02-04")
    assert reading.options == ReadOptions("mood", date_order="dmy")


def test_two_columns_of_words_are_an_ambiguity(file):
    with pytest.raises(rc.InputError) as error:
        load_symbols(file)
    assert (error.value.option, error.value.choices) == ("column", ("move", "mood"))


def test_a_missing_word_is_counted(tmp_path):
    (path := tmp_path / "words.csv").write_text("date,move\n2024-01-01,up\n2024-01-02,\n2024-01-03,down\n")
    reading = load_symbols(path)
    assert (words(reading), reading.skipped) == (["up", "down"], {"no value": 1})


@pytest.mark.parametrize("given", [MOVES, pd.Series(MOVES), pd.DataFrame({"move": MOVES})])
def test_words_in_memory_keep_a_known_order(given):
    reading = load_symbols(given, known=("up", "flat", "down"))
    assert (reading.series.tolist(), words(reading)) == ([0, 2, 1, 0], MOVES)
    with pytest.raises(rc.InputError, match="'flat' is not among"):
        load_symbols(given, known=("up", "down"))


def test_a_fault_in_a_file_of_numbers_is_not_taken_for_words(tmp_path):
    (path := tmp_path / "codes.csv").write_text("date,code\n2024-01-01,1\n2024-01-01,2\n2024-01-02,1\n")
    with pytest.raises(rc.InputError) as error:
        load_symbols(path)
    assert (error.value.option, error.value.row) == ("duplicates", 3)
