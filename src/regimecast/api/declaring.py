"""Giving each of several series the splits, real dates and exclusions that the user declared for it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regimecast.data import Reading, ReadOptions
from regimecast.data.screening.jumps import log_ratios
from regimecast.data.screening.splits import declared_rows
from regimecast.data.series.declarations import FLAGS, split_name
from regimecast.errors import InputError

_SMALLEST_JUMP = np.log(1.25)


def without_declarations(options: ReadOptions) -> ReadOptions:
    return replace(options, splits=None, real=None, exclude=None)


def with_declarations(
    readings: Sequence[Reading], options: ReadOptions, names: Sequence[str]
) -> list[Reading]:
    """Add the declarations in `options` to the `readings`, which go by `names`.

    One that names no series is for all of them. A split, though, is for the one that jumps on its date.
    """
    own: list[dict[str, list[str]]] = [{keyword: [] for keyword in FLAGS} for _ in readings]
    for keyword, declarations in options.declarations.items():
        for declaration in declarations or ():
            name, period = split_name(declaration)
            if name:
                chosen = [_position_of(name, names, FLAGS[keyword])]
            elif keyword == "splits" and len(readings) > 1:
                chosen = _jumping(readings, period)
            else:
                chosen = list(range(len(readings)))
            for n in chosen:
                own[n][keyword].append(period)
    return [
        replace(reading, options=reading.options.screening_as(ReadOptions.of(**declared)))
        for reading, declared in zip(readings, own, strict=True)
    ]


def _position_of(name: str, names: Sequence[str], flag: str) -> int:
    folded = [each.casefold() for each in names]
    if name.casefold() not in folded:
        raise InputError(f"{flag} names {name!r}, but the series are {', '.join(names)}")
    return names.index(name) if name in names else folded.index(name.casefold())


def _jumping(readings: Sequence[Reading], date: str) -> list[int]:
    jumping = []
    for n, reading in enumerate(readings):
        prices = reading.unthinned
        if (log_ratios(prices).iloc[declared_rows((date,), prices)].abs() >= _SMALLEST_JUMP).any():
            jumping.append(n)
    if len(jumping) != 1:
        example = f"{readings[jumping[0] if jumping else 0].series.name}={date}"
        raise InputError(f"it is not clear which series split on {date}: name it, as in --split {example}")
    return jumping
