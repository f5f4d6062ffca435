"""What is set aside, and what is not."""

import numpy as np
import pandas as pd
import pytest
from support import planted_levels, planted_prices, shared

from regimecast import data
from regimecast.data.screening.account import flags
from regimecast.data.screening.calendars import stale_after_days

PRICES, VIX = planted_prices(), data.read()
YIELDS = (4 + np.log(PRICES / 100) * 2).round(2)


def screened(series, transform="log-return", hindsight_to=None, **options):
    return data.screen(
        data.load(series, data.ReadOptions(**options)), data.TRANSFORMS[transform], hindsight_to
    )


def reasons(series, *arguments, **options):
    """By position in `series`."""
    found = screened(series, *arguments, **options).screening
    return (
        {} if found is None else dict(zip(series.index.get_indexer(found.index).tolist(), found, strict=True))
    )


def modelled(series, transform="log-return"):
    return data.on_steps(screened(series, transform), data.TRANSFORMS[transform])["modelled"]


def times(series, rows, factor):
    changed = series.copy()
    changed.iloc[rows] *= factor
    return changed


@pytest.mark.parametrize("ratio", [2, 3, 4, 7, 10, 20, 1 / 2, 1 / 10])
def test_a_split_loses_one_change_and_alters_no_value(ratio):
    for row in np.random.default_rng(0).integers(15, 1490, 8).tolist():
        split = times(PRICES, slice(row, None), 1 / ratio)
        assert reasons(split) == {row: "split"}
        assert screened(split).series.equals(split)
        expected = modelled(PRICES).mask(PRICES.index[1:] == PRICES.index[row])
        np.testing.assert_allclose(modelled(split), expected, atol=1e-12)


@pytest.mark.parametrize("factor", [10, 0.1, 100, 4.3])
@pytest.mark.parametrize(
    ("series", "transform"), [(PRICES, "log-return"), (VIX, "log"), (VIX, "level"), (YIELDS, "difference")]
)
def test_a_bad_print(series, transform, factor):
    assert reasons(times(series, 700, factor), transform) == {700: "bad print"}


def test_pounds_among_pence():
    stretch = slice(700, 711)
    assert reasons(times(PRICES, stretch, 0.01)) == dict.fromkeys([700, 711], "change of units")
    for series, transform in ((VIX, "log"), (YIELDS, "difference")):
        assert reasons(times(series, stretch, 0.01), transform) == dict.fromkeys(
            range(700, 711), "other units"
        )
    assert set(reasons(times(VIX, slice(200), 100), "log")) == set(range(200))


def test_a_price_that_is_not_positive():
    assert reasons(times(PRICES, 700, -1)) == {700: "not positive"}
    assert reasons(times(VIX, 700, 0), "log") == {700: "not positive"}
    assert data.choose_transform(data.load(times(VIX, 700, 0)))[0] == "log"


def test_a_wild_newest_value_waits_for_the_next_row():
    crashed = times(PRICES, slice(700, None), 1 / 3.5)
    assert reasons(crashed[:701]) == {700: "unconfirmed"}
    assert modelled(crashed[:701]).index[-1] == PRICES.index[699]
    assert 700 not in reasons(crashed[:702])


def test_regimes_that_lie_far_apart_are_no_bad_prints():
    regimes = planted_levels()["regime"]
    values = 10.0**regimes * np.exp(np.random.default_rng(0).normal(0, 0.03, len(regimes)))
    assert reasons(values, "log") == reasons(values, "level") == {}


@pytest.mark.parametrize("frequency", ["D", "B"])
def test_filled_weekends_and_holidays_are_no_steps(frequency):
    filled = VIX.asfreq(frequency).ffill()
    steps = modelled(filled, "log").index
    assert steps.symmetric_difference(VIX.index).tolist() == [pd.Timestamp("2018-12-05")]  # a day of mourning
    assert data.cadence(steps).unit == "trading day"


def test_a_market_that_shuts_on_fridays_and_one_that_never_does():
    shifted = PRICES.set_axis(PRICES.index - pd.Timedelta(days=1))
    assert not (modelled(shifted.asfreq("D").ffill()).index.day_of_week == 4).any()
    assert reasons(PRICES.set_axis(pd.date_range("2001", periods=len(PRICES)))) == {}


def test_filled_nights_are_no_steps():
    bars = pd.DatetimeIndex([day + pd.Timedelta(hours=h) for day in PRICES.index[:100] for h in range(9, 17)])
    hourly = PRICES[:800].set_axis(bars)
    assert modelled(hourly.asfreq("h").ffill()).index.equals(bars[1:])


def test_blanks_and_holes_are_steps_with_no_change_across_them():
    blank = PRICES.mask(np.isin(np.arange(len(PRICES)), [301, *range(600, 1100)]))
    for series in (blank, blank.drop(blank.index[600:1100])):
        changes = modelled(series)
        assert changes.index.equals(PRICES.index[1:])
        assert np.flatnonzero(changes.isna()).tolist() == [300, 301, *range(599, 1100)]
    assert modelled(blank.reset_index(drop=True)).isna().sum() == 503
    monthly = PRICES.resample("ME").last()
    assert modelled(monthly.drop(monthly.index[20:23])).index.equals(monthly.index[1:])


def test_blank_weekends_and_holidays_are_no_steps():
    assert reasons(VIX.asfreq("D"), "log") == {}


def test_a_frozen_feed():
    frozen = PRICES.mask((np.arange(len(PRICES)) > 700) & (np.arange(len(PRICES)) < 720)).ffill()
    assert reasons(frozen) == dict.fromkeys(range(701, 720), "frozen")
    assert modelled(frozen.asfreq("D").ffill()).iloc[690:725].isna().sum() == 20
    assert reasons(PRICES.round(-1)[:700], "level") == {}


def test_keep_all_sets_nothing_aside():
    assert reasons(times(PRICES, 700, 10).asfreq("D").ffill(), keep_all=True) == {}


@pytest.mark.parametrize("transform", ["log-return", "log", "difference"])
def test_without_hindsight_no_later_row_changes_an_earlier_one(transform):
    dirty = times(times(times(PRICES, 500, 1.9), slice(600, 611), 100), 800, 10).asfreq("D").ffill()
    whole = reasons(dirty, transform, dirty.index[300])
    assert len(set(whole.values())) >= 3
    for size in (*range(698, 706), *range(838, 860, 3), *range(1119, 1125), 1800):
        assert reasons(dirty[:size], transform, dirty.index[300]) == {
            n: x for n, x in whole.items() if n < size
        }


def test_each_flag_names_its_dates():
    dirty = times(times(PRICES, 700, 10), slice(900, None), 0.5)
    found = flags(screened(dirty))
    assert [(each.reason, each.dates) for each in found] == [
        ("bad print", ["2003-09-08"]),
        ("split", ["2004-06-14"]),
    ]
    assert all(each.dates[0] in each.detail for each in found)


@pytest.mark.parametrize(("date", "count"), [("2062-01-03", 1), ("1902-01-03", 1)])
def test_a_mistyped_year_is_set_aside(date, count):
    reading = data.load(pd.concat([VIX, pd.Series([17.0], pd.DatetimeIndex([date]))]))
    assert reading.series.index.equals(VIX.index)
    assert (reading.skipped, flags(reading)[0].dates) == ({"stray date": count}, [date])


def test_a_simulation_may_run_into_the_future():
    assert len(data.read(PRICES.set_axis(pd.bdate_range(pd.Timestamp.today().date(), periods=1500)))) == 1500


def test_staleness_allows_for_weekends_holidays_and_the_cadence():
    ages = [stale_after_days(VIX.resample(rule).last().dropna().index) for rule in ("D", "W", "MS")]
    assert ages == [5, 19, 84]
    assert stale_after_days(pd.date_range("2020", periods=99)) == 3


@pytest.mark.parametrize(
    ("name", "transform"),
    [("vix-daily", "log"), ("vix-daily", "log-return"), ("series/sp500_daily_1927", "log-return")],
)
def test_real_crashes_are_kept(name, transform):
    series = data.read(shared(f"{name}.csv"))
    for until in (None, series.index[250]):
        assert not [flag for flag in flags(screened(series, transform, until)) if flag.set_aside]


def test_the_clean_panel_loses_nothing_and_apples_halving_is_named_as_a_doubt():
    panel = pd.read_csv(shared("panel/us_stocks.csv.gz"), index_col=0, parse_dates=True)
    found = {name: flags(screened(panel[name])) for name in panel}
    assert not [flag for each in found.values() for flag in each if flag.set_aside]
    assert (found["AAPL"][0].dates, "cannot tell" in found["AAPL"][0].detail) == (["2000-09-29"], True)


def test_heavy_tails_around_zero_are_no_change_of_units():
    for rng in map(np.random.default_rng, range(20)):
        noise = pd.Series(rng.standard_t(3, 3000))
        found = [*reasons(noise, "level").values(), *reasons(noise.cumsum(), "difference").values()]
        assert found in ([], ["bad print"])


def test_a_crash_that_is_only_near_three_for_two_is_kept():
    assert "split" not in reasons(times(PRICES, slice(700, None), 0.625)).values()


def test_many_slipped_decimal_points_are_all_bad_prints():
    rows = list(range(50, 850, 80))
    assert reasons(times(VIX[:771], rows, 10), "log") == dict.fromkeys(rows, "bad print")


@pytest.mark.parametrize("factor", [0.4, 2.3])
def test_an_unheard_of_newest_price_waits_for_the_next(factor):
    calm = PRICES**0.3
    assert reasons(times(calm, -1, factor)) == {len(PRICES) - 1: "unconfirmed"}


def test_new_units_that_last_stay_out_of_a_backtest():
    found = reasons(times(VIX[:700], slice(200, None), 100), "log", VIX.index[150])
    assert sorted(found) == list(range(200, 700))


def test_dirty_rows_do_not_sway_the_transform():
    def chosen(series):
        return data.choose_transform(data.load(series.rename("x")))[0]

    assert chosen(times(PRICES[:400], [50, 150, 250, 399], 0)) == "log-return"
    assert chosen(VIX["2012":"2015"].asfreq("D").ffill()) == chosen(VIX["2012":"2015"]) == "log"
