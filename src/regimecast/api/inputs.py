"""The many forms in which callers give a series and a spec."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from regimecast import data
from regimecast.errors import InputError
from regimecast.model import Problem, Spec, pose
from regimecast.model.covariates import load_covariates

type Place = str | PathLike[str]


def as_spec(spec: Spec | Place | None) -> Spec:
    if spec is None or isinstance(spec, Spec):
        return spec or Spec()
    if not isinstance(spec, str | PathLike):
        raise InputError(f"spec must be a Spec or the path of a TOML file, not {type(spec).__name__}")
    return Spec.from_toml(spec)


def read_for(spec: Spec, source: Any, options: data.ReadOptions | None = None) -> data.Reading:
    if not spec.emission.takes_symbols:
        return data.load(source, options)
    from regimecast.data.sources.words import load_symbols  # imports every file reader

    return load_symbols(source, options, spec.symbols or ())


def options_for(earlier: data.Reading, source: Any) -> data.ReadOptions:
    """How to read a run's next data: as before from the same source, and from a file that follows a file."""
    if not isinstance(source, str | PathLike):
        return data.ReadOptions()
    is_same = str(source).casefold() == str(earlier.source).casefold()
    are_files = Path(source).is_file() and Path(earlier.source or "").is_absolute()
    return earlier.options if is_same or are_files else data.ReadOptions()


def pose_from(series: Any, spec: Spec | Place | None, covariates: Mapping[str, Any] | None) -> Problem:
    checked = as_spec(spec)  # before a download or a long read
    return pose(read_for(checked, series), checked, load_covariates(checked, covariates))


def settler(reading: data.Reading, first: Any, given: Mapping[str, Any] | None) -> Callable[[Spec], Problem]:
    """Gives problems that hold all of `reading`, but were settled on the data before `first` alone."""
    earlier = replace(reading, series=reading.series[reading.series.index < first])

    def settle(spec: Spec) -> Problem:
        sources = {covariate.source for covariate in spec.covariates.values()}
        covariates = load_covariates(spec, {key: x for key, x in (given or {}).items() if key in sources})
        try:
            return replace(pose(earlier, spec, covariates), reading=reading)
        except InputError as error:
            raise InputError(f"before {data.cadence(reading.series.index).label(first)}, {error}") from None

    return settle
