"""Naming a spec's series, and choosing the transform of each."""

from collections.abc import Sequence

import numpy as np

from regimecast.data import Reading, cadence, choose_transform
from regimecast.errors import InputError, with_flags
from regimecast.limits import MAX_SYMBOLS
from regimecast.model.model import Model
from regimecast.model.spec import Spec
from regimecast.model.validation import JOINT_KEY_PREFIXES


def with_series(spec: Spec, readings: Sequence[Reading]) -> Spec:
    """Tell the spec which series it is of. One series needs no name."""
    names = tuple(str(each.series.name) for each in readings)
    if len(names) > 1:
        standards = spec.standards if set(spec.standards) == set(names) else {}
        return spec.replace(series=names, standards=standards)
    if len(spec.transforms) > 1 or spec.order_by.startswith(JOINT_KEY_PREFIXES):
        raise InputError("the spec is for several series, and one was given")
    unknown = spec.transforms.keys() - {*names, *readings[0].labels}
    if unknown:
        raise InputError(f"transforms names {min(unknown)!r}, but the series is {names[0]}")
    if spec.pooled and not cadence(readings[0].series.index).is_intraday:
        raise InputError("--pooled takes several series, or one of intraday bars, whose days it pools")
    transform = next(iter(spec.transforms.values()), spec.transform)
    return spec.replace(series=(), transforms={}, transform=transform)


def with_transforms(spec: Spec, readings: Sequence[Reading]) -> tuple[Spec, str]:
    """Choose each series' transform, and give the reasons for the choices."""
    emission = Model(spec).emission
    if emission.takes_symbols:
        return spec.replace(transform="level", symbols=_symbols(readings[0], spec)), "the values are symbols"
    if emission.is_positive:
        spec = spec.replace(transform="level", transforms=dict.fromkeys(spec.series, "level"))
        return spec, f"{spec.noise} noise models the values as they are"

    choices = list(map(_choose, readings, spec.transform_names))
    transforms, reasons = zip(*choices, strict=True)
    spec = spec.replace(transform=transforms[0], transforms=dict(zip(spec.series, transforms, strict=False)))
    is_unlike_the_first = spec.are_levels != spec.is_level
    if spec.pooled and is_unlike_the_first.any():
        other = int(is_unlike_the_first.argmax())
        kinds = f"{spec.series[0]} ({transforms[0]}), {spec.series[other]} ({transforms[other]})"
        raise InputError(f"levels and changes cannot be pooled, as with {kinds}: give one --transform")
    if len(set(reasons)) == 1:
        return spec, reasons[0]
    return spec, "; ".join(f"{name}: {reason}" for name, reason in zip(spec.series, reasons, strict=True))


def _choose(reading: Reading, asked: str) -> tuple[str, str]:
    if asked != "auto":
        return asked, "as asked"
    try:
        return choose_transform(reading)
    except InputError as error:
        raise InputError(f"{reading.series.name}: {with_flags(error)}") from None


def _symbols(reading: Reading, spec: Spec) -> tuple[float, ...] | tuple[str, ...]:
    symbols = reading.symbols or spec.symbols or tuple(np.unique(reading.series).tolist())
    if len(symbols) > MAX_SYMBOLS:
        raise InputError(
            f"the series has {len(symbols):,} different values, and the limit is {MAX_SYMBOLS} symbols"
        )
    return symbols
