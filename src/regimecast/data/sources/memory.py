"""Series, DataFrames and arrays that the caller already holds."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from regimecast.data.parsing.extraction import extract
from regimecast.data.parsing.tables import table_from_frame
from regimecast.data.series.reading import Reading, ReadOptions
from regimecast.data.series.sizes import check_observations
from regimecast.data.series.window import between
from regimecast.errors import InputError

ATTRS_KEY = "regimecast"


class Origin(dict[str, Any]):
    """A record in `Series.attrs` of where the series was read.

    It is a dict so that it survives when pandas compares or saves the attrs.
    """

    reading: Reading

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Otherwise pandas would copy the reading at every operation.


def with_origin(reading: Reading) -> pd.Series:
    """Return the series, marked so that `read_memory` can tell where it came from."""
    origin = Origin(source=reading.source, column=reading.column)
    origin.reading = reading
    series = reading.series.copy()
    series.attrs[ATTRS_KEY] = origin
    return series


def read_memory(data: Any, options: ReadOptions) -> Reading:
    """Read a Series, a DataFrame, or anything that NumPy takes for an array."""
    if not isinstance(data, pd.Series | pd.DataFrame):
        data = _as_series(data)
    check_observations(len(data))
    if data.empty:
        raise InputError("the series is empty")
    if isinstance(data, pd.DataFrame):
        return extract(table_from_frame(data), options)
    reading = _read_series(data, options)
    origin = data.attrs.get(ATTRS_KEY)
    if isinstance(origin, Origin):
        return _restore_origin(reading, origin.reading)
    return reading


def _read_series(series: pd.Series, options: ReadOptions) -> Reading:
    table = table_from_frame(series.to_frame(name=series.name))
    table.columns[-1].name = "values"
    table_options = replace(options, column="values")
    has_step_numbers = series.index.dtype.kind in "iu" and len(table.columns) == 1
    if has_step_numbers:
        # The period refers to the series' own step numbers, which the table does not hold.
        table_options = replace(table_options, start=None, end=None)
    reading = extract(table, table_options)
    reading = replace(reading, column=None, options=options.lasting)
    if has_step_numbers:
        reading = _with_step_numbers(reading, series.index)
        reading = between(reading, options.start, options.end)
    return reading


def _as_series(data: Any) -> pd.Series:
    try:
        array = _as_array(data)
    except ValueError:
        raise InputError("expected one series of numbers, but the rows differ in length") from None
    if array.ndim == 0:
        raise InputError(
            f"expected a path, a source, a Series, a DataFrame or an array, not {type(data).__name__}"
        )
    is_vector = array.size in (0, max(array.shape))
    if not is_vector:
        raise InputError(f"expected one series of numbers, not an array of shape {array.shape}")
    return pd.Series(array.ravel())


def _as_array(data: Any) -> np.ndarray:
    if np.ma.isMaskedArray(data):
        return np.ma.filled(data.astype(float), np.nan)
    return np.asarray(data)


def _with_step_numbers(reading: Reading, index: pd.Index) -> Reading:
    """Number the steps as the caller's index does, provided that it rises."""
    if not (index.is_unique and index.is_monotonic_increasing):
        return reading
    steps: Any = index.astype("int64").rename("step")
    series = reading.series.set_axis(steps[reading.series.index])
    return replace(reading, series=series, blanks=steps[reading.blanks])


def _restore_origin(reading: Reading, origin: Reading) -> Reading:
    """Give a reading its source back, if it is an unbroken stretch of what was read from there.

    The mark alone proves nothing, since attrs outlive arithmetic and resampling.
    """
    series = reading.series
    is_comparable = series.index.name == origin.series.index.name and not reading.options.every
    if is_comparable:
        same_period = origin.series.loc[series.index[0] : series.index[-1]]
        if same_period.equals(series):
            return replace(origin, series=series, options=origin.options.with_screening_of(reading.options))
    is_renamed = series.name != origin.series.name
    if is_renamed:
        return reading
    return replace(reading, labels=origin.labels)
