"""Data with a settled spec, from which a model is built."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from regimecast.data import TRANSFORMS, Reading, Transform, on_steps, screen, unit_of
from regimecast.data.joining import joined
from regimecast.data.screening.account import Flag, doubts_between, flags, newest_set_aside, recent_doubts
from regimecast.data.screening.extremes import Cap
from regimecast.data.screening.reasons import POSSIBLE_OTHER_UNITS
from regimecast.data.series.ticks import smallest_moves
from regimecast.errors import InputError
from regimecast.model.ahead import Ahead
from regimecast.model.capping import Caps, cap_for, capped_terms
from regimecast.model.covariates import Covariates, exogenous_terms, require_unbroken
from regimecast.model.hmm import Hmm
from regimecast.model.observations import Observations, rounding_variance
from regimecast.model.params import Params
from regimecast.model.priors import InverseGammaPrior, NormalPrior, Prior
from regimecast.model.spec import Spec
from regimecast.model.time_of_day import starts_session
from regimecast.wording import Unit, some_of


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything that a fit starts from. It is stored, and the model is rebuilt from it."""

    reading: Reading
    spec: Spec
    transform_reason: str
    covariates: Covariates = field(default_factory=dict)
    regime_counts: dict[int, float] = field(default_factory=dict)  # if the data chose one: their chances
    others: tuple[Reading, ...] = ()  # the further series of a joint or a pooled model
    caps: Caps = field(default_factory=Caps)

    @property
    def readings(self) -> tuple[Reading, ...]:
        return self.reading, *self.others

    @property
    def transforms(self) -> list[Transform]:
        return [TRANSFORMS[name] for name in self.spec.transform_names]

    @property
    def units(self) -> list[Unit]:
        return list(map(unit_of, self.readings, self.transforms))

    @property
    def clock(self) -> str | None:
        """The time zone, where the steps have times."""
        return None if self.observations.cadence.resolution == "D" else self.reading.clock

    @property
    def title(self) -> str:
        return some_of(self.spec.series) if self.others else self.reading.title

    @cached_property
    def frames(self) -> list[pd.DataFrame]:
        """Each series' steps, as `on_steps` gives them. Symbols become their positions in the spec."""
        if self.spec.is_joint:
            return joined(self.readings, self.transforms)
        frames = list(map(on_steps, self.readings, self.transforms))
        if not self.spec.symbols or self.reading.symbols:
            return frames
        values = frames[0]["modelled"].dropna()
        positions = values.map({symbol: n for n, symbol in enumerate(self.spec.symbols)})
        if positions.isna().any():
            raise InputError(f"{values[positions.isna()].iloc[0]:g} is not among the model's symbols")
        return [frames[0].assign(modelled=positions)]

    @property
    def steps(self) -> pd.DataFrame:
        """The first series'."""
        return self.frames[0]

    @cached_property
    def transformed(self) -> Observations:
        """With the first steps, which may serve only as lags."""
        parts = self._capped
        if self.sequences:
            return Observations.end_to_end(list(map(self._on_first_scale, parts, self.spec.series)))
        return Observations.side_by_side(parts) if self.others else parts[0]

    @cached_property
    def _uncapped(self) -> list[Observations]:
        return list(map(self._observations_of, range(len(self.readings))))

    @cached_property
    def _capped(self) -> list[Observations]:
        if not self.caps.series:
            return self._uncapped
        return [
            replace(data, values=cap.along(data.values[:, 0])[0][:, None])
            for data, cap in zip(self._uncapped, self.caps.series, strict=True)
        ]

    @property
    def next_cap(self) -> Cap:
        """The cap that the first series' next value would get."""
        if not self.caps.series:
            return Cap("level")
        history = self._uncapped[0].values[:, 0]
        return self.caps.series[0].along(history)[1].widened(history)

    def recapped(self) -> Self:
        """The same problem, with caps that suit all of its data."""
        if self.reading.options.keep_all:
            return replace(self, caps=Caps())
        series = tuple(cap_for(self.spec, data.transform, data.values[:, 0]) for data in self._uncapped)
        covariates = {
            label: Cap.of(self._terms[label], "level" if TRANSFORMS[each.transform].is_level else "change")
            for label, each in self.spec.covariates.items()
        }
        return replace(self, caps=Caps(series, covariates))

    def _observations_of(self, series: int) -> Observations:
        steps, transform = self.frames[series], self.transforms[series]
        previous = pd.Index(steps["previous"])
        steps = steps.assign(scale=self._scales(transform, steps.index, previous))
        if self.spec.rounding:
            steps = steps.assign(tick=self._ticks[series].shift().bfill())
        if self._pools_days:
            steps = steps.assign(starts=starts_session(steps.index, previous))
        return Observations.of(self.readings[series], transform, steps)

    @cached_property
    def _ticks(self) -> list[pd.Series]:
        """Each series' tick after each step, on the scale of its transform. It serves the next step."""
        found = []
        for steps, transform in zip(self.frames, self.transforms, strict=True):
            # The tick is fixed in the price, so in a return it grows as the price falls.
            price = steps["trusted"].ffill() if transform.takes_log else 1
            moves = steps["trusted"].diff() if transform.is_level else steps["modelled"] * price
            found.append((smallest_moves(moves) / price).fillna(0))
        return found

    def _scales(self, transform: Transform, dates: pd.Index, previous: pd.Index) -> np.ndarray:
        pattern = self.spec.time_of_day
        return pattern.at(dates, previous) if pattern and not transform.is_level else np.ones(len(dates))

    @property
    def _pools_days(self) -> bool:
        return self.spec.pooled and not self.others

    @cached_property
    def sequences(self) -> dict[str, "Problem"]:
        """Where several series are pooled: each alone, in its own units."""
        pooled = zip(self.spec.series, self.readings, strict=True) if self.spec.pooled and self.others else ()
        return {
            name: Problem(
                reading, self.spec.alone(n), self.transform_reason, caps=Caps(self.caps.series[n : n + 1])
            )
            for n, (name, reading) in enumerate(pooled)
        }

    def _conversion(self, name: str) -> tuple[float, float]:
        """The offset and factor from the first sequence's units, which are the model's, to this one's."""
        first, own = (self.spec.standards.get(each, (0.0, 1.0)) for each in (self.spec.series[0], name))
        return own[0] - first[0] * own[1] / first[1], own[1] / first[1]

    def _on_first_scale(self, data: Observations, name: str) -> Observations:
        offset, factor = self._conversion(name)
        return replace(
            data,
            values=(data.values - offset) / factor,
            uncapped=(data.uncapped - offset) / factor,
            scales=data.scales * factor,
            ticks=data.ticks / factor,
        )

    def in_units_of(self, name: str, params: Params) -> Params:
        """Convert the pooled model's parameters to the units of the sequence `name`."""
        if not self.spec.standards:
            return params
        offset, factor = self._conversion(name)
        return params | {"mu": offset + factor * params["mu"], "sigma": factor * params["sigma"]}

    def priors_in_units_of(self, name: str) -> dict[str, Prior]:
        """Convert the pooled model's priors to the units of the sequence `name`."""
        priors = dict(self.spec.priors)
        if not self.spec.standards:
            return priors
        offset, factor = self._conversion(name)
        mu = priors["mu"]
        sigma = priors["sigma"]
        mean = offset + factor * np.array(mu.mean)
        priors["mu"] = NormalPrior(mean=mean.tolist(), sd=(factor * np.array(mu.sd)).tolist())
        priors["sigma"] = InverseGammaPrior(
            shape=sigma.shape, scale=(factor * np.array(sigma.scale)).tolist()
        )
        return priors

    @cached_property
    def exogenous(self) -> dict[str, np.ndarray]:
        return capped_terms(self._terms, self.caps)

    @cached_property
    def _terms(self) -> dict[str, np.ndarray]:
        previous = pd.Index(self.steps["previous"])
        known_at = previous
        if (
            self.spec.mean.form == "mean"
        ):  # its chain starts at the first row, from what was known just before
            instant = pd.Timedelta(seconds=1) if isinstance(previous, pd.DatetimeIndex) else 1
            known_at = previous.fillna(self.steps.index[0] - instant)
        return exogenous_terms(self.spec, self.covariates, self.steps.index, previous, known_at)

    def dates_ahead(self, count: int) -> pd.Index:
        """Give the likely dates of the next `count` steps."""
        return self.transformed.cadence.following(self.steps.index, count)

    def ahead(self, count: int) -> Ahead:
        """Describe the next `count` steps, with the covariates held at their latest values."""
        index = self.steps.index
        dates = self.dates_ahead(count)
        previous = index[-1:].append(dates[:-1])
        terms = exogenous_terms(self.spec, self.covariates, dates, previous, index[np.full(count, -1)])
        extended = {label: np.r_[self._terms[label], terms[label][0]] for label in self.caps.covariates}
        for label, capped in capped_terms(extended, self.caps).items():
            terms[label] = np.full(count, capped[-1])
        scales = np.array([self._scales(transform, dates, previous) for transform in self.transforms])
        starts = starts_session(dates, previous) if self._pools_days else np.zeros(count, bool)
        if not self.spec.rounding:
            return Ahead(terms, scales, starts, None)
        ticks = np.array([each.iloc[-1] for each in self._ticks])
        return Ahead(terms, scales, starts, rounding_variance(ticks / scales.T, self.spec.are_levels).T)

    @cached_property
    def hmm(self) -> Hmm:
        _require_support(self.spec, self.transformed)
        return Hmm.of(self.spec, self.transformed, self.exogenous)

    @property
    def observations(self) -> Observations:
        return self.hmm.observations

    @property
    def skipped(self) -> dict[str, int]:
        """Rows of the first source and steps of the model that were left out, by reason."""
        rows, unmodelled = self.reading.series.index[self.transforms[0].takes_difference :], {}
        if self.spec.is_joint:
            unmodelled["before every series has begun"] = int(rows.searchsorted(self.steps.index[0]))
        elif self.reading.screening is None:  # which would account for such values
            unmodelled["return undefined by a non-positive value"] = len(rows) - len(self.steps)
        unmodelled["before the model's terms are known"] = len(self.transformed) - len(self.hmm)
        return self.reading.skipped | {reason: count for reason, count in unmodelled.items() if count}

    @cached_property
    def flags(self) -> list[Flag]:
        """What screening found in the series and the covariates."""
        found = [
            replace(flag, detail=self._named(reading, flag.detail))
            for reading, capped in zip(self.readings, self.capped_dates, strict=True)
            for flag in flags(reading, capped)
        ]
        if self.spec.is_joint:
            found = (
                [flag for flag in found if flag.dates[-1] >= self.transformed.date_of(0)]
                if self.transformed.cadence.step_seconds
                else found
            )
        return found + [
            replace(flag, detail=f"In the covariate {label}: {flag.detail}")
            for label, reading in self.covariates.items()
            for flag in flags(reading)
            if flag.set_aside
        ]

    @property
    def capped_dates(self) -> list[pd.Index]:
        """The steps of each series that are capped."""
        return [data.index[data.is_capped[:, 0]] for data in self._capped]

    def _named(self, reading: Reading, sentence: str) -> str:
        return f"{reading.series.name}: {sentence}" if self.others else sentence

    @property
    def left_out(self) -> list[str]:
        """Why a newest value is not in the answer, for each series of which that is so."""
        return [self._named(each, reason) for each in self.readings for reason in newest_set_aside(each)]

    @property
    def unsettled(self) -> list[str]:
        """What the answer treats as real, though the user should check it."""
        return [
            self._named(reading, doubt)
            for reading, steps in zip(self.readings, self.frames, strict=True)
            for doubt in recent_doubts(reading, steps.index)
        ]

    @property
    def troubles(self) -> list[str]:
        """Why the newest data need the user's attention."""
        return [*self.left_out, *self.unsettled]

    def on(
        self, readings: Sequence[Reading], covariates: Covariates | None = None, hindsight_to: Any = None
    ) -> Self:
        """The same settled model on other data, screened with hindsight up to that date or to their end."""
        spec, keep_all = self.spec, readings[0].options.keep_all
        known = max(each.series.index[-1] for each in readings) if hindsight_to is None else hindsight_to
        screened = {
            label: screen(each, TRANSFORMS[spec.covariates[label].transform], known, keep_all)
            for label, each in (self.covariates if covariates is None else covariates).items()
        }
        screened_readings = []
        for reading, transform in zip(readings, self.transforms, strict=True):
            scale = TRANSFORMS["log"] if spec.noise == "gamma" else transform
            screened_readings.append(own := screen(reading, scale, known, spec.emission.is_discrete))
            for doubt in doubts_between(own, *own.series.index[[0, -1]], POSSIBLE_OTHER_UNITS):
                raise InputError(f"{reading.title}: {doubt.detail}")
        first, *others = screened_readings
        caps = Caps() if keep_all else self.caps
        return replace(self, reading=first, others=tuple(others), covariates=screened, caps=caps)

    def before(self, date: object) -> Self:
        first, *others = (
            replace(each, series=each.series[each.series.index < date]) for each in self.readings
        )
        return replace(self, reading=first, others=tuple(others))

    def require_covariates(self, first: int = 0) -> None:
        """For every observation from that step on."""
        require_unbroken(self.spec, self.covariates, pd.Index(self.steps.iloc[first:].dropna()["previous"]))


def _require_support(spec: Spec, data: Observations) -> None:
    if not spec.emission.is_positive:
        return
    values, are_counts = data.filled[:, 0], spec.emission.is_discrete
    if (is_outside := (values < 0) | (values % 1 != 0) if are_counts else values <= 0).any():
        first, kind = int(is_outside.argmax()), "counts" if are_counts else "positive values"
        raise InputError(
            f"{spec.noise} noise is for {kind}, but the series is {values[first]:g} at {data.date_of(first)}"
        )
