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
from regimecast.model import Model, Problem, Spec
from regimecast.model.settings.section import unknown_key

type Place = str | PathLike[str]
type Readings = tuple[data.Reading, ...]

READING_KEYS = (*vars(data.ReadOptions()), "columns", "tickers")


def as_spec(spec: Spec | Place | None) -> Spec:
    """Accept a `Spec`, the path of one, or None for the default."""
    if spec is None:
        return Spec()
    if isinstance(spec, Spec):
        return spec
    if not isinstance(spec, str | PathLike):
        raise InputError(f"spec must be a Spec or the path of a TOML file, not {type(spec).__name__}")
    return Spec.from_toml(spec)


def read_for(spec: Spec, source: Any, options: data.ReadOptions | None = None) -> data.Reading:
    """Read one series, as numbers or as symbols, whichever the spec models."""
    if not Model(spec).emission.takes_symbols:
        return data.load(source, options)
    from regimecast.data.sources.words import load_symbols  # This imports every file reader.

    return load_symbols(source, options, spec.symbols or ())


def spec_and_readings(
    series: Any, spec: Spec | Place | None, keys: Mapping[str, Any]
) -> tuple[Spec, Readings]:
    """Build the spec and read the series. Each of `keys` is a reading option or a key of the spec."""
    # The spec comes first, so that a mistake in it is found before any long read.
    checked = with_keys(spec, keys)
    options = {name: value for name, value in keys.items() if name in READING_KEYS}
    return checked, read_all(checked, series, **options)


def with_keys(spec: Spec | Place | None, keys: Mapping[str, Any]) -> Spec:
    """Override the spec with those of `keys` that are not reading options."""
    overrides = {name: value for name, value in keys.items() if name not in READING_KEYS}
    unknown = overrides.keys() - Spec.model_fields.keys()
    if unknown:
        raise InputError(unknown_key(min(unknown), [*Spec.model_fields, *READING_KEYS]))
    if not overrides:
        return as_spec(spec)
    return as_spec(spec).replace(**overrides)


def sources_in(given: Any, spec: Spec) -> list[Any]:
    """List the source of each series in a mapping, a list of sources, or a single source."""
    if isinstance(given, Mapping):
        return list(given.values())
    if _is_list_of_sources(given, spec):
        return list(given)
    return [given]


def _is_list_of_sources(given: Any, spec: Spec) -> bool:
    """Tell whether this is a list of series or of their sources, rather than of one series' values."""
    if not isinstance(given, list | tuple) or not given:
        return False
    return all(_is_source(item, spec) for item in given)


def _is_source(item: Any, spec: Spec) -> bool:
    if isinstance(item, data.Reading | pd.Series | pd.DataFrame | PathLike):
        return True
    if isinstance(item, str):
        # In a series of symbols, a string is one value.
        return not Model(spec).emission.takes_symbols
    return np.size(item) > 1


def read_all(spec: Spec, given: Any, columns: Any = None, tickers: Any = None, **options: Any) -> Readings:
    """Read one series, or several under distinct names."""
    declarations = {}
    for name in FLAGS:
        declarations[name] = options.pop(name, None)
    declared = data.ReadOptions.of(**declarations)
    readings = _read_each(spec, given, columns, tickers, options)
    names = [str(reading.series.name) for reading in readings]
    return tuple(with_declarations(readings, declared, names))


def _read_each(spec: Spec, given: Any, columns: Any, tickers: Any, options: dict[str, Any]) -> Readings:
    if isinstance(given, np.ndarray) and given.ndim == 2 and min(given.shape) > 1:
        given = list(given.T)
    if columns is None:
        columns = options.pop("column", None)
    if tickers is None:
        tickers = options.pop("ticker", None)
    names = [str(name) for name in given] if isinstance(given, Mapping) else None
    selections = _broadcast(spec, sources_in(given, spec), _as_list(columns), _as_list(tickers))

    readings = []
    for position, (source, column, ticker) in enumerate(selections):
        own_options = options | {"column": column, "ticker": ticker}
        try:
            readings.append(read_for(spec, source, data.ReadOptions.of(**own_options)))
        except SeveralColumns as error:
            if len(selections) > 1 or not isinstance(source, pd.DataFrame):
                raise
            # Each column of a lone frame is a series.
            return _read_each(spec, source, error.names, None, options)
        except InputError as error:
            if names is None:
                raise
            raise InputError(f"{names[position]}: {with_flags(error)}") from None
    return named(readings, names)


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | pd.Index) else [given]


def _broadcast(
    spec: Spec, sources: list[Any], columns: list[Any], tickers: list[Any]
) -> list[tuple[Any, ...]]:
    """Give each series its source, column and ticker. A list of one serves all the series."""
    count = max(len(sources), len(columns), len(tickers))
    limit = MAX_SEQUENCES if spec.pooled else MAX_JOINT_SERIES
    if count > limit:
        kind = "pooled" if spec.pooled else "joint"
        raise InputError(f"{count:,} series are over the limit of {limit} for a {kind} model")
    full_lists = []
    for items in (sources, columns, tickers):
        if count == 0 or len(items) not in (1, count):
            raise InputError("give one source, column or ticker for all the series, or one for each")
        full_lists.append(items * count if len(items) == 1 else items)
    return list(zip(*full_lists, strict=True))


def named(readings: list[data.Reading], names: list[str] | None = None) -> Readings:
    """Return the readings under distinct names, which are `names` if those are given."""
    if names is None and len(readings) == 1:
        return tuple(readings)
    renamed = []
    for reading, name in zip(readings, _distinct_names(readings, names), strict=True):
        labels = (*reading.labels, name) if names else reading.labels
        renamed.append(replace(reading, series=reading.series.rename(name), labels=labels))
    return tuple(renamed)


def _distinct_names(readings: list[data.Reading], preferred: list[str] | None) -> list[str]:
    """Choose the first way of naming the series that tells them all apart, or else number them."""
    own_names = [str(reading.series.name) for reading in readings]
    chosen_columns = [reading.column if reading.options.column else None for reading in readings]
    titles = [reading.title for reading in readings]
    candidates: list[Any] = [preferred, own_names, chosen_columns, titles]
    for names in candidates:
        if names and all(names) and len(set(names)) == len(readings):
            return names
    return [f"{name} {number}" for number, name in enumerate(own_names, start=1)]


def matching(problem: Problem, given: Any, **options: Any) -> list[data.Reading]:
    """Read other data for a fitted model: by name where the names are its own, and otherwise in order."""
    names = problem.spec.series
    options.setdefault("every", problem.reading.options.every)
    if names and isinstance(given, pd.DataFrame) and set(names) <= set(given):
        given = {name: given[name] for name in names}
    readings = read_all(problem.spec, given, **options)
    if len(readings) != len(problem.readings):
        raise InputError(f"the model is of {len(problem.readings)} series, and {len(readings)} were given")
    by_name = {str(reading.series.name): reading for reading in readings}
    if by_name.keys() == set(names):
        return [by_name[name] for name in names]
    for position, name in enumerate(by_name):
        if name in names and names[position] != name:
            raise InputError(
                f"{name} is out of place: the model's series are {', '.join(names)}, in that order"
            )
    return list(readings)
