"""The many forms in which callers give a series and a spec."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from regimecast import data
from regimecast.api.declaring import with_declarations
from regimecast.data.parsing.closes import SeveralColumns
from regimecast.data.series.declarations import FLAGS
from regimecast.errors import InputError, with_flags
from regimecast.limits import MAX_JOINT_SERIES, MAX_SEQUENCES
from regimecast.model import Problem, Spec
from regimecast.model.section import unknown_key

type Place = str | PathLike[str]
type Readings = tuple[data.Reading, ...]

READING_KEYS = (*vars(data.ReadOptions()), "columns", "tickers")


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


def gathered(series: Any, spec: Spec | Place | None, keys: Mapping[str, Any]) -> tuple[Spec, Readings]:
    """Keywords are reading options, or else keys of the spec, which is checked before any long read."""
    checked = with_keys(spec, keys)
    return checked, read_all(checked, series, **{name: x for name, x in keys.items() if name in READING_KEYS})


def with_keys(spec: Spec | Place | None, keys: Mapping[str, Any]) -> Spec:
    own = {name: value for name, value in keys.items() if name not in READING_KEYS}
    if unknown := own.keys() - Spec.model_fields.keys():
        raise InputError(unknown_key(min(unknown), [*Spec.model_fields, *READING_KEYS]))
    return as_spec(spec).replace(**own) if own else as_spec(spec)


def are_sources(given: Any, spec: Spec) -> bool:
    """Whether this is a list of series or of their sources, rather than of one series' values."""
    kinds = (
        data.Reading
        | pd.Series
        | pd.DataFrame
        | (PathLike if spec.emission.takes_symbols else str | PathLike)
    )
    return (
        isinstance(given, list | tuple)
        and bool(given)
        and all(isinstance(x, kinds) or np.size(x) > 1 for x in given)
    )


def sources_in(given: Any, spec: Spec) -> list[Any]:
    if isinstance(given, Mapping):
        return list(given.values())
    return list(given) if are_sources(given, spec) else [given]


def read_all(spec: Spec, given: Any, columns: Any = None, tickers: Any = None, **options: Any) -> Readings:
    """One reading, or several under names of their own."""
    declared = data.ReadOptions.of(**{name: options.pop(name, None) for name in FLAGS})
    readings = _read_each(spec, given, columns, tickers, options)
    names = [str(each.series.name) for each in readings]
    return tuple(with_declarations(readings, declared, names))


def _read_each(spec: Spec, given: Any, columns: Any, tickers: Any, options: dict[str, Any]) -> Readings:
    if isinstance(given, np.ndarray) and given.ndim == 2 and min(given.shape) > 1:
        given = list(given.T)
    sources = sources_in(given, spec)
    picks = {"column": columns, "ticker": tickers}
    picks = {name: options.pop(name, None) if x is None else x for name, x in picks.items()}
    lists = [sources, *(list(x) if isinstance(x, list | tuple | pd.Index) else [x] for x in picks.values())]
    count, most = max(map(len, lists)), MAX_SEQUENCES if spec.pooled else MAX_JOINT_SERIES
    if count > most:
        kind = "pooled" if spec.pooled else "joint"
        raise InputError(f"{count:,} series are over the limit of {most} for a {kind} model")
    if any(len(each) not in (1, count) for each in lists) or not count:
        raise InputError("give one source, column or ticker for all the series, or one for each")
    readings = []
    for n, (source, column, ticker) in enumerate(
        zip(*(each * (count // len(each)) for each in lists), strict=True)
    ):
        try:
            readings.append(
                read_for(spec, source, data.ReadOptions.of(**options | {"column": column, "ticker": ticker}))
            )
        except SeveralColumns as error:
            if count > 1 or not isinstance(source, pd.DataFrame):
                raise
            return _read_each(spec, source, error.names, None, options)
        except InputError as error:
            if not isinstance(given, Mapping):
                raise
            raise InputError(f"{list(given)[n]}: {with_flags(error)}") from None
    return named(readings, list(map(str, given)) if isinstance(given, Mapping) else None)


def named(readings: list[data.Reading], names: list[str] | None = None) -> Readings:
    """The readings under distinct names, which are `names` if those are given."""
    if names is None and len(readings) == 1:
        return tuple(readings)
    candidates = (
        names,
        [str(x.series.name) for x in readings],
        [x.options.column and x.column for x in readings],
        [x.title for x in readings],
    )
    numbered = [f"{x.series.name} {n}" for n, x in enumerate(readings, start=1)]
    chosen: Any = next((x for x in candidates if x and all(x) and len(set(x)) == len(readings)), numbered)
    return tuple(
        replace(x, series=x.series.rename(name), labels=(*x.labels, name) if names else x.labels)
        for x, name in zip(readings, chosen, strict=True)
    )


def matching(problem: Problem, given: Any, **options: Any) -> list[data.Reading]:
    """Other data for a fitted model: by name where the names are its own, and otherwise in order."""
    names, options = problem.spec.series, {"every": problem.reading.options.every} | options
    if names and isinstance(given, pd.DataFrame) and set(names) <= set(given):
        given = {name: given[name] for name in names}
    readings = read_all(problem.spec, given, **options)
    if len(readings) != len(problem.readings):
        raise InputError(f"the model is of {len(problem.readings)} series, and {len(readings)} were given")
    by_name = {str(each.series.name): each for each in readings}
    if by_name.keys() == set(names):
        return [by_name[name] for name in names]
    if moved := [name for n, name in enumerate(by_name) if name in names and names[n] != name]:
        raise InputError(
            f"{moved[0]} is out of place: the model's series are {', '.join(names)}, in that order"
        )
    return list(readings)
