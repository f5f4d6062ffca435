"""From a screened reading to the steps that a model sees."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from regimecast.data.screening import reasons
from regimecast.data.screening.jumps import usual_sds
from regimecast.data.screening.screen import reasons_of
from regimecast.data.series.reading import Reading
from regimecast.data.series.transforms import Transform
from regimecast.data.series.window import periods_of

_SHORT_GAP = 5  # weekdays, or steps where there are no dates
_LONGEST_HALT = 750  # steps
_EVENT_SDS = 4  # of a move over as many steps as the halt lasted


def rows_of(reading: Reading) -> pd.DataFrame:
    """A row for each step, with the value `as_read`, and the same if it is `trusted`.

    The other columns are running totals, so that any two rows can be compared: `adjustment` is the log of
    the known split ratios, `breaks` counts the splits of unknown size, and `omissions` the rows that the
    user excluded.
    """
    values, found = reading.unthinned, reasons_of(reading)
    if found.empty:
        rows = pd.DataFrame({"as_read": values, "trusted": values})
        return _thinned(rows.assign(adjustment=0.0, breaks=0, omissions=0), reading)
    missing = found.index[found == reasons.NO_VALUE]
    values = values.drop(found.index[found == reasons.NO_STEP])
    why = found.reindex(values.index)
    ratios = pd.Series(np.nan, values.index) if reading.split_ratios is None else reading.split_ratios
    ratios = ratios.reindex(values.index)
    columns = {
        "as_read": values,
        "trusted": values.mask(why.isin(reasons.BAD_VALUES)),
        "adjustment": np.log(ratios.fillna(1.0)).cumsum(),
        "breaks": (why.isin(reasons.BAD_CHANGES) & ratios.isna()).cumsum(),
        "omissions": (why == reasons.AS_ASKED).cumsum(),
    }
    rows = _thinned(pd.DataFrame(columns), reading)
    return rows.reindex(rows.index.union(missing))


def _thinned(rows: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The last trusted row of each week or month, or else its last row."""
    if reading.daily is None or not reading.options.every:
        return rows
    periods = periods_of(rows.index, reading.options.every)
    is_trusted = rows["trusted"].notna()
    is_candidate = (is_trusted | ~is_trusted.groupby(periods).transform("any")).to_numpy()
    return rows[is_candidate][~periods[is_candidate].duplicated(keep="last")]


@dataclass(frozen=True)
class Moves:
    """The move into each good row from the good row before it, on the scale of a transform."""

    sizes: pd.Series  # NaN across a split of unknown size
    skipped: pd.Series  # the steps between the two rows
    is_short: pd.Series  # that gap is short enough for the move to count as one step's
    is_omitted: pd.Series  # the user excluded rows in between

    @classmethod
    def of(cls, rows: pd.DataFrame, transform: Transform) -> "Moves":
        values = transform.on_scale(rows["trusted"])
        good = rows[values.notna()]
        values = values.dropna()
        if transform.takes_log:
            values = values + good["adjustment"]
        skipped = pd.Series(rows.index.get_indexer(good.index), good.index).diff() - 1
        return cls(
            sizes=values.diff().mask(good["breaks"].diff() > 0),
            skipped=skipped,
            is_short=_is_short(skipped),
            is_omitted=good["omissions"].diff() > 0,
        )

    def is_event(self, sds: float, grows_with_the_gap: bool = True) -> pd.Series:
        """Whether each move is far more than its gap explains, as a crash is when trading resumes."""
        limits = sds * usual_sds(self.sizes) * (np.sqrt(self.skipped + 1) if grows_with_the_gap else 1)
        return (self.sizes.abs() > limits) & (self.skipped <= _LONGEST_HALT) & ~self.is_omitted

    @property
    def counts(self) -> pd.Series:
        """Whether each move counts as one step's."""
        if self.is_short.iloc[1:].all():
            return self.is_short
        return self.is_short | self.is_event(_EVENT_SDS)


def _is_short(skipped: pd.Series) -> pd.Series:
    if not isinstance(skipped.index, pd.DatetimeIndex):
        return skipped <= _SHORT_GAP
    is_short = (skipped <= 1).to_numpy(copy=True)
    days = skipped.index.to_numpy().astype("M8[D]")
    rows = np.flatnonzero(skipped > 1)
    is_short[rows] = np.busday_count(days[rows - 1] + np.timedelta64(1, "D"), days[rows]) <= _SHORT_GAP
    return pd.Series(is_short, skipped.index)


def with_modelled(rows: pd.DataFrame, transform: Transform, moves: Moves, counts: pd.Series) -> pd.DataFrame:
    """Add each step's value as `modelled`, its `previous` step, and whether it `follows_hole`.

    `counts` says which of the `moves` count. Rows that are excluded at the end are no steps yet, so the
    answer stays that of the last good one.
    """
    if transform.takes_difference:
        modelled = moves.sizes.where(counts).reindex(rows.index)
    else:
        modelled = transform.on_scale(rows["trusted"])
    follows_hole = ~counts & (moves.skipped > 0)
    steps = rows[["as_read", "trusted", "adjustment", "breaks"]].assign(
        modelled=modelled,
        previous=rows.index.to_series().shift(),
        follows_hole=follows_hole.reindex(rows.index, fill_value=False),
    )
    return steps.loc[modelled.first_valid_index() : rows["trusted"].last_valid_index()]


def on_steps(reading: Reading, transform: Transform) -> pd.DataFrame:
    """The steps of one series alone. Unscreened, it has none where its change is undefined."""
    rows = rows_of(reading)
    moves = Moves.of(rows, transform)
    counts = moves.counts if reading.bridges_gaps else moves.skipped == 0
    steps = with_modelled(rows, transform, moves, counts)
    return steps.dropna(subset="modelled") if reading.screening is None else steps
