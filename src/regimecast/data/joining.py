"""Several series on one calendar."""

from collections.abc import Sequence
from functools import reduce

import pandas as pd

from regimecast.data.screening.steps import Moves, rows_of, with_modelled
from regimecast.data.series.cadences import CALENDAR_UNITS, Cadence, cadence, open_weekdays
from regimecast.data.series.reading import Reading
from regimecast.data.series.transforms import Transform
from regimecast.errors import InputError

_PERIODS = {"week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_EVENT_SDS = 3


def joined(readings: Sequence[Reading], transforms: Sequence[Transform]) -> list[pd.DataFrame]:
    """Each one's steps on the dates of any, from when all have begun.

    Changes are taken after the join, so one may span a date that only its own series lacks.
    """
    tables = [rows_of(reading) for reading in readings]
    steps = common_cadence(readings, [table.index for table in tables])
    if steps.unit in _PERIODS:
        tables = _by_period(tables, _PERIODS[steps.unit])
    elif steps.step_seconds and steps.unit not in CALENDAR_UNITS:
        shared = set.intersection(*(set(open_weekdays(pd.DatetimeIndex(table.index))) for table in tables))
        tables = [table[pd.DatetimeIndex(table.index).day_of_week.isin(shared)] for table in tables]
    index = reduce(pd.Index.union, (table.index[table["as_read"].notna()] for table in tables))
    index = index.union(reduce(pd.Index.intersection, (table.index for table in tables)))
    tables = [table.reindex(index) for table in tables]
    moves = list(map(Moves.of, tables, transforms))
    counts = _counted(moves) if readings[0].bridges_gaps else [each.skipped == 0 for each in moves]
    own = list(map(with_modelled, tables, transforms, moves, counts))
    previous = index.to_series().shift()
    first, last = max(each.index[0] for each in own), max(each.index[-1] for each in own)
    return [each.reindex(previous.loc[first:last].index).assign(previous=previous) for each in own]


def _counted(moves: Sequence[Moves]) -> list[pd.Series]:
    """Which moves of each series count.

    One across its own holiday would be set against the others' moves over a single step, which distorts the
    correlations. So it counts only if it is large enough to be an event.
    """
    skipped = pd.concat([each.skipped for each in moves], axis="columns", sort=True)
    shortest = skipped.min(axis="columns")
    counts = []
    for each in moves:
        is_shared = each.skipped == shortest[each.skipped.index]
        if is_shared.iloc[1:].all():
            counts.append(each.counts)
        else:
            counts.append(each.counts & (is_shared | each.is_event(_EVENT_SDS, grows_with_the_gap=False)))
    return counts


def common_cadence(readings: Sequence[Reading], indexes: Sequence[pd.Index]) -> Cadence:
    found = [cadence(index) for index in indexes]
    kinds = [
        (index.name, each.unit.removeprefix("trading ")) for index, each in zip(indexes, found, strict=True)
    ]
    if (other := next((n for n, kind in enumerate(kinds) if kind != kinds[0]), None)) is None:
        return found[0]
    rhythms = [f"a value each {each.unit}" if each.step_seconds else "no dates" for each in found]
    one, another = (f"{readings[n].series.name} has {rhythms[n]}" for n in (0, other))
    raise InputError(f"the series differ in cadence: {one}, and {another}. --every can thin a series")


def _by_period(tables: list[pd.DataFrame], period: str) -> list[pd.DataFrame]:
    """Vendors date a week or a month by different days. It gets the latest, by which all are known."""
    periods = [pd.DatetimeIndex(table.index).to_period(period) for table in tables]
    dates = pd.concat(pd.Series(table.index, own) for table, own in zip(tables, periods, strict=True))
    dates = dates.groupby(level=0).max()
    return [
        table.set_axis(pd.Index(dates[own], name="date"))[~own.duplicated(keep="last")]
        for table, own in zip(tables, periods, strict=True)
    ]
