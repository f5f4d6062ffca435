"""What Python users type, and what they see."""

import numpy as np
import pandas as pd
import pytest
from support import command

import regimecast as rc

Y = rc.read()


def test_numpys_numbers_are_numbers():
    spec = rc.Spec(
        regimes=np.int64(2),
        mean={"lags": np.int8(1), "har": np.array([5, 22])},
        priors={"mu": {"sd": np.ones(2)}},
    )
    assert spec == rc.Spec(regimes=2, mean={"lags": 1, "har": [5, 22]}, priors={"mu": {"sd": [1.0, 1.0]}})
    assert rc.Spec(regimes="auto").replace(regimes=np.int64(2)).counts == ()
    frame = pd.DataFrame({"a": Y, "b": 2 * Y})
    assert rc.read(frame, column=np.int64(2)).equals(rc.read(frame, column=2))


def test_a_spec_survives_its_file(sample_fit, joint_fit, tmp_path):
    for spec in (rc.Spec(), rc.Spec(regimes="auto", forbid=()), sample_fit.spec, joint_fit.spec):
        assert spec.to_toml(tmp_path / "spec.toml") == (tmp_path / "spec.toml").read_text()
        assert rc.Spec.from_toml(tmp_path / "spec.toml") == spec


def test_the_transition_matrix_is_labelled(sample_fit):
    table = sample_fit.exact.transitions
    assert table.loc["low", "medium"] == pytest.approx(
        sample_fit.trace["posterior"]["A"].sel(regime="low", next_regime="medium").mean()
    )
    assert table.sum(axis="columns").tolist() == pytest.approx([1, 1, 1])


def test_results_show_in_a_notebook_as_text(sample_forecast, small_comparison, sample_backtest):
    study = rc.study(sample_backtest, {"<b>asset": Y})
    assert "above 30" in sample_forecast.outlook._repr_html_()
    assert f"The choice: {small_comparison.choice}" in small_comparison._repr_html_()
    assert "strongest baseline" in sample_backtest._repr_html_()
    assert "&lt;b&gt;asset" in study._repr_html_() and "<b>asset" not in study._repr_html_()


def test_an_error_names_the_keyword_in_python_and_the_flag_in_a_command(tmp_path, capsys):
    (file := tmp_path / "days.csv").write_text("date,x\n01/02/2020,1\n02/03/2020,2\n")
    with pytest.raises(rc.InputError, match=r'use date_order="dmy" or "mdy"$'):
        rc.fit({"a": file, "b": file})
    assert "use --date-order dmy or mdy" in command(capsys, "data", file)[2]


MISUSES = [
    lambda fit: rc.fit(None),
    lambda fit: rc.fit(Y, 3),
    lambda fit: rc.fit(Y, regimes=2.5),
    lambda fit: rc.fit(Y, regime=2),
    lambda fit: rc.fit(Y, progress=True),
    lambda fit: rc.fit(Y, covariates=[Y]),
    lambda fit: rc.fit(Y, every="year"),
    lambda fit: rc.fit(Y - 20, transform="log"),
    lambda fit: rc.fit({}),
    lambda fit: rc.load(fit),
    lambda fit: rc.read(Y, start=[1]),
    lambda fit: rc.backtest(Y, "soon"),
    lambda fit: rc.backtest(Y, "2018", window="year"),
    lambda fit: rc.backtest(Y, "2018", above="high"),
    lambda fit: rc.compare(Y, regimes="2-4"),
    lambda fit: rc.compare(Y, 3),
    lambda fit: rc.study(fit, Y),
    lambda fit: rc.watch(["sample:vix"], None),
    lambda fit: rc.watch(Y, "out"),
    lambda fit: rc.watch(["sample:vix"], "out", workers="2"),
    lambda fit: rc.watch(["sample:vix"], "out", regimes=0),
    lambda fit: rc.simulate([[1]], [0], [1], 2.5),
    lambda fit: rc.build_model(Y, noise="cauchy"),
    lambda fit: fit.save(None),
    lambda fit: fit.report(3),
    lambda fit: fit.forecast("month"),
    lambda fit: fit.scenarios(paths=0),
    lambda fit: fit.update(Y, regimes=2),
    lambda fit: fit.with_backtest(fit),
    lambda fit: fit.with_events(3),
    lambda fit: fit.to_arviz(draws=0),
    lambda fit: fit.what_if(None),
]


@pytest.mark.parametrize("misuse", MISUSES, ids=range(len(MISUSES)))
def test_misuse_raises_an_input_error_that_names_no_flag(misuse, sample_fit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(rc.InputError) as raised:
        misuse(sample_fit)
    assert "--" not in str(raised.value)
