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
    """Rides in `Series.attrs`. As a dict it survives pandas' comparing and saving of attrs."""

    reading: Reading

    def __deepcopy__(self, memo: object) -> Self:
        return self  # pandas copies attrs at every operation


def with_origin(reading: Reading) -> pd.Series:
    """The series, marked so that `read_memory` can tell where it came from."""
    origin = Origin(source=reading.source, column=reading.column)
    origin.reading = reading
    series = reading.series.copy()
    series.attrs[ATTRS_KEY] = origin
    return series


def read_memory(data: Any, options: ReadOptions) -> Reading:
    if not isinstance(data, pd.Series | pd.DataFrame):
        data = _as_series(data)
    check_observations(len(data))
    if data.empty:
        raise InputError("the series is empty")
    if isinstance(data, pd.DataFrame):
        return extract(table_from_frame(data), options)
    table = table_from_frame(data.to_frame(name=data.name))
    table.columns[-1].name = "values"
    is_numbered = data.index.dtype.kind in "iu" and len(table.columns) == 1
    whole = replace(options, start=None, end=None) if is_numbered else options
    reading = replace(extract(table, replace(whole, column="values")), column=None, options=options.lasting)
    if is_numbered:
        reading = between(_with_own_steps(reading, data.index), options.start, options.end)
    origin = data.attrs.get(ATTRS_KEY)
    return _traced(reading, origin.reading) if isinstance(origin, Origin) else reading


def _as_series(data: Any) -> pd.Series:
    try:
        array = np.ma.filled(data.astype(float), np.nan) if np.ma.isMaskedArray(data) else np.asarray(data)
    except ValueError:
        raise InputError("expected one series of numbers, but the rows differ in length") from None
    if array.ndim == 0:
        raise InputError(
            f"expected a path, a source, a Series, a DataFrame or an array, not {type(data).__name__}"
        )
    if array.size != max(array.shape) and array.size:
        raise InputError(f"expected one series of numbers, not an array of shape {array.shape}")
    return pd.Series(array.ravel())


def _with_own_steps(reading: Reading, steps: pd.Index) -> Reading:
    if not (steps.is_unique and steps.is_monotonic_increasing):
        return reading
    own: Any = steps.astype("int64").rename("step")
    return replace(
        reading, series=reading.series.set_axis(own[reading.series.index]), blanks=own[reading.blanks]
    )


def _traced(reading: Reading, origin: Reading) -> Reading:
    """Attrs outlive arithmetic and resampling, so only an unbroken stretch of the source may claim it."""
    series, whole = reading.series, origin.series
    is_comparable = series.index.name == whole.index.name and not reading.options.every
    if is_comparable and whole.loc[series.index[0] : series.index[-1]].equals(series):
        return replace(origin, series=series, options=origin.options.screening_as(reading.options))
    is_renamed = series.name != whole.name
    return reading if is_renamed else replace(reading, labels=origin.labels)
