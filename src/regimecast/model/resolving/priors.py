"""Completing priors that people write in part, by regime name, or in the series' own units."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from regimecast.errors import InputError
from regimecast.model.component import Dataset
from regimecast.model.constraints import position
from regimecast.model.model import Model
from regimecast.model.settings.priors import MatrixPrior, NormalPrior, Prior, StickyPrior, checked_prior
from regimecast.model.spec import Spec

_FAR_SDS = 5
_TIMES_TOO_LARGE = 15
_CHECK_UNITS = "Check its units: a return of 1% is 0.01"


class _ByRegime(NamedTuple):
    values: ndarray
    is_given: ndarray


def with_priors(spec: Spec, dataset: Dataset) -> Spec:
    """Give every parameter its prior: the default for these data, changed by whatever was written."""
    model = Model(spec)
    defaults = model.emission.default_priors(dataset) | model.dynamics.default_priors(dataset)
    written = dict(spec.priors)
    priors = {}
    for name in model.parameters:
        given = written.get(name, defaults[name])
        try:
            is_complete = isinstance(given, Prior)
            priors[name] = given if is_complete else _amended(model, name, defaults[name], dict(given))
        except ValueError as error:
            raise InputError(f"priors.{error}") from None
    return spec.replace(priors=priors)


def _amended(model: Model, name: str, default: Prior, given: dict[str, Any]) -> Prior:
    spec = model.spec
    needs_logs = given.pop("units", None) == "series" and spec.transform == "log"
    changes = _by_key(name, default, given)
    if needs_logs and spec.mean.labels and not spec.has_mean_form:
        raise ValueError('mu is an intercept here, not a level: drop units, or use mean.form = "mean"')
    if not (needs_logs or any(isinstance(value, Mapping) for value in changes.values())):
        return checked_prior(name, type(default), dict(default) | changes)

    is_one_a_regime = len(model.parameters[name].dims) == 1 and name not in spec.shared
    if not (is_one_a_regime or isinstance(default, StickyPrior)):
        raise ValueError(f"{name} cannot be set regime by regime")
    found = {key: _by_regime(model, name, changes.get(key, np.nan), value) for key, value in default}
    if isinstance(default, StickyPrior):
        matrix = np.where(
            np.eye(spec.regimes), found["stay"].values[:, None], found["switch"].values[:, None]
        )
        return checked_prior(name, MatrixPrior, {"concentration": matrix.tolist()})
    if needs_logs:
        _take_logs(name, found["mean"], found["sd"])
    return checked_prior(name, type(default), {key: each.values.tolist() for key, each in found.items()})


def _by_key(name: str, default: Prior, given: dict[str, Any]) -> dict[str, Any]:
    """Regroup what was written by the prior's keys, since mu.high.mean says the same as mu.mean.high."""
    keys = type(default).model_fields
    changes = {key: value for key, value in given.items() if key in keys}
    for regime in given.keys() - keys:
        for key, value in given[regime].items():
            by_regime = changes.get(key, {})
            if key not in keys or not isinstance(by_regime, dict):
                raise ValueError(f"{name}.{regime} can set only {' and '.join(keys)}, if not set for all")
            if np.ndim(value):
                raise ValueError(f"{name}.{regime}.{key} must be one number")
            changes[key] = by_regime | {regime: value}
    return changes


def _by_regime(model: Model, name: str, given: Any, default: Any) -> _ByRegime:
    count = model.spec.regimes
    values = np.full(count, np.nan)
    if isinstance(given, Mapping):
        for regime, value in given.items():
            values[position(model.regime_names, regime, name)] = value
    elif np.size(given) in (1, count):
        values[:] = given
    else:
        raise ValueError(f"{name} must have one number or {count} for each key")
    return _ByRegime(np.where(np.isnan(values), default, values), ~np.isnan(values))


def _take_logs(name: str, means: _ByRegime, sds: _ByRegime) -> None:
    """Convert the given means and sds, in place, from the series' own units to those of its log."""
    if (means.values[means.is_given] <= 0).any():
        raise ValueError(f"{name}.mean must be positive in the units of a series whose log is modelled")
    means.values[means.is_given] = np.log(means.values[means.is_given])
    sds.values[sds.is_given] /= np.exp(means.values[sds.is_given])


def require_plausible_units(model: Model, values: ndarray) -> None:
    """Refuse a prior or a fixed value that is plainly on another scale than the modelled `values`."""
    spec = model.spec
    priors = dict(spec.priors)
    if spec.is_joint or not isinstance(priors.get("mu"), NormalPrior):
        return
    _require_plausible_scales(model, values.std())
    if spec.mean.labels and not spec.has_mean_form:  # Then mu is an intercept, which can be anything.
        return
    arguments = priors["mu"].arguments(model.shape_of("mu"))
    _require_plausible_means("priors.mu.mean", arguments["mean"], arguments["sd"], spec.transform, values)
    if "mu" in model.fixed_values:
        _require_plausible_means("fixed.mu", model.fixed_values["mu"], np.ptp(values), spec.transform, values)


def _require_plausible_means(key: str, means: ndarray, sds: Any, transform: str, values: ndarray) -> None:
    low = values.min()
    high = values.max()
    distances = np.maximum(means - high, low - means)
    is_far = distances > np.maximum(_FAR_SDS * sds, high - low)
    advice = _CHECK_UNITS
    if transform == "log":
        logs = np.log(np.maximum(means, 1e-300))
        log_would_fit = np.maximum(logs - high, low - logs) <= np.log(2)
        is_far |= (distances > high - low) & log_would_fit
        advice = "It seems to be in the series' own units: give its log"
        if key != "fixed.mu":
            advice += ', or add priors.mu.units = "series"'
    if is_far.any():
        raise InputError(
            f"{key} is {means[is_far][0]:g}, but it is on the scale of the {transform} transform, "
            f"where the series runs from {low:.3g} to {high:.3g}. {advice}"
        )


def _require_plausible_scales(model: Model, sd: float) -> None:
    spec = model.spec
    prior = dict(spec.priors)["sigma"].arguments(model.shape_of("sigma"))
    implied_scales = {
        "priors.sigma": prior["scale"] / (prior["shape"] + 1),
        "fixed.sigma": model.fixed_values.get("sigma", 0),
        "backcast": np.sqrt(spec.backcast or 0) / 2,
    }
    for key, scales in implied_scales.items():
        # A level's regimes are narrower than the whole series, so a fixed scale has less room.
        limit = _TIMES_TOO_LARGE / 3 if spec.is_level and key == "fixed.sigma" else _TIMES_TOO_LARGE
        largest = np.nanmax(scales)
        if largest > limit * sd:
            raise InputError(
                f"{key} implies a scale near {largest:.3g}, but after the {spec.transform} transform "
                f"the series has an sd of {sd:.3g}. {_CHECK_UNITS}"
            )
