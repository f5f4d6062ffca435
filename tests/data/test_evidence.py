"""What a file's other columns prove of a jump in its close."""

import numpy as np
import pandas as pd
import pytest
from support import planted_prices, shared

from regimecast import data
from regimecast.data.screening.screen import reasons_of

PRICE = data.TRANSFORMS["log-return"]
TRUE = planted_prices(400)
DATE = TRUE.index[300]
ON_THE_DAY = TRUE.index == DATE
HALVED = TRUE.mask(TRUE.index >= DATE, TRUE / 2)


def screened(tmp_path, columns, close=HALVED, **options):
    pd.DataFrame({"Close": close} | columns).to_csv(tmp_path / "acme.csv")
    return data.screen(data.load(tmp_path / "acme.csv", data.ReadOptions(**options)), PRICE)


def bars(close, width=0.01, volume=1000.0):
    return {"High": close * (1 + width), "Low": close * (1 - width), "Volume": volume}


PROOFS = {
    "Adj Close": TRUE / 2,
    "Stock Splits": 2.0 * ON_THE_DAY,
    "split_coefficient": 1.0 + ON_THE_DAY,
    "Split": np.where(ON_THE_DAY, "2:1", ""),
    "Split ratio": np.where(ON_THE_DAY, 0.5, np.nan),
    "adj_factor": 1.0 + (TRUE.index >= DATE),
    "Change %": (100 * TRUE.pct_change()).map("{:.2f}%".format, na_action="ignore"),
    "pct_chg": TRUE.pct_change().round(5),
    "Change": (TRUE.diff() * HALVED / TRUE).round(3),
    "Prev Close": TRUE.shift() * HALVED / TRUE,
    "RET": TRUE.pct_change(),
}


@pytest.mark.parametrize("name", PROOFS)
def test_a_proven_split_is_taken_out_and_the_days_own_move_stays(name, tmp_path):
    reading = screened(tmp_path, {name: PROOFS[name]}, column="Close")
    assert reasons_of(reading).to_dict() == {DATE: "split"}
    assert reading.series.equals(HALVED.rename("acme"))
    np.testing.assert_allclose(data.on_steps(reading, PRICE)["modelled"], PRICE.apply(TRUE), atol=1e-4)


def test_a_split_that_is_only_flagged_loses_its_days_move(tmp_path):
    steps = data.on_steps(screened(tmp_path, {"is_split": ON_THE_DAY}), PRICE)
    assert steps.index[steps["modelled"].isna()].tolist() == [DATE]


def test_the_users_word_overrules_the_file(tmp_path):
    assert reasons_of(screened(tmp_path, {"Split": PROOFS["Split"]}, real=DATE)).empty


@pytest.mark.parametrize("close", [TRUE, TRUE.mask(TRUE.index >= DATE, 0.9 * TRUE)])
def test_a_split_column_beside_closes_that_allow_for_it_changes_nothing(close, tmp_path):
    assert reasons_of(screened(tmp_path, {"Stock Splits": 2.0 * ON_THE_DAY}, close)).empty


@pytest.mark.parametrize(
    "columns",
    [
        {"Adj Close": HALVED * 0.9},
        {"Change %": 100 * HALVED.pct_change()},
        bars(HALVED, width=np.where(ON_THE_DAY, 0.08, 0.01)),
        bars(HALVED, volume=np.where(ON_THE_DAY, "1.5M", "90.2K")),
    ],
)
def test_a_crash_that_the_file_bears_out_is_in_no_doubt(columns, tmp_path):
    assert reasons_of(screened(tmp_path, columns, column="Close")).empty


@pytest.mark.parametrize(
    "columns",
    [
        bars(HALVED, volume=np.where(TRUE.index >= DATE, 4000, 1000)),  # as after a split
        bars(HALVED, width=np.where(ON_THE_DAY, 0.015, 0.005)),  # wide for the share, but not for the jump
        {"Return": HALVED.pct_change()},
        {"pct_change": HALVED.pct_change()},
        {"Change": np.random.default_rng(0).normal(size=len(TRUE))},  # of something else
        {"Volume": "unknown"},
    ],
)
def test_columns_that_prove_nothing_leave_the_doubt(columns, tmp_path):
    assert reasons_of(screened(tmp_path, columns)).to_dict() == {DATE: "possible split"}


def test_a_crash_on_a_row_that_the_file_lacks_is_no_split(tmp_path):
    crashed = TRUE.mask(TRUE.index >= DATE, TRUE * 0.6)
    frame = pd.DataFrame({"Close": crashed, "Change %": 100 * crashed.pct_change()}).drop(DATE)
    assert "split" not in reasons_of(data.screen(data.load(frame), PRICE)).tolist()


@pytest.mark.parametrize("row", range(300, 307))
def test_nor_is_it_in_a_market_that_trades_every_day(row):
    coin = TRUE.set_axis(pd.date_range("2001", periods=len(TRUE)))
    coin.iloc[row:] *= 0.8
    frame = pd.DataFrame({"Close": coin, "Change %": 100 * coin.pct_change()}).drop(coin.index[row])
    assert reasons_of(data.screen(data.load(frame), PRICE)).empty


def test_a_futures_roll_is_no_split_though_the_vendors_change_leaves_it_out(tmp_path):
    rolled = TRUE.mask(TRUE.index >= DATE, 0.85 * TRUE)
    pd.DataFrame({"Price": rolled, "Change %": 100 * TRUE.pct_change()}).to_csv(tmp_path / "Corn Futures.csv")
    assert reasons_of(data.screen(data.load(tmp_path / "Corn Futures.csv"), PRICE)).empty


def test_flat_closes_on_fresh_volume_are_no_dead_feed(tmp_path):
    flat = TRUE.mask(TRUE.index > TRUE.index[-13]).ffill()
    volumes = pd.Series(np.random.default_rng(0).integers(1000, 9000, len(TRUE)), TRUE.index)
    assert reasons_of(screened(tmp_path, {"Volume": volumes}, flat)).empty
    for dead in (volumes.where(flat.diff() != 0, 0), volumes.where(flat.diff() != 0).ffill()):
        assert set(reasons_of(screened(tmp_path, {"Volume": dead}, flat))) == {"frozen"}


def test_a_slipped_newest_close_waits_however_busy_its_day(tmp_path):
    slipped = TRUE.mask(ON_THE_DAY, TRUE / 10)[:DATE]
    columns = pd.DataFrame(bars(TRUE, width=np.where(ON_THE_DAY, 0.08, 0.01)))[:DATE]
    assert reasons_of(screened(tmp_path, dict(columns), slipped)).to_dict() == {DATE: "unconfirmed"}


def test_each_ticker_of_a_wide_frame_has_its_own_evidence():
    fields = {"Close": {"A": HALVED, "B": HALVED}, "Adj Close": {"A": TRUE / 2, "B": HALVED}}
    frame = pd.concat({name: pd.DataFrame(own) for name, own in fields.items()}, axis=1, sort=True)
    found = [data.screen(data.load(frame, data.ReadOptions(f"Close {x}")), PRICE) for x in "AB"]
    assert [reasons_of(each).tolist() for each in found] == [["split"], []]


def test_letvs_bonus_issue_is_proven_by_the_vendors_change():
    reading = data.load(shared("events/leshi_300104.csv"))
    assert data.choose_transform(reading)[0] == "log-return"
    changes = data.on_steps(data.screen(reading, PRICE), PRICE)["modelled"]
    assert np.expm1(changes["2015-05-13"]) == pytest.approx(0.0139, abs=1e-4)


def test_cassavas_jumps_are_shown_real_by_volume_and_range_alone():
    frame = pd.read_csv(shared("events/sava_yahoo.csv")).drop(columns="Adj Close")
    assert reasons_of(data.screen(data.load(frame), PRICE)).empty
    closes_alone = reasons_of(data.screen(data.load(frame[["Date", "Close"]]), PRICE))
    assert set(closes_alone) == {"possible split"}


@pytest.mark.parametrize("folder", ["events", "ohlc"])
def test_no_real_move_is_excluded(folder):
    for path in sorted(shared(folder).glob("*.csv")):
        reading = data.load(path)
        transform = data.TRANSFORMS[data.choose_transform(reading)[0]]
        found = reasons_of(data.screen(reading, transform))
        moved = reading.series.diff().reindex(found.index).fillna(0) != 0
        expected = ["split"] if path.stem == "leshi_300104" else []
        assert found[moved | ~found.isin(["filled", "missing"])].tolist() == expected, path.name
