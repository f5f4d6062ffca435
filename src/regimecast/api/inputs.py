"""The many forms in which callers give a series and a spec."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from regimecast import data
from regimecast.errors import InputError
from regimecast.evaluation.regime_count import choose_count
from regimecast.model import Problem, Spec, pose
from regimecast.model.covariates import load_covariates
from regimecast.progress import Progress, silent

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


def pose_from(
    series: Any,
    spec: Spec | Place | None,
    given: Mapping[str, Any] | None,
    seed: int = 1,
    progress: Progress = silent,
) -> Problem:
    checked = as_spec(spec)  # before a download or a long read
    reading, covariates = read_for(checked, series), load_covariates(checked, given)
    return choose_count(checked, lambda each: pose(reading, each, covariates), seed, progress)


def settler(
    reading: data.Reading, first: Any, given: Mapping[str, Any] | None, seed: int, progress: Progress
) -> Callable[[Spec], Problem]:
    """Gives problems that hold all of `reading`, but were settled on the data before `first` alone."""
    earlier = replace(reading, series=reading.series[reading.series.index < first])

    def settle(spec: Spec) -> Problem:
        sources = {covariate.source for covariate in spec.covariates.values()}
        own = {key: x for key, x in (given or {}).items() if key in sources}
        try:
            return replace(pose_from(earlier, spec, own, seed, progress), reading=reading)
        except InputError as error:
            raise InputError(f"before {data.cadence(reading.series.index).label(first)}, {error}") from None

    return settle
