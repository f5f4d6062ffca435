import pandas as pd
import pytest
from support import ROOT

from regimecast import InputError
from regimecast.data.sources.events import as_events, read_events


def read(tmp_path, text):
    (tmp_path / "events.csv").write_text(text, encoding="utf-8")
    return read_events(tmp_path / "events.csv")


def test_the_example_reads():
    events = read_events(ROOT / "data" / "events.csv")
    assert len(events) == 15
    assert events["2008-09-15"] == "Lehman Brothers fails"


@pytest.mark.parametrize(
    "text",
    [
        'date,label\n2020-03-16,"Crash, again"\n2008-09-15,Lehman\n',
        '2008-09-15,Lehman\n2020-03-16,"Crash, again"',
        "date,label\n2008-09-15,Lehman\n2020-03-16,Crash, again\n",
        "Ereignis;Datum\nLehman;15.09.2008\nCrash, again;16.03.2020\n",
    ],
)
def test_headers_order_and_dialect_do_not_matter(tmp_path, text):
    expected = {pd.Timestamp("2008-09-15"): "Lehman", pd.Timestamp("2020-03-16"): "Crash, again"}
    assert list(read(tmp_path, text).items()) == list(expected.items())


def test_one_event_is_enough_and_a_day_may_have_two(tmp_path):
    assert read(tmp_path, "2020-03-16,Covid crash\n").tolist() == ["Covid crash"]
    assert read(tmp_path, "date,label\n2020-03-16,b\n2020-03-16,a\n").tolist() == ["b", "a"]


def test_a_label_may_look_like_a_number(tmp_path):
    text = "2001-09-17,Reopening\n2008-09-15,Lehman\n2020-03-16,2020\n"
    assert read(tmp_path, text).tolist() == ["Reopening", "Lehman", "2020"]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "empty"),
        ("date\n2020-03-16\n", "column of labels"),
        ("date,label\n2020-03-16,a\nsoon,b\n", "'soon' in row 3 is not a date"),
        ("date,label\n2020-03-16,a\n2020-03-17,\n", "row 3 has no label"),
        ("date,label\n01/02/2020,a\n", "write them as YYYY-MM-DD"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, text, problem):
    with pytest.raises(InputError, match=f"events.csv: .*{problem}"):
        read(tmp_path, text)


def test_an_event_in_memory_needs_a_label_too():
    with pytest.raises(InputError, match="has no label"):
        as_events({"2018-02-05": None})


def test_a_missing_file_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        read_events(tmp_path / "none.csv")
