"""Turning a screened reading into the steps that a model sees."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from regimecast.data.screening import reasons
from regimecast.data.screening.jumps import sizes_in_sds
from regimecast.data.screening.screen import reasons_of
from regimecast.data.series.reading import Reading
from regimecast.data.series.transforms import Transform
from regimecast.data.series.window import periods_of

_SHORT_GAP = 5  # weekdays, or steps where there are no dates
_LONGEST_HALT = 750  # steps
_EVENT_SDS = 4  # of a move over as many steps as the halt lasted


def on_steps(reading: Reading, transform: Transform) -> pd.DataFrame:
    """Return the steps of one series alone. If it is unscreened, an undefined change is no step."""
    rows = rows_of(reading)
    moves = Moves.of(rows, transform)
    is_counted = moves.is_counted if reading.bridges_gaps else moves.skipped == 0
    steps = with_modelled(rows, transform, moves, is_counted)
    if reading.screening is None:
        return steps.dropna(subset="modelled")
    return steps


def rows_of(reading: Reading) -> pd.DataFrame:
    """Return a row for each step, with the value `as_read`, and the same again if it is `trusted`.

    The other columns are running totals, so that any two rows can be compared: `adjustment` is the log of
    the known split ratios, `breaks` counts the splits of unknown size, and `omissions` the rows that the
    user excluded.
    """
    values = reading.unthinned
    found = reasons_of(reading)
    if found.empty:
        rows = pd.DataFrame({"as_read": values, "trusted": values})
        rows = rows.assign(adjustment=0.0, breaks=0, omissions=0)
        return _thinned(rows, reading)
    values = values.drop(found.index[found == reasons.FILLED])
    row_reasons = found.reindex(values.index)
    if reading.split_ratios is None:
        ratios = pd.Series(np.nan, values.index)
    else:
        ratios = reading.split_ratios.reindex(values.index)
    is_break = row_reasons.isin(reasons.BAD_CHANGES) & ratios.isna()
    columns = {
        "as_read": values,
        "trusted": values.mask(row_reasons.isin(reasons.BAD_VALUES)),
        "adjustment": np.log(ratios.fillna(1.0)).cumsum(),
        "breaks": is_break.cumsum(),
        "omissions": (row_reasons == reasons.AS_ASKED).cumsum(),
    }
    rows = _thinned(pd.DataFrame(columns), reading)
    missing = found.index[found == reasons.MISSING]
    return rows.reindex(rows.index.union(missing))


def _thinned(rows: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Keep the last trusted row of each week or month, or its last row if none is trusted."""
    if reading.daily is None or not reading.options.every:
        return rows
    periods = periods_of(rows.index, reading.options.every)
    is_trusted = rows["trusted"].notna()
    period_has_trusted_row = is_trusted.groupby(periods).transform("any")
    is_candidate = (is_trusted | ~period_has_trusted_row).to_numpy()
    is_last_candidate = ~periods[is_candidate].duplicated(keep="last")
    return rows[is_candidate][is_last_candidate]


@dataclass(frozen=True)
class Moves:
    """The move into each trusted row from the trusted row before it, on the scale of a transform."""

    sizes: pd.Series  # NaN across a split of unknown size
    skipped: pd.Series  # the number of steps between the two rows
    is_short: pd.Series  # That gap is short enough for the move to count as one step's.
    is_omitted: pd.Series  # The user excluded rows in between.

    @classmethod
    def of(cls, rows: pd.DataFrame, transform: Transform) -> "Moves":
        """Find the moves in a table that `rows_of` made."""
        values = transform.on_scale(rows["trusted"])
        trusted_rows = rows[values.notna()]
        values = values.dropna()
        if transform.takes_log:
            values = values + trusted_rows["adjustment"]
        positions = pd.Series(rows.index.get_indexer(trusted_rows.index), trusted_rows.index)
        skipped = positions.diff() - 1
        crosses_a_break = trusted_rows["breaks"].diff() > 0
        return cls(
            sizes=values.diff().mask(crosses_a_break),
            skipped=skipped,
            is_short=_is_short(skipped),
            is_omitted=trusted_rows["omissions"].diff() > 0,
        )

    def is_event(self, sds: float | pd.Series) -> pd.Series:
        """Mark the moves of over this many `sds`, such as a crash when trading resumes after a halt."""
        is_jump = sizes_in_sds(self.sizes) > sds
        return is_jump & (self.skipped <= _LONGEST_HALT) & ~self.is_omitted

    @property
    def is_counted(self) -> pd.Series:
        """Mark the moves that count as one step's: those over a short gap, or too large for a long one."""
        if self.is_short.iloc[1:].all():
            return self.is_short
        steps_spanned = self.skipped + 1
        return self.is_short | self.is_event(_EVENT_SDS * np.sqrt(steps_spanned))


def _is_short(skipped: pd.Series) -> pd.Series:
    """Mark the gaps of at most one step, or of at most five weekdays."""
    if not isinstance(skipped.index, pd.DatetimeIndex):
        return skipped <= _SHORT_GAP
    is_short = (skipped <= 1).to_numpy(copy=True)
    days = skipped.index.to_numpy().astype("datetime64[D]")
    rows = np.flatnonzero(skipped > 1)
    first_skipped_days = days[rows - 1] + np.timedelta64(1, "D")
    is_short[rows] = np.busday_count(first_skipped_days, days[rows]) <= _SHORT_GAP
    return pd.Series(is_short, skipped.index)


def with_modelled(
    rows: pd.DataFrame, transform: Transform, moves: Moves, is_counted: pd.Series
) -> pd.DataFrame:
    """Add each step's value as `modelled`, its `previous` step, and whether it `follows_hole`.

    `is_counted` marks the `moves` that count. Rows that are excluded at the end are no steps yet, so the
    answer stays that of the last trusted one.
    """
    if transform.takes_difference:
        modelled = moves.sizes.where(is_counted).reindex(rows.index)
    else:
        modelled = transform.on_scale(rows["trusted"])
    follows_hole = ~is_counted & (moves.skipped > 0)
    steps = rows[["as_read", "trusted", "adjustment", "breaks"]].assign(
        modelled=modelled,
        previous=rows.index.to_series().shift(),
        follows_hole=follows_hole.reindex(rows.index, fill_value=False),
    )
    first = modelled.first_valid_index()
    last = rows["trusted"].last_valid_index()
    return steps.loc[first:last]
