"""Which steps are capped, and at what."""

import numpy as np
import pandas as pd
import pytest
from support import shared

import regimecast as rc
from regimecast.api.resolving import resolve_problem
from regimecast.data.screening.extremes import Cap


def capped(values, kind="change"):
    return Cap.of(values, kind).along(values)[0]


@pytest.mark.parametrize("size", [40, 250, 5000])
@pytest.mark.parametrize("kind", ["change", "shock", "level"])
def test_one_or_two_outliers_are_capped_and_nothing_else(size, kind):
    for rng in map(np.random.default_rng, range(20)):
        values = rng.normal(size=size)
        assert (capped(values, kind) == values).all()
        rows = rng.choice(size, 2, replace=False)
        values[rows] = [-60, 45]
        found = capped(values, kind)
        assert set(np.flatnonzero(found != values)) == set(rows)
        assert (np.sign(found[rows]) == [-1, 1]).all()
        assert (np.abs(found[rows]) < 12).all()
        if kind != "level":
            centre = np.median(values)
            third_largest = np.sort(np.abs(np.delete(values, rows) - centre))[-3]
            assert np.abs(found[rows] - centre).min() >= third_largest - 1e-12


def test_units_change_nothing():
    values = np.r_[np.random.default_rng(0).standard_t(4, 500), 80]
    np.testing.assert_allclose(capped(3 + 1e-4 * values), 3 + 1e-4 * capped(values))


def test_a_level_is_capped_at_its_ordinary_extremes():
    values = np.random.default_rng(0).uniform(10, 20, 300)
    assert capped(np.r_[values, 500, -300], "level")[-2:] == pytest.approx([values.max(), values.min()])


def test_a_cap_widens_as_large_moves_become_ordinary_and_never_looks_ahead():
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(size=500), 30 * rng.normal(size=500)]
    cap = Cap.of(values[:500], "change")
    found = cap.along(values)[0]
    assert found[500:520].tolist() != values[500:520].tolist()
    np.testing.assert_array_equal(found[520:], values[520:])
    for size in (501, 503, 510, 700):
        np.testing.assert_array_equal(cap.along(values[:size])[0], found[:size])


def test_a_rare_event_among_zeros_is_not_capped():
    values = np.r_[np.zeros(200), 1, np.zeros(200)]
    assert (capped(values, "level") == values).all()


@pytest.mark.parametrize(
    ("name", "transform"),
    [
        ("vix-daily", "log"),
        ("vix-daily", "level"),
        ("vix-daily", "log-return"),
        ("series/sp500_daily_1927", "log-return"),
        ("series/ust10y_fred", "difference"),
    ],
)
def test_the_long_real_series_have_nothing_capped(name, transform):
    for keys in ({}, {"variance": "gjr"} if transform == "log-return" else {"mean": {"lags": 1}}):
        problem = resolve_problem(shared(f"{name}.csv"), rc.Spec(transform=transform, **keys), None)
        assert not problem.observations.is_capped.any()


def test_a_lagged_level_has_its_step_capped_but_not_its_lag():
    vix = rc.read("sample:vix")
    vix.iloc[700] *= 6
    hmm = resolve_problem(vix, rc.Spec(mean={"lags": 1}), None).hmm
    assert hmm.observations.index[hmm.observations.is_capped[:, 0]].equals(vix.index[700:702])
    np.testing.assert_allclose(hmm.data["mean"][0], np.log(vix[:-1]))


def test_the_pandemics_quarters_of_gdp_are_capped_at_earlier_extremes():
    spec = rc.Spec(regimes=2, transform="log-return", shared=["sigma"], order_by="mu")
    data = resolve_problem(shared("macro/gdpc1_fred.csv"), spec, None).observations
    growth = data.modelled
    assert list(data.index[data.is_capped[:, 0]]) == list(pd.to_datetime(["2020-04-01", "2020-07-01"]))
    assert growth["2020-04":"2020-07"].tolist() == pytest.approx(
        [growth[:"2019"].min(), growth[:"2019"].max()]
    )
