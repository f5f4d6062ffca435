"""The transforms, and the choice among them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import shared

from regimecast.data import TRANSFORMS, Reading, choose_transform, load, on_steps, read
from regimecast.errors import InputError
from regimecast.model import Panel

SERIES = Path(__file__).parents[3] / "shared/data/series"
PRICES = pd.Series([2.0, 4.0, 3.0, 6.0, 5.0, 7.0], pd.bdate_range("2020-04-16", periods=6))
WALK = 50 * np.exp(np.random.default_rng(1).normal(0, 0.01, 600).cumsum())


def chosen(values, *labels):
    return choose_transform(Reading(pd.Series(values, dtype=float), labels=labels))[0]


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_the_jacobian_is_the_derivative(transform):
    nudged = PRICES.copy()
    nudged.iloc[-1] += 1e-6
    slope = (transform.apply(nudged) - transform.apply(PRICES)).iloc[-1] / 1e-6
    log_jacobian = Panel.of(Reading(PRICES), transform, on_steps(Reading(PRICES), transform)).log_jacobian
    assert log_jacobian.iloc[-1] == pytest.approx(np.log(slope), abs=1e-5)
    assert log_jacobian.index.equals(transform.apply(PRICES).index)


def test_values_and_dates():
    assert TRANSFORMS["log"].to_units(TRANSFORMS["log"].apply(PRICES)).tolist() == pytest.approx(list(PRICES))
    assert TRANSFORMS["difference"].apply(PRICES).to_dict() == PRICES.diff().iloc[1:].to_dict()
    assert TRANSFORMS["log-return"].apply(PRICES).iloc[0] == pytest.approx(np.log(2))


def test_non_positive_values():
    crashed = PRICES.replace(3.0, -37.0)
    with pytest.raises(InputError, match="-37 at 2020-04-20"):
        TRANSFORMS["log"].apply(crashed)
    assert TRANSFORMS["log-return"].apply(crashed).index.equals(PRICES.index[[1, 4, 5]])
    with pytest.raises(InputError, match='transform="difference"'):
        TRANSFORMS["log-return"].apply(PRICES - 5)


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        (
            "log",
            [
                "S&P 500 VIX",
                "^VIX",
                "VIXCLS",
                "vix_daily",
                "VIX9D",
                "V2TX",
                "CBOE Volatility Index",
                "vix2020",
            ],
        ),
        ("log-return", ["VIXY", "VXX", "UVXY", "SVXY", "Vixen", "ProShares VIX Short-Term Futures ETF"]),
        (
            "log-return",
            ["exchange rate", "EURUSD rate", "Emirates", "S&P 500 Low Volatility Index", "ratesetter"],
        ),
        ("difference", ["DGS10", "^TNX", "10-Year Bond Yield", "fedfunds", "policy_rate"]),
        ("difference", ["BAA10Y", "DBAA", "MORTGAGE30US", "T5YIFR", "BAMLH0A0HYM2", "BAMLC0A0CM"]),
    ],
)
def test_names(expected, names):
    assert {name: chosen(WALK, name, "Close") for name in names} == dict.fromkeys(names, expected)


def test_a_files_name_does_not_speak_for_each_of_its_columns(tmp_path):
    frame = pd.DataFrame({"VIX": WALK / 2, "SPX": WALK}, pd.bdate_range("2020", periods=len(WALK)))
    frame.to_csv(tmp_path / "vix_and_spx.csv")
    choices = [choose_transform(load(read(tmp_path / "vix_and_spx.csv", name)))[0] for name in frame]
    assert choices == ["log", "log-return"]


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
@pytest.mark.parametrize(
    ("means", "sds", "expected"),
    [((10, 20, 30), (1, 2, 2), "log"), ((-1, 1), (1, 1), "level"), ((0, 0), (1, 3), "already-returns")],
)
def test_planted_regimes_in_any_units(means, sds, expected, scale):
    for rng in map(np.random.default_rng, range(5)):
        states = (rng.random(1000) < 0.02).cumsum() % len(means)
        assert chosen(scale * rng.normal(np.take(means, states), np.take(sds, states))) == expected


def test_unnamed_series():
    assert chosen(read().to_numpy()) == "log"
    assert chosen(np.where(np.arange(len(WALK)) == 300, -37, WALK)) == "log-return"
    assert chosen(WALK - WALK.mean()) == "difference"
    rate = np.linspace(5, 0.1, 600) + np.random.default_rng(0).normal(0, 0.03, 600)
    assert chosen(rate) == "difference"


@pytest.mark.parametrize(
    "values", [[1], [0, 0], [5] * 100, [0] * 100, [-1] * 100, [1] * 99 + [2], [1, -1] * 9]
)
@pytest.mark.filterwarnings("error")
def test_degenerate_series_still_get_a_choice(values):
    assert chosen(values) in TRANSFORMS


@pytest.mark.skipif(not SERIES.exists(), reason="needs the real series")
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *[(name, "log") for name in ("vix_yahoo", "vvix_cboe")],
        *[(name, "log-return") for name in ("wti_daily", "btc_usd_yahoo", "eurusd_fred", "sp500_daily_1927")],
        ("ust10y_fred", "difference"),
    ],
)
def test_real_series(name, expected):
    reading = load(SERIES / f"{name}.csv")
    values = reading.series.to_numpy()
    assert choose_transform(reading)[0] == chosen(values) == expected
    assert chosen(100 * np.diff(values) / values[:-1], name) == "already-returns"
    if expected != "log":
        stretches = (
            values[start : start + n] for n in (250, 2500) for start in range(0, len(values) - n, 200)
        )
        assert {chosen(stretch) for stretch in stretches} <= {"log-return", expected}


def test_four_years_of_vix_under_another_name_are_never_taken_for_a_price():
    values, choices = read(shared("vix-daily.csv")).to_numpy(), []
    for stretch in (values[n : n + 1000] for n in range(0, len(values) - 1000, 50)):
        try:
            choices.append(chosen(stretch))
        except InputError as error:
            assert "volatility index or a very volatile price" in str(error)
    assert set(choices) == {"log"} and len(choices) > 150
    assert {chosen(values[-n:]) for n in range(980, 995)} == {"log"}


def test_a_share_that_crashed_is_still_a_price():
    panel = pd.read_csv(shared("panel/us_stocks.csv.gz"), index_col=0)
    assert {chosen(panel[name][:end][-2521:]) for name, end in (("BAC", "2016-01"), ("UNH", "2018-04"))} == {
        "log-return"
    }


def test_an_unknown_low_series_from_fred_is_a_doubt(tmp_path):
    rates = pd.Series((WALK / 10).round(2), pd.bdate_range("2020", periods=len(WALK)), name="XYZ123")
    rates.to_csv(tmp_path / "x.csv", index_label="observation_date")
    with pytest.raises(InputError, match="a rate in percent or a low price"):
        choose_transform(load(tmp_path / "x.csv"))
