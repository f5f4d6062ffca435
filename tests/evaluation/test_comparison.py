import json

import numpy as np
import pytest
from scipy import stats
from support import command

import regimecast as rc
from regimecast.evaluation.comparison import YARDSTICK


def test_regimes_of_vix_are_said_to_slice_autocorrelation(small_comparison):
    table = small_comparison.table
    assert set(table.index) == {"1 regime", "2 regimes", "3 regimes", YARDSTICK}
    assert table.index[0] == YARDSTICK != small_comparison.choice
    assert "only follow the level" in small_comparison.notes[0]
    assert table["parameters"]["3 regimes"] == 14
    log_likelihood = 869.17 - np.log(rc.read()).sum()
    assert table["aic"]["3 regimes"] == pytest.approx(28 - 2 * log_likelihood, abs=0.05)


def test_scores_are_densities_in_the_series_own_units(capsys, tmp_path):
    values = np.random.default_rng(0).lognormal(3, 0.5, 600)
    (tmp_path / "x.csv").write_text("value\n" + "\n".join(map(str, values)))
    for transform in ("log", "level"):
        (tmp_path / f"{transform}.toml").write_text(f'regimes = 1\ntransform = "{transform}"')
    specs = "--spec", tmp_path / "level.toml", "--spec", tmp_path / "log.toml"
    status, printed, _ = command(capsys, "compare", tmp_path / "x.csv", *specs, "--out", tmp_path / "out")
    assert (status, "Choice: log" in printed) == (0, True)
    best, other = json.loads((tmp_path / "out" / "comparison.json").read_text())["models"]
    assert best["score"] == pytest.approx(
        stats.lognorm.logpdf(values[300:], 0.5, scale=np.exp(3)).mean(), abs=0.01
    )
    assert other["gap"] < -2 * other["standard_error"] < 0


def test_bad_counts_are_refused(capsys):
    assert "such as 2-5" in command(capsys, "compare", "--regimes", "many")[2]
    assert "from 1 to 10, not 11" in command(capsys, "compare", "--regimes", "9-11")[2]
