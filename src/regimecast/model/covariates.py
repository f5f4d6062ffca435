"""Weekday terms and other series, lined up with the steps of a model so that no future enters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from regimecast import data
from regimecast.data import DAY, TRANSFORMS, Reading
from regimecast.errors import InputError
from regimecast.model.regressors import WEEKDAYS, Covariate
from regimecast.model.spec import Spec

type Covariates = Mapping[str, Reading]  # by label

_STALE_DAYS, _STALE_STEPS = 10, 3


def load_covariates(
    spec: Spec, given: Mapping[str, Any] | None = None, earlier: Covariates | None = None
) -> Covariates:
    """Each covariate from `given`, by its source as the spec writes it, or else from that source."""
    given, readings = given or {}, {}
    if unused := given.keys() - {covariate.source for covariate in spec.covariates.values()}:
        raise InputError(f"the spec has no covariate {min(unused)!r}")
    for label, covariate in spec.covariates.items():
        if covariate.source in given:
            readings[label] = data.load(given[covariate.source], data.ReadOptions(covariate.column))
        elif earlier is None:
            readings[label] = data.load(covariate.source, data.ReadOptions(covariate.column))
        else:
            old = earlier[label]
            readings[label] = data.load(old.source, old.options) if old.source else old
        if earlier:
            _require_history(label, earlier[label].series.index, readings[label].series.index)
    return readings


def _require_history(label: str, old: pd.Index, new: pd.Index) -> None:
    lacking = old[~old.isin(new)]
    if len(lacking) > 0.01 * len(old) or old[0] in lacking:
        raise InputError(
            f"the covariate {label} now lacks {len(lacking):,} of its dates, so the run is unchanged"
        )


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
        return covariate.model_copy(update={"transform": transform, "delay_days": float(delay)})

    if len({c for terms in spec.regressions.values() for c in terms.covariates}) > len(spec.covariates):
        raise InputError("two covariates have the same name but differ in source or settings")
    changes = {
        target: terms.model_copy(update={"covariates": tuple(map(settled, terms.covariates))})
        for target, terms in spec.regressions.items()
    }
    return spec.replace(**changes)


def exogenous_terms(
    spec: Spec, readings: Covariates, steps: pd.Index, known_at: pd.Index
) -> dict[str, np.ndarray]:
    """For each of `steps`: its weekday, and each covariate as it stood at the matching `known_at`."""
    columns: dict[str, np.ndarray] = {}
    for day in sorted({day for terms in spec.regressions.values() for day in terms.weekdays}):
        if not isinstance(steps, pd.DatetimeIndex):
            raise InputError("weekday terms need a series with dates")
        columns[day] = np.asarray(steps.day_of_week == WEEKDAYS.index(day), dtype=float)
    for label, covariate in spec.covariates.items():
        values = TRANSFORMS[covariate.transform].apply(readings[label].series)
        usable = values.index
        if isinstance(usable, pd.DatetimeIndex):
            usable = usable + pd.Timedelta(days=covariate.delay_days or 0)
        _require_fresh(label, usable, known_at[-1])
        latest = np.searchsorted(usable.to_numpy(), known_at.to_numpy(), side="right")
        columns[label] = np.where(known_at.isna(), np.nan, np.r_[np.nan, values][latest])
    return columns


def _require_fresh(label: str, usable: pd.Index, needed: Any) -> None:
    cadence = data.cadence(usable)
    patience = max(_STALE_DAYS * DAY, _STALE_STEPS * (cadence.step_seconds or 0))
    if usable.empty or needed - usable[-1] > (pd.Timedelta(seconds=patience) if cadence.step_seconds else 0):
        raise InputError(
            f"the covariate {label} ends before the series does: bring it up to date, or use --end"
        )
