"""The many forms in which callers give a series and a spec."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from regimecast import data
from regimecast.data.series.reading import CHOICES, Ambiguous
from regimecast.errors import InputError
from regimecast.evaluation.regime_count import choose_count
from regimecast.inference import Run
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


def split_keys(spec: Spec | Place | None, keys: dict[str, Any]) -> tuple[Spec, data.ReadOptions]:
    """Keywords are reading options, or else keys of the spec."""
    options = {name: value for name, value in keys.items() if name in vars(data.ReadOptions())}
    rest = {name: value for name, value in keys.items() if name not in options}
    return as_spec(spec).replace(**rest) if rest else as_spec(spec), data.ReadOptions(**options)


def reread(
    read: Callable[[Any, data.ReadOptions], data.Reading],
    earlier: data.Reading,
    source: Any = None,
    changes: data.ReadOptions | None = None,
) -> data.Reading:
    """A run's next data, from its own source by default, read as before except for `changes`."""
    source = earlier.source if source is None else source
    options = replace(_options_for(earlier, source), **(changes.given if changes else {}))
    fresh = _as_the_run_settles(read, earlier.series, source, options)
    return replace(fresh, options=replace(fresh.options, keep_all=options.keep_all))


def _options_for(earlier: data.Reading, source: Any) -> data.ReadOptions:
    """All of them for the same source, and for a file that follows a file."""
    kept = data.ReadOptions(every=earlier.options.every, keep_all=earlier.options.keep_all)
    if not isinstance(source, str | PathLike):
        return kept
    is_same = str(source).casefold() == str(earlier.source).casefold()
    are_files = Path(source).is_file() and Path(earlier.source or "").is_absolute()
    return earlier.options if is_same or are_files else kept


def _as_the_run_settles(
    read: Callable[[Any, data.ReadOptions], data.Reading],
    history: pd.Series,
    source: Any,
    options: data.ReadOptions,
) -> data.Reading:
    """A short export may read several ways. Only one of them repeats the end of the history."""
    try:
        return read(source, options)
    except Ambiguous as error:
        matches = []
        for choice in CHOICES[error.option]:
            with suppress(InputError):
                fresh = _as_the_run_settles(
                    read, history, source, data.ReadOptions.of(**vars(options) | {error.option: choice})
                )
                if np.isclose(fresh.series.get(history.index[-1], np.nan), history.iloc[-1], rtol=0.1):
                    matches.append(replace(fresh, options=options.lasting))
        if not matches or not all(each.series.equals(matches[0].series) for each in matches):
            raise
        return matches[0]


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
            settled = pose_from(earlier, spec, own, seed, progress)
        except InputError as error:
            raise InputError(f"before {data.cadence(reading.series.index).label(first)}, {error}") from None
        problem = settled.on(reading, hindsight_to=earlier.series.index[-1])
        problem.require_covariates()
        return problem

    return settle


def next_reading(run: Run, source: Any, refit: bool, changes: data.ReadOptions) -> data.Reading:
    held = run.problem.reading
    if source is None and held.source is None:
        if not refit:
            raise InputError(
                "this run was fitted on data in memory, so there is no source to reread: name one"
            )
        source = held
    return reread(partial(read_for, run.problem.spec), held, source, changes)
