"""What is excluded, what is kept in doubt, and what is left alone."""

import numpy as np
import pandas as pd
import pytest
from support import planted_levels, planted_prices, shared

import regimecast as rc
from regimecast import data
from regimecast.api.resolving import resolve_problem
from regimecast.data.screening.account import flags, newest_set_aside, recent_doubts
from regimecast.data.screening.calendars import stale_after_days
from regimecast.data.screening.reasons import action_of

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


def modelled(series, transform="log-return", **options):
    return data.on_steps(screened(series, transform, **options), data.TRANSFORMS[transform])["modelled"]


def times(series, rows, factor):
    changed = series.copy()
    changed.iloc[rows] *= factor
    return changed


@pytest.mark.parametrize("ratio", [2, 3, 4, 7, 10, 20, 1 / 2, 1 / 10])
def test_closes_that_match_a_split_are_kept_in_doubt_until_the_user_says(ratio):
    for row in np.random.default_rng(0).integers(15, 1490, 8).tolist():
        split, date = times(PRICES, slice(row, None), 1 / ratio), PRICES.index[row]
        assert reasons(split) == {row: "possible split"}
        assert reasons(split, real=date) == {}
        np.testing.assert_allclose(modelled(split), np.log(split).diff().dropna())
        assert reasons(split, splits=date) == {row: "split"}
        assert screened(split, splits=date).series.equals(split)
        expected = modelled(PRICES).mask(PRICES.index[1:] == date)
        np.testing.assert_allclose(modelled(split, splits=date), expected, atol=1e-12)


@pytest.mark.parametrize("name", ["Adj Close", "EURUSD", "Brent futures", "Composite index"])
def test_only_unadjusted_shares_and_funds_may_have_split(name):
    halved = times(PRICES, slice(700, None), 0.5)
    assert reasons(halved.rename(name)) == {}
    assert reasons(halved.rename("Natural Gas Fund")) == {700: "possible split"}


LEVELS_AND_CHANGES = [(PRICES, "log-return"), (VIX, "log"), (VIX, "level"), (YIELDS, "difference")]


@pytest.mark.parametrize("factor", [10, 0.1, 100])
@pytest.mark.parametrize(("series", "transform"), LEVELS_AND_CHANGES)
def test_a_slipped_decimal_point_is_a_bad_print(series, transform, factor):
    assert reasons(times(series, 700, factor), transform) == {700: "bad print"}
    assert reasons(times(series, 700, factor), transform, real=series.index[700]) == {}


@pytest.mark.parametrize("factor", [2, 4.3, 0.3])
@pytest.mark.parametrize(("series", "transform"), LEVELS_AND_CHANGES)
def test_any_other_spike_may_be_real(series, transform, factor):
    assert reasons(times(series, 700, factor), transform) == {}


def test_the_change_across_a_bad_print_counts():
    expected = np.log(PRICES.drop(PRICES.index[700])).diff().dropna()
    pd.testing.assert_series_equal(modelled(times(PRICES, 700, 10)).dropna(), expected, check_names=False)


def test_pounds_among_pence():
    stretch = slice(700, 711)
    assert reasons(times(PRICES, stretch, 0.01)) == dict.fromkeys([700, 711], "change of units")
    np.testing.assert_allclose(modelled(times(PRICES, stretch, 0.01)), modelled(PRICES), atol=1e-12)
    for series, transform in ((VIX, "log"), (YIELDS, "difference")):
        assert reasons(times(series, stretch, 0.01), transform) == dict.fromkeys(
            range(700, 711), "other units"
        )


@pytest.mark.parametrize("first", [0.1, 10])
def test_a_crash_of_nine_tenths_and_a_reverse_split_do_not_undo_each_other(first):
    both = times(PRICES, slice(700, 900), first)
    assert reasons(both) == dict.fromkeys([700, 900], "possible split")
    assert reasons(both.rename("Adj Close")) == dict.fromkeys([700, 900], "change of units")
    assert reasons(times(PRICES, slice(700, 900), first**2)) == dict.fromkeys([700, 900], "change of units")

    brief = times(PRICES, slice(700, 711), first)
    assert reasons(brief) == dict.fromkeys([700, 711], "change of units")
    assert reasons(brief, real=PRICES.index[700]) == {711: "possible split"}


def test_a_squeeze_that_is_only_roughly_tenfold_is_kept():
    found = reasons(times(PRICES, slice(700, 703), 8.9).rename("Adj Close"))
    assert not any(map(action_of, found.values()))


@pytest.mark.parametrize("rows", [range(200), range(600, 700), range(1100, 1259)])
def test_a_long_stretch_in_other_units_is_a_question(rows):
    dirty = times(VIX, list(rows), 100)
    period = f"{VIX.index[rows[0]].date()}..{VIX.index[rows[-1]].date()}"
    with pytest.raises(rc.InputError, match=rf'exclude=\["{period}"\] or real='):
        resolve_problem(dirty, None, None)
    assert reasons(dirty, "log", exclude=period) == dict.fromkeys(rows, "as asked")
    assert reasons(dirty, "log", real=period) == {}


def test_a_level_that_rises_tenfold_and_stays_is_kept():
    risen = times(VIX, slice(900, None), 10)
    assert reasons(risen, "log") == {900: "possible change of units"}
    np.testing.assert_allclose(modelled(risen, "log"), np.log(risen))


def test_a_price_that_is_not_positive():
    assert reasons(times(PRICES, 700, -1)) == {700: "not positive"}
    assert reasons(times(VIX, 700, 0), "log") == {700: "not positive"}
    assert data.choose_transform(data.load(times(VIX, 700, 0)))[0] == "log"


@pytest.mark.parametrize(("series", "transform"), LEVELS_AND_CHANGES)
def test_only_a_power_of_ten_waits_for_the_next_row(series, transform):
    slipped = times(series, slice(700, None), 0.1)
    assert reasons(slipped[:701], transform) == {700: "unconfirmed"}
    assert modelled(slipped[:701], transform).index[-1] == series.index[699]
    assert modelled(slipped[:702], transform).notna().all()
    for factor in (0.2, 0.4, 2.3, 4):
        assert modelled(times(series[:701], 700, factor), transform).index[-1] == series.index[700]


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


def test_a_change_counts_across_a_blank_but_not_across_a_hole():
    blank = PRICES.mask(np.isin(np.arange(len(PRICES)), [301, *range(600, 1100)]))
    for series in (blank, blank.drop(blank.index[600:1100])):
        changes = modelled(series)
        assert changes.index.equals(PRICES.index[1:])
        assert np.flatnonzero(changes.isna()).tolist() == [300, *range(599, 1100)]
        assert changes.iloc[301] == pytest.approx(np.log(PRICES.iloc[302] / PRICES.iloc[300]))
    assert modelled(blank.reset_index(drop=True)).isna().sum() == 502
    monthly = PRICES.resample("ME").last()
    assert modelled(monthly.drop(monthly.index[20:23])).index.equals(monthly.index[1:])


def test_blank_weekends_and_holidays_are_no_steps():
    assert reasons(VIX.asfreq("D"), "log") == {}


@pytest.mark.parametrize(("days", "counts"), [(5, True), (6, False)])
def test_a_change_counts_across_up_to_five_blank_or_excluded_weekdays(days, counts):
    gap = PRICES.index[300 : 300 + days]
    for changes in (
        modelled(PRICES.mask(PRICES.index.isin(gap))),
        modelled(PRICES, exclude=[(gap[0], gap[-1])]),
    ):
        assert changes[gap].isna().all()
        assert changes.notna()[PRICES.index[300 + days]] == counts


@pytest.mark.parametrize("resumed", [330, 420])
def test_a_crash_counts_when_trading_resumes_after_a_halt(resumed):
    halted = times(PRICES, slice(resumed, None), 0.2).drop(PRICES.index[300:resumed])
    expected = np.log(halted.iloc[300] / halted.iloc[299])
    assert modelled(halted)[PRICES.index[resumed]] == pytest.approx(expected)


def test_a_split_during_a_halt_is_a_doubt_though_the_price_drifted_too():
    halted = times(PRICES, slice(330, None), 0.56 * PRICES.iloc[299] / PRICES.iloc[330])
    assert "possible split" in reasons(halted.drop(PRICES.index[300:330])).values()


def held(series, *spells):
    rows = [row for first, last in spells for row in range(first, last)]
    return series.mask(np.isin(np.arange(len(series)), rows)).ffill()


def test_a_dead_feed():
    frozen = held(PRICES, (701, 720))
    assert reasons(frozen) == dict.fromkeys(range(701, 720), "frozen")
    assert modelled(frozen.asfreq("D").ffill()).iloc[690:725].isna().sum() == 20
    assert reasons(frozen, real=PRICES.index[705]) == {}
    assert newest_set_aside(screened(frozen[:715]))


def test_a_long_flat_spell_is_kept_and_asked_about_while_it_lasts():
    flat = held(PRICES, (701, 900))
    assert reasons(flat) == dict.fromkeys(range(701, 900), "possible dead feed")
    assert modelled(flat).notna().all()
    assert recent_doubts(screened(flat[:850]), flat.index[:850])
    assert not recent_doubts(screened(flat), flat.index)


def test_coarse_ticks_and_a_strategy_in_cash_are_data():
    assert reasons(PRICES.round(-1)[:700], "level") == {}
    returns = PRICES.pct_change().dropna()
    returns.iloc[np.r_[200:215, 400:520, 900:908, 1400:1499]] = 0
    assert reasons(returns, "already-returns") == {}
    assert set(reasons((1 + returns).cumprod()).values()) == set()


def test_keep_all_sets_nothing_aside():
    assert reasons(times(PRICES, 700, 10).asfreq("D").ffill(), keep_all=True) == {}


@pytest.mark.parametrize("transform", ["log-return", "log", "difference"])
def test_without_hindsight_no_later_row_changes_an_earlier_one(transform):
    dirty = times(times(times(PRICES, 500, 1.9), slice(600, 611), 100), 800, 10)
    dirty = held(dirty, (1200, 1230)).asfreq("D").ffill()
    whole = reasons(dirty, transform, dirty.index[300])
    assert len(set(whole.values())) >= 3
    for size in (*range(698, 706), *range(838, 860, 3), *range(1119, 1125), *range(1680, 1725, 4), 1800):
        assert reasons(dirty[:size], transform, dirty.index[300]) == {
            n: x for n, x in whole.items() if n < size
        }


def test_each_flag_names_its_dates():
    dirty = times(times(PRICES, 700, 10), slice(900, None), 0.5)
    found = flags(screened(dirty))
    assert [(each.reason, each.dates) for each in found] == [
        ("bad print", ["2003-09-08"]),
        ("possible split", ["2004-06-14"]),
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
    for until in (None, panel.index[250]):
        found = {name: flags(screened(panel[name], "log-return", until)) for name in panel}
        assert not [flag for each in found.values() for flag in each if flag.set_aside]
        assert (found["AAPL"][0].reason, found["AAPL"][0].dates) == ("possible split", ["2000-09-29"])


def test_heavy_tails_around_zero_are_no_change_of_units():
    for rng in map(np.random.default_rng, range(20)):
        noise = pd.Series(rng.standard_t(3, 3000))
        found = [*reasons(noise, "level").values(), *reasons(noise.cumsum(), "difference").values()]
        assert not any(map(action_of, found))


def test_many_slipped_decimal_points_are_all_bad_prints():
    rows = list(range(50, 850, 80))
    assert reasons(times(VIX[:772], rows, 10), "log") == dict.fromkeys(rows, "bad print")
    assert reasons(times(VIX[:771], rows, 10), "log")[770] == "unconfirmed"


def test_a_backtest_waits_one_row_for_new_units_and_no_longer():
    found = reasons(times(VIX[:700], slice(200, None), 100), "log", VIX.index[150])
    assert found == {200: "unconfirmed", 201: "possible change of units"}


def test_screening_comes_before_thinning():
    weekly = np.log(data.read(PRICES, every="week")).diff().dropna()
    wednesday, friday = 702, 704
    filled = modelled(PRICES.asfreq("D").ffill(), every="week")
    pd.testing.assert_series_equal(filled, weekly, check_names=False)

    misprinted = modelled(times(PRICES, friday, 10), every="week")
    assert misprinted.notna().all()
    assert misprinted.index.difference(weekly.index).tolist() == [PRICES.index[friday - 1]]

    split = times(PRICES, slice(wednesday, None), 0.5)
    assert reasons(split, every="week") == {wednesday: "possible split"}
    expected = weekly.copy()
    expected[PRICES.index[friday]] -= modelled(PRICES)[PRICES.index[wednesday]]
    np.testing.assert_allclose(
        modelled(split, every="week", splits=PRICES.index[wednesday]), expected, atol=1e-12
    )


def test_a_bad_newest_print_leaves_the_week_its_last_good_close():
    slipped = times(PRICES[:705], 704, 10)
    assert modelled(slipped, every="week").index[-1] == PRICES.index[703]
    assert newest_set_aside(screened(slipped, every="week"))


@pytest.mark.parametrize(
    "period",
    [
        "2003-09-08..2003-09-10",
        "2003-09-08:2003-09-10",
        "2003-09-08 to 2003-09-10",
        [("2003-09-08", "2003-09-10")],
        [(pd.Timestamp("2003-09-08"), np.datetime64("2003-09-10"))],
        ["2003-09-08", "20030909", "2003/09/10"],
    ],
)
def test_a_period_as_people_write_it(period):
    assert reasons(PRICES, exclude=period) == dict.fromkeys(range(700, 703), "as asked")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"exclude": "09/08/2003"}, "not a date"),
        ({"exclude": ("2003-09-08", "2003-09-10")}, "two dates or a period"),
        ({"exclude": "2004..2003"}, "ends before it starts"),
        ({"exclude": "1990..2030"}, "leaves nothing"),
        ({"splits": "2003-09-08..2003-09-10"}, "one date"),
        ({"splits": "2003-09-08", "real": "2003-09-08"}, "both"),
    ],
)
def test_a_faulty_declaration_is_refused(options, cause):
    with pytest.raises(rc.InputError, match=cause):
        screened(PRICES, **options)


def test_dirty_rows_do_not_sway_the_transform():
    def chosen(series):
        return data.choose_transform(data.load(series.rename("x")))[0]

    assert chosen(times(PRICES[:400], [50, 150, 250, 399], 0)) == "log-return"
    assert chosen(VIX["2012":"2015"].asfreq("D").ffill()) == chosen(VIX["2012":"2015"]) == "log"


def test_a_reverse_split_does_not_sway_the_transform():
    panel = pd.read_csv(shared("panel/us_stocks.csv.gz"), index_col=0, parse_dates=True)["2017":"2019"]
    for name in ("GE", "PG"):
        split = times(panel[name], slice(368, None), 20)
        assert data.choose_transform(data.load(split))[0] == "log-return"


def test_a_peg_is_a_price_though_it_reverts():
    yuan = data.read(shared("events/usdcny_fred.csv"))["2000":"2005-07-22"]
    assert data.choose_transform(data.load(yuan.rename("x")))[0] == "log-return"
