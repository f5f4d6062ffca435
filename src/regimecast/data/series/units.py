"""The units that a series' moves are quoted in."""

import re

import pandas as pd

from regimecast.data.series.instruments import HIGHEST_RATE, is_named_a_yield
from regimecast.data.series.reading import Reading
from regimecast.data.series.transforms import Transform
from regimecast.wording import Unit

_BASIS_POINTS = re.compile(r"(?<![a-z])(bps?|basis points?)(?![a-z])", re.IGNORECASE)
_LARGEST_USUAL_FRACTION = 0.15
_HIGHEST_RATE_AS_A_FRACTION = 0.3


def unit_of(reading: Reading, transform: Transform) -> Unit:
    """Return the unit in which the modelled values are quoted. A level keeps its own units."""
    if transform.name == "log-return":
        return Unit("%", 100.0)
    if not (transform.takes_difference and is_named_a_yield(reading)):
        return Unit()
    if any(_BASIS_POINTS.search(label) for label in reading.labels):
        return Unit("bp", 1.0)
    # Rates are quoted in percent. Values that could be anything else keep their own units.
    sizes = reading.series.abs()
    if sizes.max() > _HIGHEST_RATE_AS_A_FRACTION and sizes.median() < HIGHEST_RATE:
        return Unit("bp", 100.0)
    return Unit()


def are_in_percent(returns: pd.Series) -> bool:
    """Tell whether the returns are too large to be fractions."""
    return bool(returns.abs().median() > _LARGEST_USUAL_FRACTION)
