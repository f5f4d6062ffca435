"""What a forecast is asked. It is stored with a run as JSON."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from regimecast.arguments import require_seed, whole
from regimecast.errors import InputError
from regimecast.limits import MAX_HORIZON, MAX_PATH_STEPS

type Level = float | str  # a number, or a move such as "-5%"

CONFIDENCES, PATHS, _FEWEST_PATHS = (0.95, 0.975, 0.99), 10_000, 100
_LANDMARKS = (1, 5, 10, 21, 63, 126, 252)


@dataclass(frozen=True)
class Question:
    horizons: tuple[int, ...]  # ascending
    above: tuple[Level, ...] = ()
    below: tuple[Level, ...] = ()
    confidence: tuple[float, ...] = CONFIDENCES
    paths: int = PATHS
    seed: int | None = None  # by default, the run's

    @classmethod
    def of(
        cls,
        horizon: Any,
        above: Any = None,
        below: Any = None,
        confidence: Any = None,
        paths: Any = None,
        seed: Any = None,
    ) -> Self:
        """From what a user gave: each of the first four may be one value or several."""
        horizons = tuple(sorted(_each(horizon, lambda x: whole(x, "the horizon", 1, MAX_HORIZON)))) or (21,)
        return cls(
            horizons,
            _each(above, _level),
            _each(below, _level),
            tuple(sorted(_each(confidence, _confidence))) or CONFIDENCES,
            whole(
                PATHS if paths is None else paths,
                "paths",
                _FEWEST_PATHS,
                MAX_PATH_STEPS // max(horizons[-1], 25),
            ),
            None if seed is None else require_seed(seed),
        )

    @property
    def horizon(self) -> int:
        return self.horizons[-1]

    @property
    def shown(self) -> tuple[int, ...]:
        """The steps that tables have a row for."""
        return (
            self.horizons
            if len(self.horizons) > 1
            else (*(n for n in _LANDMARKS if n < self.horizon), self.horizon)
        )

    @property
    def keywords(self) -> dict[str, Any]:
        """Those that `of` needs."""
        usual = vars(type(self)(()))
        given = {
            name: list(x) if isinstance(x, tuple) else x for name, x in vars(self).items() if x != usual[name]
        }
        return {"horizon": given.pop("horizons")} | given


def _each[T](given: Any, checked: Callable[[Any], T]) -> tuple[T, ...]:
    several = () if given is None else given if np.iterable(given) and not isinstance(given, str) else [given]
    return tuple(dict.fromkeys(map(checked, several)))


def _number(given: Any) -> float:
    try:
        return float(given.strip().removesuffix("%") if isinstance(given, str) else given)
    except (TypeError, ValueError):
        return math.nan


def _level(given: Any) -> Level:
    if not math.isfinite(number := _number(given)):
        raise InputError(f"the level to pass must be a number, or a move such as -5%, not {given!r}")
    return given.strip() if isinstance(given, str) and "%" in given else number


def _confidence(given: Any) -> float:
    number = _number(given)
    if not 0.5 < (share := round(number / 100, 12) if number > 1 else number) <= 0.9999:
        raise InputError(
            f"the confidence must be over 50% and at most 99.99%, as in 0.99 or 97.5, not {given!r}"
        )
    return share
