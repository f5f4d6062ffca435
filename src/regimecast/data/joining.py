"""Putting several series on one calendar."""

from collections.abc import Sequence
from functools import reduce

import pandas as pd

from regimecast.data.screening.steps import Moves, rows_of, with_modelled
from regimecast.data.series.cadences import CALENDAR_UNITS, Cadence, cadence, open_weekdays
from regimecast.data.series.reading import Reading
from regimecast.data.series.transforms import Transform
from regimecast.errors import InputError

_FREQUENCIES = {"week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_EVENT_SDS = 3


def joined(readings: Sequence[Reading], transforms: Sequence[Transform]) -> list[pd.DataFrame]:
    """Return each series' steps on the dates that any of them has, from when all have begun.

    Changes are taken after the join, so one may span a date that only its own series lacks.
    """
    tables = [rows_of(reading) for reading in readings]
    shared_cadence = common_cadence(readings, [table.index for table in tables])
    if shared_cadence.unit in _FREQUENCIES:
        tables = _dated_by_period(tables, _FREQUENCIES[shared_cadence.unit])
    elif shared_cadence.step_seconds and shared_cadence.unit not in CALENDAR_UNITS:
        tables = _on_shared_weekdays(tables)
    dates = _joint_dates(tables)
    tables = [table.reindex(dates) for table in tables]

    moves = list(map(Moves.of, tables, transforms))
    is_counted = _counted_moves(moves, readings[0].bridges_gaps)
    frames = list(map(with_modelled, tables, transforms, moves, is_counted))

    previous = dates.to_series().shift()
    first = max(frame.index[0] for frame in frames)
    last = max(frame.index[-1] for frame in frames)
    steps = previous.loc[first:last].index
    return [frame.reindex(steps).assign(previous=previous) for frame in frames]


def common_cadence(readings: Sequence[Reading], indexes: Sequence[pd.Index]) -> Cadence:
    """Return the cadence of the first index, and refuse any other that differs from it.

    Days and trading days count as the same.
    """
    cadences = [cadence(index) for index in indexes]
    units = [each.unit.removeprefix("trading ") for each in cadences]
    for n in range(1, len(indexes)):
        if indexes[n].name != indexes[0].name or units[n] != units[0]:
            first = _describe_cadence(readings[0], cadences[0])
            other = _describe_cadence(readings[n], cadences[n])
            raise InputError(f"the series differ in cadence: {first}, and {other}. --every can thin a series")
    return cadences[0]


def _describe_cadence(reading: Reading, steps: Cadence) -> str:
    if not steps.step_seconds:
        return f"{reading.series.name} has no dates"
    return f"{reading.series.name} has a value each {steps.unit}"


def _dated_by_period(tables: list[pd.DataFrame], frequency: str) -> list[pd.DataFrame]:
    """Date each week or month by the latest day that any series gives it, when all its values are known."""
    periods_by_table = [pd.DatetimeIndex(table.index).to_period(frequency) for table in tables]
    dates_by_table = [
        pd.Series(table.index, periods) for table, periods in zip(tables, periods_by_table, strict=True)
    ]
    latest_dates = pd.concat(dates_by_table).groupby(level=0).max()
    dated = []
    for table, periods in zip(tables, periods_by_table, strict=True):
        dates = pd.Index(latest_dates[periods], name="date")
        dated.append(table.set_axis(dates)[~periods.duplicated(keep="last")])
    return dated


def _on_shared_weekdays(tables: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Keep the days of the week on which every series trades."""
    shared = set(range(7))
    for table in tables:
        shared &= set(open_weekdays(pd.DatetimeIndex(table.index)))
    return [table[pd.DatetimeIndex(table.index).day_of_week.isin(shared)] for table in tables]


def _joint_dates(tables: list[pd.DataFrame]) -> pd.Index:
    """Return the dates on which any series has a value, and those that are a step of every series."""
    dates_with_values = [table.index[table["as_read"].notna()] for table in tables]
    with_any_value = reduce(pd.Index.union, dates_with_values)
    steps_of_all = reduce(pd.Index.intersection, [table.index for table in tables])
    return with_any_value.union(steps_of_all)


def _counted_moves(moves: Sequence[Moves], bridges_gaps: bool) -> list[pd.Series]:
    """Mark the moves of each series that count.

    A move across a series' own holiday would be set against the others' moves over a single step, which
    distorts the correlations. So it counts only if it is large enough to be an event.
    """
    if not bridges_gaps:
        return [each.skipped == 0 for each in moves]
    skipped = pd.concat([each.skipped for each in moves], axis="columns", sort=True)
    fewest_skipped = skipped.min(axis="columns")
    marks = []
    for each in moves:
        is_counted = each.is_counted
        has_shared_gap = each.skipped == fewest_skipped[each.skipped.index]
        if not has_shared_gap.iloc[1:].all():
            is_counted = is_counted & (has_shared_gap | each.is_event(_EVENT_SDS))
        marks.append(is_counted)
    return marks
