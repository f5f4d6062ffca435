import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from regimecast.cli import app
from regimecast.data import read
from regimecast.errors import InputError


def run(*arguments):
    return CliRunner().invoke(app, ["data", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def flawed(tmp_path):
    closes = pd.Series(20 + np.sin(np.arange(200)), pd.bdate_range("2020-01-06", periods=200), name="[bold]x")
    closes.iloc[10:17], closes.iloc[50], closes.iloc[100:120] = 20.5, 2000, np.nan
    closes.to_csv(tmp_path / "flawed.csv")
    return tmp_path / "flawed.csv"


def test_the_account_shows_what_deserves_a_look(flawed):
    account = json.loads(run(flawed, "--json").stdout)
    assert (account["observations"], account["skipped"]) == (180, {"no value": 20})
    assert account["gaps"]["worst"] == [{"start": "2020-05-22", "end": "2020-06-22", "detail": "31 days"}]
    assert (account["stale_runs"]["count"], account["jumps"]["count"]) == (1, 2)
    text = run(flawed).stdout
    assert all(part in text for part in ("[bold]x", "20 (no value)", "20.5 for 7 trading days", "to 2000"))


def test_csv_is_clean_and_reads_back_exactly(flawed, tmp_path):
    result = run(flawed, "--csv")
    (tmp_path / "clean.csv").write_text(result.stdout)
    assert result.stdout.startswith("date,value\n2020-01-06,20.0\n") and "no value" in result.stderr
    assert read(tmp_path / "clean.csv").equals(read(flawed))


def test_one_output_at_a_time():
    with pytest.raises(InputError, match="not both"):
        run("--csv", "--json")
