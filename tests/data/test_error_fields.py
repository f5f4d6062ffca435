"""The fields of a reader's errors, and how their messages name options."""

import pickle

import pytest

from regimecast.data import read
from regimecast.data.sources.events import as_events
from regimecast.errors import InputError, with_flags


@pytest.mark.parametrize(
    ("text", "option", "choices", "row"),
    [
        ("Date,A,B\n2020-01-02,1,2\n2020-01-03,3,4", "column", ("A", "B"), None),
        ("Date,Close\n01/02/2020,1\n02/01/2020,2", "date_order", ("dmy", "mdy"), 2),
        ("Date;Close\n2020-01-02;1.234\n2020-01-03;1.235", "decimal", (".", ","), 2),
        ("Date,Close\n2020-01-02,1\n2020-01-02,2\n2020-01-03,3", "duplicates", ("first", "last"), 3),
    ],
)
def test_fields_agree_with_the_message_and_cross_processes(tmp_path, text, option, choices, row):
    path = tmp_path / "prices.csv"
    path.write_text(text)
    with pytest.raises(InputError) as raised:
        read(path)
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (error.option, error.choices, error.row) == (option, choices, row)
        assert str(error).startswith("prices.csv: ")
        assert all(choice in str(error) for choice in choices)


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("use --date-order dmy or mdy", 'use date_order="dmy" or "mdy"'),
        ("use --decimal . or --decimal , to say", 'use decimal="." or decimal="," to say'),
        ("choose one with --column", "choose one with column="),
        ("add --keep-all", "add keep_all=True"),
        ("add --split 2015-05-13", 'add splits=["2015-05-13"]'),
        ("a--column and --columns", "a--column and --columns"),
    ],
)
def test_python_callers_see_keywords_for_flags(flags, keywords):
    error = InputError(flags)
    assert with_flags(error) == flags
    assert str(error) == keywords


def test_events_in_memory_are_not_told_of_an_option_that_they_lack():
    with pytest.raises(InputError, match="YYYY-MM-DD") as error:
        as_events({"01/02/2020": "a"})
    assert (error.value.option, error.value.row) == ("", 1)
