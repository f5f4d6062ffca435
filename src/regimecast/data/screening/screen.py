"""Screening a reading, and the series that a model then sees."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regimecast.data.screening.calendars import missing_steps
from regimecast.data.screening.jumps import find_jumps
from regimecast.data.screening.repeats import is_filled, is_frozen
from regimecast.data.series.reading import Reading
from regimecast.data.series.sizes import check_observations
from regimecast.data.series.transforms import Transform, is_positive_but_for_accidents

# The reasons, by what they do. These words are stored in runs.
NO_STEP, NO_VALUE = "filled", "missing"
BAD_VALUES = ("bad print", "other units", "not positive", "frozen", "unconfirmed")
BAD_CHANGES = ("split", "change of units", "undoing")
DOUBT = "possible split"


def screen(
    reading: Reading, transform: Transform, hindsight_to: Any = None, keep_all: bool | None = None
) -> Reading:
    """Each row after the date `hindsight_to` is judged by the rows up to it alone."""
    series, found = reading.series, list[pd.Series]()
    keep_all, are_returns = keep_all or reading.options.keep_all, transform.name == "already-returns"

    def known() -> int:
        return len(series) if hindsight_to is None else int(series.index.searchsorted(hindsight_to, "right"))

    def repeats() -> np.ndarray:
        values = series.to_numpy()
        return np.r_[False, values[1:] == values[:-1]] | (are_returns & (values == 0))

    def set_aside(rows: Any, reason: str) -> pd.Series:
        found.append(pd.Series(reason, series.index[rows], dtype="str"))
        return series[~rows]

    if not keep_all:
        series = set_aside(is_filled(series.index, repeats(), known()), NO_STEP)
    missing = missing_steps(series.index, reading.blanks)
    check_observations(len(series) + len(missing))
    # Filled rows that last longer than any holiday stand in a hole.
    found.append(
        pd.Series(np.where(missing.isin(reading.series.index), "frozen", NO_VALUE), missing, dtype="str")
    )
    if not keep_all:
        steps, series = series.index.union(missing), set_aside(is_frozen(repeats(), known()), "frozen")
        if transform.takes_log and is_positive_but_for_accidents(series.to_numpy()[: known()]):
            series = set_aside(series.to_numpy() <= 0, "not positive")
        if not are_returns and not (transform.takes_log and (series <= 0).any()):
            jumps = find_jumps(series.to_numpy(), steps.get_indexer(series.index), transform, known())
            found.append(pd.Series(list(jumps.values()), series.index[list(jumps)], dtype="str"))
    reasons = pd.concat(found).rename_axis(series.index.name)
    reasons = reasons[~reasons.index.duplicated(keep="last")].sort_index()
    return replace(reading, screening=reasons if len(reasons) else None)


def reasons_of(reading: Reading) -> pd.Series:
    """Its screening, within the dates that it still has."""
    index = reading.series.index
    everything = pd.Series([], index[:0], dtype="str") if reading.screening is None else reading.screening
    return everything.loc[index[0] : index[-1]]


def rows_of(reading: Reading) -> pd.DataFrame:
    """By step: the value `as_read`, the same if it is `trusted`, and whether the change into it `breaks`."""
    series, reasons = reading.series, reasons_of(reading)
    if reasons.empty:
        return pd.DataFrame({"as_read": series, "trusted": series, "breaks": False})
    series = series.reindex(series.index.union(reasons.index)).drop(reasons.index[reasons == NO_STEP])
    why = reasons.reindex(series.index)
    columns = {
        "as_read": series,
        "trusted": series.mask(why.isin(BAD_VALUES)),
        "breaks": why.isin(BAD_CHANGES),
    }
    return pd.DataFrame(columns)


def with_modelled(rows: pd.DataFrame, transform: Transform) -> pd.DataFrame:
    """Also by step: the value as `modelled`, and the `previous` step.

    Rows that are set aside at the end are no steps yet, so the answer stays that of the last good one.
    """
    modelled = transform.apply(rows["trusted"]).reindex(rows.index).mask(rows["breaks"])
    first, last = modelled.first_valid_index(), rows["trusted"].mask(rows["breaks"]).last_valid_index()
    return rows.assign(modelled=modelled, previous=rows.index.to_series().shift()).loc[first:last]


def on_steps(reading: Reading, transform: Transform) -> pd.DataFrame:
    """The steps of one series alone. Unscreened, it has none where its change is undefined."""
    steps = with_modelled(rows_of(reading), transform)
    return steps.dropna(subset="modelled") if reading.screening is None else steps
