"""Whether a spec's fields agree with each other. Each check raises ValueError."""

from typing import TYPE_CHECKING

from regimecast.limits import MAX_STATES
from regimecast.model.emissions import JOINT_EMISSIONS
from regimecast.model.ordering import joint_keys
from regimecast.model.priors import MatrixPrior, Prior

if TYPE_CHECKING:
    from regimecast.model.spec import Spec


def check_agreement(spec: "Spec") -> None:
    _check_several(spec)
    _check_family(spec)
    names, emission, keys = spec.names, spec.emission, spec.emission.order_keys
    if names is not None and not len(names) == len(set(filter(str.strip, names))) == spec.regimes:
        raise ValueError(f"names must be {spec.regimes} different names, one for each regime")
    if spec.counts and (names or not spec.is_exchangeable):
        raise ValueError('regimes = "auto" cannot take names or priors that go regime by regime')
    if lacking := spec.regressions.keys() - {"transitions", *emission.regressions}:
        raise ValueError(f"{spec.noise} noise has no {min(lacking)} to regress")
    if spec.rounding and not spec.margin.is_location_scale:
        raise ValueError(f"{spec.noise} noise cannot allow for rounding")
    if emission.takes_symbols and spec.transform not in ("auto", "level"):
        raise ValueError(f"symbols cannot take the {spec.transform} transform")
    if spec.symbols and (not emission.takes_symbols or len(set(spec.symbols)) < len(spec.symbols)):
        raise ValueError('symbols must all differ, and need noise = "categorical"')
    # Until its series are known, a spec may yet be joint.
    if (
        keys
        and spec.order_by not in ("auto", *keys)
        and (spec.series or not spec.order_by.startswith(("mu[", "sigma[", "corr")))
    ):
        raise ValueError(f"order_by must be auto, {' or '.join(keys)}, not {spec.order_by!r}")
    shareable = [name for name, each in emission.parameters.items() if name != "B"]
    if unused := [name for name in spec.shared if name not in (*shareable, "corr")]:
        raise ValueError(f"shared names {unused[0]}, which this model does not have or cannot share")
    if spec.regimes > 1 and keys and (spec.order_by in spec.shared or set(keys) <= set(spec.shared)):
        advice = f"let {' or '.join(keys)} switch, and order by it"
        raise ValueError(f"regimes cannot be ordered by a shared parameter: {advice}")
    _check_sizes(spec)


def _check_sizes(spec: "Spec") -> None:
    # Until its series are known, the names of a spec's regimes may change, and its lists may go by series.
    is_settled = spec.transform != "auto" or spec.series
    for name, prior in spec.priors:
        if isinstance(prior, MatrixPrior):
            if [len(row) for row in prior.concentration] != [spec.regimes] * spec.regimes:
                raise ValueError(f"priors.A must have {spec.regimes} rows of {spec.regimes} numbers")
        elif (
            isinstance(prior, Prior)
            and name in spec.parameters
            and (is_settled or name not in ("mu", "sigma"))
        ):
            for key, values in prior:
                if isinstance(values, tuple) and len(values) != (size := spec.shape_of(name)[-1]):
                    raise ValueError(f"priors.{name}.{key} must be one number or {size}")
    if is_settled or not spec.is_autoregressive:
        pins = spec.pins
        if pins and len(spec.series) > 1 and (spec.is_joint or spec.fixed.keys() - {"A"}):
            raise ValueError("joint models take no constraints, and pooled ones only those on A")


def _check_family(spec: "Spec") -> None:
    emission, has_garch, is_mean_form = spec.emission, spec.variance != "constant", spec.mean.form == "mean"
    if has_garch and "scale" not in emission.regressions:
        raise ValueError(f"{spec.noise} noise cannot take a {spec.variance} variance")
    if (has_garch or is_mean_form or emission.is_positive) and (len(spec.series) > 1 or spec.pooled):
        raise ValueError("GARCH, the mean form, and poisson and gamma noise are for one series, not pooled")
    if emission.is_positive and spec.transform not in ("auto", "level"):
        raise ValueError(f"{spec.noise} noise cannot take the {spec.transform} transform")
    if "mean" in (spec.scale.form, spec.transitions.form) or (is_mean_form and has_garch):
        raise ValueError('form = "mean" is for the mean of a model with constant variances')
    if is_mean_form and (states := spec.regimes ** (spec.mean.lags + 1)) > MAX_STATES:
        raise ValueError(
            f"the mean form needs {states:,} states, and the limit is {MAX_STATES}: use fewer lags"
        )


def _check_several(spec: "Spec") -> None:
    if len(spec.series) > 1 and (
        spec.noise == "categorical" or (spec.is_joint and spec.noise not in JOINT_EMISSIONS)
    ):
        raise ValueError(f"several series cannot take {spec.noise} noise")
    if spec.series and (unknown := spec.transforms.keys() - set(spec.series)):
        raise ValueError(f"transforms names {min(unknown)!r}, but the series are {', '.join(spec.series)}")
    if spec.pooled and spec.series and spec.regressions:
        raise ValueError("pooled series cannot take terms in the mean, the scale or the transitions")
    if spec.is_joint and spec.mean.labels not in ([], ["lag 1"]):
        raise ValueError("a joint model takes only lags = 1 in its mean")
    if spec.is_joint and spec.order_by not in ("auto", *(keys := joint_keys(spec))):
        raise ValueError(
            f"order_by must be auto or a key such as {', '.join(list(keys)[:5])}, not {spec.order_by!r}"
        )
