"""The scripts in analysis/ and the models in models/, run as a user runs them."""

import runpy
import sys

import pytest
from support import ROOT

SAYS = {
    "analysis/vix_study.py": ["high (over 99%) at 2019-01-03", "This is a sample", "2018-10-10"],
    "analysis/bayes_against_em.py": ["EM 869.17", "the posterior allows"],
    "analysis/recovery.py": ["Viterbi labels 9", "The model fits"],
    "analysis/daily_refit.py": ["4 new observations, reweighted", "nothing new", "at 2019-01-03"],
    "analysis/textbook.py": ["[0.8333 0.1667]", "-3.3725", "[0 0 1 0 0]"],
    "models/custom_model.py": ["spread[1]", "r_hat"],
}


@pytest.mark.parametrize("script", SAYS)
def test_script(script, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script])
    runpy.run_path(str(ROOT / script), run_name="__main__")
    printed = capsys.readouterr().out
    assert [phrase for phrase in SAYS[script] if phrase not in printed] == [], printed
