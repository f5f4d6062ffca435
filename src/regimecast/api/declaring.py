"""Giving each of several series the splits, real dates and exclusions that the user declared for it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from regimecast.data import Reading, ReadOptions
from regimecast.data.screening.jumps import is_large, log_ratios
from regimecast.data.screening.splits import declared_rows
from regimecast.data.series.declarations import FLAGS, split_name
from regimecast.errors import InputError


def without_declarations(options: ReadOptions) -> ReadOptions:
    return replace(options, splits=None, real=None, exclude=None)


def with_declarations(
    readings: Sequence[Reading], options: ReadOptions, names: Sequence[str]
) -> list[Reading]:
    """Add the declarations in `options` to the `readings`, which go by `names`.

    One that names no series is for all of them. A split, though, is for the one that jumps on its date.
    """
    periods_by_series: list[dict[str, list[str]]] = [defaultdict(list) for _ in readings]
    for keyword, declarations in options.declarations.items():
        for declaration in declarations or ():
            name, period = split_name(declaration)
            if name:
                positions = [_position_named(name, names, FLAGS[keyword])]
            elif keyword == "splits" and len(readings) > 1:
                positions = [_position_that_jumps(readings, period)]
            else:
                positions = list(range(len(readings)))
            for position in positions:
                periods_by_series[position][keyword].append(period)
    declared = []
    for reading, periods in zip(readings, periods_by_series, strict=True):
        own_options = reading.options.with_screening_of(ReadOptions.of(**periods))
        declared.append(replace(reading, options=own_options))
    return declared


def _position_named(name: str, names: Sequence[str], flag: str) -> int:
    """Find the series of this name, in any case if none matches exactly."""
    if name in names:
        return names.index(name)
    folded = [each.casefold() for each in names]
    if name.casefold() not in folded:
        raise InputError(f"{flag} names {name!r}, but the series are {', '.join(names)}")
    return folded.index(name.casefold())


def _position_that_jumps(readings: Sequence[Reading], date: str) -> int:
    """Find the one series whose move on this date is large enough to be a split."""
    positions = [n for n, reading in enumerate(readings) if _jumps_on(reading, date)]
    if len(positions) == 1:
        return positions[0]
    example = readings[positions[0]] if positions else readings[0]
    raise InputError(
        f"it is not clear which series split on {date}: name it, as in --split {example.series.name}={date}"
    )


def _jumps_on(reading: Reading, date: str) -> bool:
    prices = reading.unthinned
    moves = log_ratios(prices).iloc[declared_rows((date,), prices)]
    return bool(is_large(moves).any())
