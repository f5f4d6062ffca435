import numpy as np
import pandas as pd
import pytest

import regimecast as rc
from regimecast.data import Reading
from regimecast.evaluation.common_cells import CommonCells
from regimecast.model import resolve

DAYS = pd.bdate_range("2020-01-06", periods=200, name="date")
JOINT = rc.Spec(regimes=1, transform="difference")
POOLED = JOINT.replace(pooled=True)


def problems(specs, *calendars):
    rng = np.random.default_rng(0)
    readings = [
        Reading(pd.Series(rng.normal(size=len(dates)).cumsum(), dates, name=name))
        for name, dates in zip("ab", calendars, strict=False)
    ]
    return [resolve(readings, spec) for spec in specs]


def counts(specs, *calendars, first=None):
    """Count the common cells at each step."""
    cells = CommonCells.of(problems(specs, *calendars), first)
    return pd.Series(cells.is_common.sum(axis=1), cells.calendar)[cells.steps]


def test_a_pooled_model_adds_up_its_series():
    joint, pooled = problems([JOINT, POOLED], DAYS, DAYS)
    cells = CommonCells.of([joint, pooled])
    assert cells.total([pd.Series(-1.0, DAYS[1:]), pd.Series(-2.0, DAYS[1:])]).tolist() == [-3] * 199
    assert cells.total([pd.Series(-3.0, DAYS[1:])]).tolist() == [-3] * 199


def test_a_change_across_one_series_holiday_is_left_out_of_the_pooled_score_too():
    open_days = DAYS.drop(DAYS[100])
    cells = CommonCells.of(problems([JOINT, POOLED], DAYS, open_days))
    totals = cells.total([pd.Series(-1.0, DAYS[1:]), pd.Series(-2.0, open_days[1:])])
    assert totals[DAYS[99:103]].tolist() == [-3, -1, -1, -3]


def test_only_the_time_that_a_joint_model_covers_counts():
    found = counts([JOINT, POOLED], DAYS, DAYS[50:150])
    assert found.index.equals(DAYS[51:])
    assert found.tolist() == [2] * 99 + [1] * 50
    assert counts([POOLED], DAYS, DAYS[50:150]).sum() == 199 + 99
    assert counts([JOINT, POOLED], DAYS, DAYS[50:150], first=DAYS[140]).sum() == 60 + 10


def test_a_change_since_friday_is_not_set_against_one_since_sunday():
    every_day = pd.date_range(DAYS[0], DAYS[-1], name="date")
    found = counts([JOINT, POOLED], DAYS, every_day)
    assert found.index.equals(DAYS[DAYS.day_of_week > 0])
    assert (found == 2).all()


def test_weeks_are_matched_whatever_day_dates_them():
    mondays = pd.date_range("2020-01-06", periods=100, freq="7D", name="date")
    fridays = mondays + pd.Timedelta(days=4)
    cells = CommonCells.of(problems([JOINT, POOLED], mondays, fridays))
    totals = cells.total([pd.Series(np.arange(99.0), mondays[1:]), pd.Series(0.5, fridays[1:])])
    assert totals.index.equals(fridays[1:])
    assert totals.tolist() == (np.arange(99) + 0.5).tolist()


def test_a_step_goes_if_two_joint_models_predict_different_cells_of_it():
    level = rc.Spec(regimes=1, transform="level")
    found = counts([level, JOINT], DAYS, DAYS.drop(DAYS[100]))
    assert found.index.equals(DAYS[1:].drop(DAYS[101]))
    assert found[DAYS[100]] == 1


@pytest.mark.parametrize("lags", [1, 5])
def test_the_steps_that_lags_use_up_are_left_out_for_all(lags):
    level = rc.Spec(regimes=1, transform="level")
    assert counts([level, level.replace(mean={"lags": lags})], DAYS).index.equals(DAYS[lags:])


def test_a_step_that_one_model_caps_can_be_left_out_for_all():
    values = pd.Series(np.random.default_rng(0).normal(size=200).cumsum(), DAYS, name="a")
    values[DAYS[100] :] += 60
    level, change = (
        resolve([Reading(values)], rc.Spec(regimes=1, transform=name)) for name in ("level", "difference")
    )
    assert not level.observations.is_capped.any()
    assert CommonCells.of([level, change]).steps.equals(DAYS[1:])
    assert CommonCells.of([level, change], skip_capped=True).steps.equals(DAYS[1:].drop(DAYS[100]))
