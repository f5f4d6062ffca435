"""Weekday terms and other series, lined up with the steps of a model so that no future enters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from regimecast import data
from regimecast.data import DAY, TRANSFORMS, Reading
from regimecast.data.screening.calendars import stale_after_days
from regimecast.errors import InputError
from regimecast.model.regressors import TIME_OF_DAY, WEEKDAYS, Covariate
from regimecast.model.spec import Spec

type Covariates = Mapping[str, Reading]  # by label


def load_covariates(spec: Spec, given: Mapping[str, Any] | None = None) -> Covariates:
    """Each covariate from `given`, by its source as the spec writes it, or else from that source."""
    given = checked_sources(spec, given)
    return {
        label: data.load(given.get(each.source, each.location), data.ReadOptions(each.column))
        for label, each in spec.covariates.items()
    }


def checked_sources(spec: Spec, given: Mapping[str, Any] | None) -> Mapping[str, Any]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"covariates must be a dict of data by source, not {type(given).__name__}")
    if unused := (given or {}).keys() - {covariate.source for covariate in spec.covariates.values()}:
        raise InputError(f"the spec has no covariate {min(unused)!r}")
    return given or {}


def settle_covariates(spec: Spec, series: pd.Series, readings: Covariates) -> Spec:
    """Fix each covariate's transform and delay, from its data up to the end of `series`."""

    def settled(covariate: Covariate) -> Covariate:
        reading = readings[covariate.label]
        if reading.series.index.name != series.index.name:
            raise InputError(
                f"the series and the covariate {covariate.label} must both have dates, or neither"
            )
        reading = data.between(reading, end=series.index[-1])
        own, main = (data.cadence(x.index).step_seconds or 0 for x in (reading.series, series))
        # A month's average is often dated the 1st, and a day's close midnight: wait out the whole period.
        delay = (np.ceil(own / DAY * 1.03) if own > DAY else own / DAY) if own > 1.5 * main else 0
        transform = (
            data.choose_transform(reading)[0] if covariate.transform == "auto" else covariate.transform
        )
        delay = delay if covariate.delay_days is None else covariate.delay_days
        return covariate.model_copy(
            update={"transform": transform, "delay_days": float(delay), "folder": None}
        )

    if len({c for terms in spec.regressions.values() for c in terms.covariates}) > len(spec.covariates):
        raise InputError("two covariates have the same name but differ in source or settings")
    changes = {
        target: terms.model_copy(update={"covariates": tuple(map(settled, terms.covariates))})
        for target, terms in spec.regressions.items()
    }
    return spec.replace(**changes)


def exogenous_terms(
    spec: Spec, readings: Covariates, steps: pd.Index, previous: pd.Index, known_at: pd.Index
) -> dict[str, np.ndarray]:
    """For each of `steps`: its calendar terms, and each covariate as it stood at the matching `known_at`."""
    columns: dict[str, np.ndarray] = {}
    for day in sorted({day for terms in spec.regressions.values() for day in terms.weekdays}):
        if not isinstance(steps, pd.DatetimeIndex):
            raise InputError("weekday terms need a series with dates")
        columns[day] = np.asarray(steps.day_of_week == WEEKDAYS.index(day), dtype=float)
    if any(terms.time_of_day for terms in spec.regressions.values()):
        if not spec.time_of_day:
            raise InputError("a term for the time of day needs intraday bars whose moves depend on it")
        columns[TIME_OF_DAY] = np.log(spec.time_of_day.at(steps, previous))
    for label, covariate in spec.covariates.items():
        values = _usable(covariate, readings[label])
        latest = np.searchsorted(values.index.to_numpy(), known_at.to_numpy(), side="right")
        columns[label] = np.where(known_at.isna(), np.nan, np.r_[np.nan, values][latest])
        if (
            TRANSFORMS[covariate.transform].takes_difference
            and data.cadence(values.index).step_seconds == DAY
        ):
            # A day's change may stand in on a holiday, but not for days on end.
            rows = np.flatnonzero((latest > 0) & known_at.notna())
            since, until = (
                x.to_numpy().astype("M8[D]") for x in (values.index[latest[rows] - 1], known_at[rows])
            )
            columns[label][rows[np.busday_count(since, until) > 1]] = 0
    return columns


def _usable(covariate: Covariate, reading: Reading, only_trusted: bool = False) -> pd.Series:
    """Its modelled values, by the date from which each may be used. A change that is set aside is zero."""
    transform = TRANSFORMS[covariate.transform]
    needed = "trusted" if transform.is_level or only_trusted else "as_read"
    steps = data.on_steps(reading, transform).dropna(subset=needed)
    values = steps["modelled"].fillna(0)
    is_dated = isinstance(values.index, pd.DatetimeIndex)
    return (
        values.set_axis(values.index + pd.Timedelta(days=covariate.delay_days or 0)) if is_dated else values
    )


def require_unbroken(spec: Spec, readings: Covariates, known_at: pd.Index) -> None:
    """Refuse a covariate whose latest value, at any of these dates, is too old to stand for it."""
    for label, covariate in spec.covariates.items():
        usable = _usable(covariate, readings[label], only_trusted=True).index
        steps, latest = data.cadence(usable), usable.searchsorted(known_at, side="right") - 1
        ends = latest[(latest >= 0) & (known_at - usable[latest] > steps.patience)] if len(usable) else [-1]
        if len(ends) and ends[0] == len(usable) - 1:
            raise InputError(
                f"the covariate {label} ends before the series does: bring it up to date, state its "
                "delay_days, or use --end"
            )
        if len(ends):
            hole = " to ".join(steps.labels(usable[ends[0] : ends[0] + 2]))
            raise InputError(
                f"the covariate {label} has a hole from {hole}: fill it, or use --start or --end"
            )


def days_behind(covariate: Covariate, reading: Reading, date: Any) -> int | None:
    """Give how far the covariate lags `date`, if that is more than its cadence and holidays explain."""
    usable = _usable(covariate, reading, only_trusted=True).index
    patience = stale_after_days(usable)
    if not patience:
        return None
    days: int = (date - usable[-1]).days
    return days if days > patience else None
