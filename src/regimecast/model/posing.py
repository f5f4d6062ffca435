"""From readings and a spec to a problem. What the spec leaves open is settled once, and never revised."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from regimecast.data import Reading, cadence, choose_transform
from regimecast.data.joining import common_cadence
from regimecast.data.series.sizes import check_observations
from regimecast.errors import InputError, with_flags
from regimecast.limits import MAX_SYMBOLS
from regimecast.model import time_of_day
from regimecast.model.covariates import Covariates, load_covariates, settle_covariates
from regimecast.model.emissions import variance
from regimecast.model.emissions.location_scale import least_squares
from regimecast.model.estimates import centre_and_spread
from regimecast.model.hmm import Hmm
from regimecast.model.ordering import joint_keys
from regimecast.model.problem import Problem
from regimecast.model.regressors import scaling_for, windows
from regimecast.model.spec import Spec
from regimecast.model.written_priors import completed, require_agreement

_FEWEST_OBSERVATIONS, FEWEST_A_REGIME = 30, 10
_COARSE = 0.12  # the share of changes that are zero
_MOSTLY_STILL = 0.5


def pose(
    reading: Reading, spec: Spec, covariates: Covariates | None = None, others: Sequence[Reading] = ()
) -> Problem:
    """Screen the data, and choose the transforms, scaling, ordering and priors that `spec` leaves open."""
    readings = reading, *others
    for each in readings:
        _require_variety(
            each.series.to_numpy(), spec, each.series.name if others else "the series", len(readings)
        )
    if (
        len({each.series.index.name for each in readings}) > 1
    ):  # other differences may be of filled rows alone
        common_cadence(readings, [each.series.index for each in readings])
    spec, reason = _with_transforms(spec, readings)
    covariates = load_covariates(spec) if covariates is None else covariates
    draft = Problem(reading, settle_covariates(spec, reading.series, covariates), reason)
    draft = draft.on(readings, covariates)
    subject = (
        f"after {'screening and ' * (draft.reading.screening is not None)}the {spec.transform} transform"
    )
    _require_enough(draft, subject)
    draft = replace(draft, spec=_with_standards(_with_allowances(draft.spec, draft.frames), draft.frames))
    draft.require_covariates()
    draft = draft.recapped()

    spec, data = draft.spec, draft.transformed
    if spec.regressions:
        values = data.filled[:, 0]
        later = data.values[windows(spec, values, draft.exogenous)[0] :, 0]
        _require_variety(later[~np.isnan(later)], spec, f"{subject} and the lags of its terms, the series")
        spec = spec.replace(scaling=scaling_for(spec, values, draft.exogenous))
    hmm = replace(draft, spec=spec).hmm.observed
    spec = with_defaults(hmm)
    if spec.variance != "constant" and not spec.backcast:
        spec = spec.replace(backcast=variance.backcast(least_squares(hmm)[1]))
    require_agreement(hmm, spec)
    return replace(draft, spec=spec)


def _with_transforms(spec: Spec, readings: Sequence[Reading]) -> tuple[Spec, str]:
    """Also the reasons for them."""
    names = tuple(str(each.series.name) for each in readings)
    if len(names) == 1:
        if len(spec.transforms) > 1 or spec.order_by.startswith(("mu[", "sigma[", "corr")):
            raise InputError("the spec is for several series, and one was given")
        if unknown := spec.transforms.keys() - {*names, *readings[0].labels}:
            raise InputError(f"transforms names {min(unknown)!r}, but the series is {names[0]}")
        spec = spec.replace(
            series=(), transforms={}, transform=next(iter(spec.transforms.values()), spec.transform)
        )
        if spec.pooled and not cadence(readings[0].series.index).is_intraday:
            raise InputError("--pooled takes several series, or one of intraday bars, whose days it pools")
    else:
        spec = spec.replace(
            series=names, standards=spec.standards if set(spec.standards) == set(names) else {}
        )
    if spec.emission.takes_symbols:
        return spec.replace(transform="level", symbols=_symbols(readings[0], spec)), "the values are symbols"
    if spec.emission.is_positive:
        return spec.replace(transform="level"), f"{spec.noise} noise models the values as they are"
    chosen = []
    for reading, asked in zip(readings, spec.transform_names, strict=True):
        try:
            chosen.append(choose_transform(reading) if asked == "auto" else (asked, "as asked"))
        except InputError as error:
            raise InputError(f"{reading.series.name}: {with_flags(error)}") from None
    spec = spec.replace(
        transform=chosen[0][0],
        transforms={name: x for name, (x, _) in zip(spec.series, chosen, strict=False)},
    )
    if spec.pooled and len(set(spec.are_levels)) > 1:
        kinds = ", ".join(
            f"{names[n]} ({chosen[n][0]})" for n in (0, int((spec.are_levels != spec.is_level).argmax()))
        )
        raise InputError(f"levels and changes cannot be pooled, as with {kinds}: give one --transform")
    reasons = dict.fromkeys(reason for _, reason in chosen)
    return spec, "; ".join(
        reasons if len(reasons) == 1 else (f"{n}: {why}" for n, (_, why) in zip(names, chosen, strict=True))
    )


def _require_enough(problem: Problem, subject: str) -> None:
    spec, frames = problem.spec, problem.frames
    check_observations(sum(map(len, frames)))
    common_cadence(problem.readings, [frame.index for frame in frames])
    if spec.is_joint:
        table = pd.concat([frame["modelled"] for frame in frames], axis=1, keys=spec.series)
        shared, needed = table.notna().T.astype(int) @ table.notna().astype(int), _fewest(spec, len(frames))
        if (count := shared.to_numpy().min()) < needed:
            one, other = np.unravel_index(
                (shared + np.eye(len(frames)) / 2).to_numpy().argmin(), shared.shape
            )
            spans = (problem.readings[n].series for n in dict.fromkeys((0, int(one), int(other))))
            ends = {x.name: cadence(x.index).labels(x.index[[0, -1]]) for x in spans}
            runs = "; ".join(f"{name} runs from {first} to {last}" for name, (first, last) in ends.items())
            raise InputError(
                f"the series overlap too little: {count} steps, where {needed} are needed. {runs}"
            )
    for reading, frame in zip(problem.readings, frames, strict=True):
        whose = f"{reading.series.name}, after its transform," if problem.others else f"{subject}, the series"
        _require_variety(frame["modelled"].dropna().to_numpy(), spec, whose, len(frames))
    if spec.is_joint and len(complete := table.dropna()) > 2 * len(frames):
        smallest, vectors = np.linalg.eigh(complete.corr().fillna(0))
        if smallest[0] < 1e-8:
            names = np.array(spec.series)[np.abs(vectors[:, 0]) > 0.01]
            raise InputError(f"one of {', '.join(names)} follows exactly from the others: leave it out")


def _with_allowances(spec: Spec, frames: Sequence[pd.DataFrame]) -> Spec:
    """For coarse ticks and the time of day, where the data call for them."""
    if not spec.margin.regressions:
        return spec
    changes = [frame for frame, is_level in zip(frames, spec.are_levels, strict=True) if not is_level]
    unchanged = _share_unchanged(changes, spec.is_joint) if changes else 0
    if spec.rounding is None and unchanged >= _COARSE:
        spec = spec.replace(rounding=True)
    if (
        unchanged >= _MOSTLY_STILL and not spec.is_joint
    ):  # a GARCH variance would have next to no moves to follow
        spec = spec.replace(forecaster=False)
    is_wanted = changes or any(terms.time_of_day for terms in spec.regressions.values())
    if spec.time_of_day is None and is_wanted and cadence(frames[0].index).is_intraday:
        moves = changes[0]["modelled"] if changes else frames[0]["modelled"].diff()
        spec = spec.replace(time_of_day=time_of_day.estimate(moves, (changes or frames)[0]["previous"]))
    return spec


def _share_unchanged(changes: Sequence[pd.DataFrame], is_joint: bool) -> float:
    """Joint series have scales of their own, so the coarsest decides. Pooled ones count together."""
    are_zero = [frame["modelled"].dropna() == 0 for frame in changes]
    if is_joint:
        return float(max(each.mean() for each in are_zero))
    return float(pd.concat(are_zero).mean())


def _with_standards(spec: Spec, frames: Sequence[pd.DataFrame]) -> Spec:
    """Give each pooled series a centre and a spread, if the family has parameters that these can convert."""
    if spec.standards or not (spec.pooled and spec.own_scale and spec.emission.is_location_scale):
        return spec
    standards = {}
    for name, frame in zip(spec.series, frames, strict=False):
        centre, spread = centre_and_spread(frame["modelled"].dropna().to_numpy())
        standards[name] = (centre if spec.is_level else 0.0, spread)
    return spec.replace(standards=standards)


def with_defaults(hmm: Hmm) -> Spec:
    """The model's spec, with an ordering and a prior for every parameter."""
    spec, keys = hmm.spec, hmm.emission.order_keys
    if spec.order_by == "auto" and spec.is_joint:
        spec = spec.replace(order_by=next(iter(joint_keys(spec))))
    if spec.order_by == "auto" and keys:
        usual = (
            keys if (spec.is_level and not spec.is_autoregressive) or spec.mean.form == "mean" else keys[::-1]
        )
        spec = spec.replace(order_by=min(usual, key=lambda name: name in spec.shared))
    hmm = replace(hmm, spec=spec)
    defaults, given = hmm.emission.default_priors(hmm) | hmm.dynamics.default_priors(hmm), dict(spec.priors)
    return spec.replace(
        priors={
            name: completed(spec, name, defaults[name], given.get(name, defaults[name]))
            for name in spec.parameters
        }
    )


def _symbols(reading: Reading, spec: Spec) -> tuple[float, ...] | tuple[str, ...]:
    symbols = reading.symbols or spec.symbols or tuple(np.unique(reading.series).tolist())
    if len(symbols) > MAX_SYMBOLS:
        raise InputError(
            f"the series has {len(symbols):,} different values, and the limit is {MAX_SYMBOLS} symbols"
        )
    return symbols


def _fewest(spec: Spec, count: int) -> int:
    """Observations of each of `count` series."""
    if spec.pooled and count > 1:
        return max(FEWEST_A_REGIME, _fewest(spec, 1) // count)
    return max(_FEWEST_OBSERVATIONS, max(FEWEST_A_REGIME, 2 * count) * spec.regimes)


def _require_variety(values: np.ndarray, spec: Spec, subject: object, count: int = 1) -> None:
    needed = _fewest(spec, count)
    if len(values) < needed:
        raise InputError(
            f"{subject} is too short: it has {len(values)} observations, and this model needs {needed}"
        )
    size = np.abs(values).max()
    if np.ptp(values) <= 1e-10 * size:
        raise InputError(f"{subject} is constant at {values[0]:g}, so it has no regimes")
    if not 1e-100 < size < 1e100:
        raise InputError(f"{subject} has values of size {size:g}, which cannot be squared: rescale it")
