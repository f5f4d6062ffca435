"""The units that a series' moves are quoted in."""

import re

import pandas as pd

from regimecast.data.series.auto_transform import is_named_a_yield
from regimecast.data.series.reading import Reading
from regimecast.data.series.transforms import Transform
from regimecast.wording import Unit

_BASIS_POINTS = re.compile(r"(?<![a-z])(bps?|basis points?)(?![a-z])", re.IGNORECASE)
_LARGEST_USUAL_FRACTION = 0.15


def unit_of(reading: Reading, transform: Transform) -> Unit:
    """Of what is modelled. A level keeps its own units."""
    if transform.name == "log-return":
        return Unit("%", 100.0)
    if not (transform.takes_difference and is_named_a_yield(reading)):
        return Unit()
    if any(_BASIS_POINTS.search(label) for label in reading.labels):
        return Unit("bp", 1.0)
    # Rates are quoted in percent. Where the values could be anything else, they keep their own units.
    sizes = reading.series.abs()
    return Unit("bp", 100.0) if sizes.max() > 0.3 and sizes.median() < 25 else Unit()


def are_in_percent(returns: pd.Series) -> bool:
    return bool(returns.abs().median() > _LARGEST_USUAL_FRACTION)
