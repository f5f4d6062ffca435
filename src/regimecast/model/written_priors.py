"""Priors as people write them: in part, by regime name, or in the series' own units."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import ValidationError

from regimecast.errors import InputError
from regimecast.model.constraints import position
from regimecast.model.priors import Amendment, MatrixPrior, NormalPrior, Prior, StickyPrior
from regimecast.model.section import Section, one_line

if TYPE_CHECKING:
    from regimecast.model.hmm import Hmm
    from regimecast.model.spec import Spec

_FAR, _TIMES_TOO_LARGE = 5, 15


def typed(name: str, kind: type[Prior], given: Any) -> Prior | Amendment:
    """Raises ValueError for what can already be seen to be wrong."""
    given = dict(given) if isinstance(given, Section) else given
    if kind is StickyPrior and isinstance(given, list | tuple | np.ndarray):
        given = {"concentration": np.array(given, object).tolist()}
    if not isinstance(given, Mapping):
        raise ValueError(f"{name} must be a table of {' and '.join(kind.model_fields)}")
    if kind is StickyPrior and "concentration" in given:
        kind = MatrixPrior
    whole = {key: x for key, x in given.items() if not isinstance(x, Mapping) and key != "units"}
    if given.get("units", "model") not in ("model", "series") or ("units" in given and name != "mu"):
        raise ValueError(f'{name}.units must be "model" or "series", and is for mu alone')
    prior = _checked(
        name, kind, whole if kind is MatrixPrior else dict.fromkeys(kind.model_fields, 1.0) | whole
    )
    return prior if whole.keys() == given.keys() == kind.model_fields.keys() else Amendment(**given)


def _checked(name: str, kind: type[Prior], fields: Mapping[str, Any]) -> Prior:
    try:
        return kind(**fields)
    except ValidationError as error:
        message = one_line(error)
        raise ValueError(f"{name}{': ' if message.startswith('unknown') else '.'}{message}") from None


def goes_by_row(prior: Section) -> bool:
    return any(isinstance(value, tuple | list | dict) for _, value in prior)


def completed(spec: "Spec", name: str, default: Prior, given: Prior | Amendment) -> Prior:
    if isinstance(given, Prior):
        return given
    try:
        return _amended(spec, name, default, dict(given))
    except ValueError as error:
        raise InputError(f"priors.{error}") from None


def _amended(spec: "Spec", name: str, default: Prior, given: dict[str, Any]) -> Prior:
    in_own_units, keys = (
        given.pop("units", None) == "series" and spec.transform == "log",
        type(default).model_fields,
    )
    changes = {key: value for key, value in given.items() if key in keys}
    for regime in given.keys() - keys:  # as in mu.high.mean, which says the same as mu.mean.high
        for key, value in given[regime].items():
            if key not in keys or not isinstance(changes.setdefault(key, {}), dict):
                raise ValueError(f"{name}.{regime} can set only {' and '.join(keys)}, if not set for all")
            if np.ndim(value):
                raise ValueError(f"{name}.{regime}.{key} must be one number")
            changes[key] = changes[key] | {regime: value}
    if in_own_units and spec.mean.labels and spec.mean.form != "mean":
        raise ValueError('mu is an intercept here, not a level: drop units, or use mean.form = "mean"')
    if not (in_own_units or any(isinstance(value, Mapping) for value in changes.values())):
        return _checked(name, type(default), dict(default) | changes)
    if isinstance(default, StickyPrior):
        stay, switch = (_by_regime(spec, name, changes.get(key, np.nan), value)[0] for key, value in default)
        matrix = np.where(np.eye(spec.regimes), stay[:, None], switch[:, None])
        return _checked(name, MatrixPrior, {"concentration": matrix.tolist()})
    if len(spec.parameters[name].dims) > 1 or name in spec.shared:
        raise ValueError(f"{name} cannot be set regime by regime")
    found = {key: _by_regime(spec, name, changes.get(key, np.nan), value) for key, value in default}
    if in_own_units:
        (means, has_mean), (sds, has_sd) = found["mean"], found["sd"]
        if (means[has_mean] <= 0).any():
            raise ValueError(f"{name}.mean must be positive in the units of a series whose log is modelled")
        means[has_mean] = np.log(means[has_mean])
        sds[has_sd] /= np.exp(means[has_sd])
    return _checked(name, type(default), {key: values.tolist() for key, (values, _) in found.items()})


def _by_regime(spec: "Spec", name: str, given: Any, default: Any) -> tuple[np.ndarray, np.ndarray]:
    """A value for each, and whether it was given."""
    values = np.full(spec.regimes, np.nan)
    if isinstance(given, Mapping):
        values[[position(spec, "regime", regime, name) for regime in given]] = [*given.values()]
    elif np.size(given) in (1, spec.regimes):
        values[:] = given
    else:
        raise ValueError(f"{name} must have one number or {spec.regimes} for each key")
    return np.where(np.isnan(values), default, values), ~np.isnan(values)


def require_agreement(hmm: "Hmm", spec: "Spec") -> None:
    """Refuse a prior or a fixed value that is plainly on another scale than the modelled series."""
    if spec.is_joint or not isinstance(getattr(spec.priors, "mu", None), NormalPrior):
        return
    _require_plausible_scales(spec, hmm.values.std())
    if spec.mean.labels and spec.mean.form != "mean":  # then mu is an intercept, which can be anything
        return
    low, high, priors = hmm.values.min(), hmm.values.max(), dict(spec.priors)
    claims = {"priors.mu.mean": priors["mu"].arguments(spec.shape_of("mu")).values()}
    claims |= {"fixed.mu": (spec.pins["mu"], high - low)} if "mu" in spec.pins else {}
    for key, (means, sds) in claims.items():
        beyond = np.maximum(means - high, low - means)
        logs = np.log(np.maximum(means, 1e-300))
        is_unlogged = (
            (spec.transform == "log")
            & (beyond > high - low)
            & (np.maximum(logs - high, low - logs) <= np.log(2))
        )
        if (is_far := is_unlogged | (beyond > np.maximum(_FAR * sds, high - low))).any():
            advice = "Check its units: a return of 1% is 0.01"
            if spec.transform == "log":
                advice = "It seems to be in the series' own units: give its log"
                advice += ', or add priors.mu.units = "series"' * (key != "fixed.mu")
            raise InputError(
                f"{key} is {means[is_far][0]:g}, but it is on the scale of the {spec.transform} transform, "
                f"where the series runs from {low:.3g} to {high:.3g}. {advice}"
            )


def _require_plausible_scales(spec: "Spec", sd: float) -> None:
    shape, scale = dict(spec.priors)["sigma"].arguments(spec.shape_of("sigma")).values()
    claims = {"priors.sigma": scale / (shape + 1), "fixed.sigma": spec.pins.get("sigma", 0)}
    for key, sigmas in (claims | {"backcast": ((spec.backcast or 0) / 4) ** 0.5}).items():
        if (most := np.nanmax(sigmas)) > (
            _TIMES_TOO_LARGE / 3 if spec.is_level and key == "fixed.sigma" else _TIMES_TOO_LARGE
        ) * sd:
            raise InputError(
                f"{key} implies a scale near {most:.3g}, but after the {spec.transform} transform "
                f"the series has an sd of {sd:.3g}. Check its units: a return of 1% is 0.01"
            )
