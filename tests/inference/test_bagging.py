import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from reports.reading import words

import regimecast as rc
from regimecast import fitting, markov
from regimecast.model import take
from regimecast.reports import fit_card, fit_page


def widths(fit, quantity="typical"):
    return fit.regimes[quantity, "upper"] - fit.regimes[quantity, "lower"]


def test_dependent_residuals_widen_what_users_see_and_leave_the_trace_exact(sample_fit):
    exact = rc.fit(uncertainty="posterior")
    assert (sample_fit.uncertainty, exact.uncertainty) == ("bagged", "posterior")
    assert np.array_equal(sample_fit.trace["posterior"]["mu"], exact.trace["posterior"]["mu"])
    assert sample_fit.exact.regimes.equals(exact.regimes)
    assert (widths(sample_fit) > 3 * widths(exact)).all()
    assert (sample_fit.boundaries["sd"] > 2 * exact.boundaries["sd"]).all()
    assert sample_fit.smoothed.max(axis=1).mean() < exact.smoothed.max(axis=1).mean() - 0.03
    assert_allclose(sample_fit.regimes["duration", "mean"], exact.regimes["duration", "mean"], rtol=0.2)
    assert "bagged" in words(fit_card(sample_fit)) and "bagged" not in words(fit_page(exact))


def test_a_model_that_fits_is_not_widened(returns_fit):
    assert returns_fit.uncertainty == returns_fit.summary["now"]["uncertainty"] == "posterior"
    assert "bagged" not in returns_fit.trace.children


def test_an_update_moves_the_bagged_filters_on_without_sampling(sample_fit, sample_run, monkeypatch):
    monkeypatch.setattr(fitting, "fit", None)
    days = pd.Series([21.38, 17.0], pd.to_datetime(["2019-01-04", "2019-01-07"]))
    updated = rc.load(sample_run).update(pd.concat([sample_fit.series, days]))
    bagged = updated.run.posterior.bagged
    assert np.array_equal(bagged.draws["mu"], sample_fit.run.posterior.bagged.draws["mu"])
    assert_allclose(bagged.filtered[7], markov.filtered(*updated.run.hmm.inputs(take(bagged.draws, 7)))[-1])
    assert_allclose(bagged.filtered.mean(axis=0), list(updated.now.probabilities.values()), atol=1e-9)


def test_a_backtest_says_that_its_calls_are_bagged(sample_backtest):
    refits = sample_backtest.summary["refits"]
    assert (refits["regimes"]["bagged"], refits["regimecast"]["bagged"]) == (
        len(refits["regimes"]["dates"]),
        0,
    )
