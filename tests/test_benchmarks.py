"""The benchmark runner works. No test here looks at a time."""

import sys
from importlib import import_module

import numpy as np
import pytest
from support import ROOT

import regimecast as rc


@pytest.fixture
def benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return lambda name: import_module(f"benchmarks.{name}")


@pytest.fixture
def run(benchmarks, tmp_path, capsys):
    def quickly(*suites):
        options = ["--quick", "--data", str(tmp_path), "--out", str(tmp_path)]
        return benchmarks("__main__").main([*suites, *options]), capsys.readouterr().out

    return quickly


def test_a_suite_prints_and_writes_its_table_and_absent_data_are_skipped(run, tmp_path):
    status, printed = run("reading", "em")
    assert status == 0
    assert "| ≤ 3x |" in printed
    assert (tmp_path / "reading.md").read_text(encoding="utf-8") in printed
    assert "Skipped: vix-daily.csv is not in the data folder" in printed


def test_a_wrong_answer_fails_the_run(run, monkeypatch):
    read = rc.read
    monkeypatch.setattr(rc, "read", lambda path: read(path) + 0.01)
    status, printed = run("reading")
    assert status == 1
    assert "FAILED, Disagreement" in printed


def test_an_absent_peer_is_skipped_with_a_message(benchmarks, monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(sys.modules, "cmdstanpy", None)
    with benchmarks("bench").Bench(tmp_path, quick=True).optional():
        benchmarks("peers.stan").name()
    assert "Skipped: cmdstanpy is not installed" in capsys.readouterr().err


@pytest.mark.parametrize("theirs", [[1.0, 2.1], [1.0, np.nan], [[1.0, 2.0]]])
def test_other_values_or_shapes_disagree(benchmarks, theirs):
    bench = benchmarks("bench")
    bench.agree("means", [1.0, 2.0], [1.0, 2.001], within=0.01)
    with pytest.raises(bench.Disagreement, match="means"):
        bench.agree("means", [1.0, 2.0], theirs, within=0.01)


def test_targets_are_judged_against_the_best_peer(benchmarks):
    row, peers = benchmarks("table").Row, {"one": 3.0, "other": 12.0}
    assert row("time", 2.0, peers, times_faster=2).verdict[1] == "**missed**"
    assert row("time", 5.0, peers, times_as_long=2).verdict[1] == "met"
    assert row("rate", 20.0, peers, "ESS/s", times_faster=2).verdict[1] == "**missed**"
    assert row("alone", 1.0, times_faster=2).verdict == ("", "")


def test_mirrored_draws_count_by_what_they_say_of_an_sd(benchmarks):
    """Each pair has one distance from the centre, so 4,000 draws hold 2,000 independent squares."""
    halves = np.random.default_rng(0).standard_normal((4, 500))
    found = benchmarks("suites.sampling").estimates({"x": np.dstack([halves, -halves]).reshape(4, 1000)})
    assert found.ess["bulk"] > 10_000
    assert found.least_ess == pytest.approx(2000, rel=0.15)
