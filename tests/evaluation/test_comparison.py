import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import command, dated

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


@pytest.mark.parametrize(
    ("one", "other", "message"),
    [
        ("poisson", "normal", "poisson gives probabilities of counts and normal gives densities of values"),
        ("gamma", "poisson", "gamma gives densities of values and poisson gives probabilities of counts"),
        ("categorical", "normal", "categorical gives probabilities of symbols and normal gives densities"),
    ],
)
def test_probabilities_are_not_ranked_against_densities(one, other, message):
    counts = 1 + np.random.default_rng(0).poisson(3, 300)
    with pytest.raises(rc.InputError, match=message):
        rc.compare(counts, {noise: rc.Spec(noise=noise) for noise in (one, other)})


@pytest.mark.slow
def test_counts_get_no_yardstick_since_that_is_a_density():
    counts = np.random.default_rng(0).poisson(10 + 6 * np.sin(np.arange(400) / 20))
    table = rc.compare(counts, rc.Spec(regimes=1, noise="poisson"), start=370).table
    assert table["autocorrelated"].tolist() == [True]


@pytest.mark.slow
def test_pooled_and_joint_forms_of_one_model_tie():
    """With one regime, both say that the series are independent normals."""
    moves = dated(pd.DataFrame(np.random.default_rng(0).normal(0, [1, 5], (900, 2)), columns=["a", "b"]))
    a = moves["a"].cumsum()
    b = moves["b"][200:].cumsum().drop(moves.index[300::50])
    same = rc.Spec(regimes=1, transform="difference")
    specs = {"pooled": same.replace(pooled=True), "joint": same.replace(covariance="diagonal")}
    comparison = rc.compare({"a": a, "b": b}, specs, start=moves.index[700])

    common = pd.concat({"a": a, "b": b}, axis=1, sort=True).diff()[201:]
    log_densities = pd.DataFrame(stats.norm.logpdf(common, scale=[1, 5]), common.index).sum(axis=1)
    table = comparison.table
    assert comparison.scores.index.equals(moves.index[700:])
    assert table["score"].tolist() == pytest.approx([log_densities[-200:].mean()] * 2, abs=0.02)
    assert abs(table["gap"]).max() < 0.01
    assert table["parameters"].to_dict() == {"pooled": 3, "joint": 4}
    assert table["observations"].tolist() == [699, 699]
    most = np.nansum(stats.norm.logpdf(common, common.mean(), common.std(ddof=0)))
    assert table["aic"]["joint"] == pytest.approx(2 * 4 - 2 * most, abs=0.01)
    assert table["bic"]["joint"] == pytest.approx(np.log(699) * 4 - 2 * most, abs=0.01)
    assert table["aic"]["pooled"] == pytest.approx(table["aic"]["joint"], abs=5)
    assert "the 392 values that every model predicts alike, of up to 396" in comparison.notes[0]
