"""Reading a run's next data."""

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
from regimecast.api.declaring import with_declarations, without_declarations
from regimecast.api.inputs import read_for, sources_in
from regimecast.data.series.reading import CHOICES, Ambiguous
from regimecast.errors import InputError
from regimecast.model import Problem


def next_readings(problem: Problem, given: Any, refit: bool, changes: data.ReadOptions) -> list[data.Reading]:
    """`given` is None for the run's own sources, one source for all its series, or one for each."""
    held, names = problem.readings, [str(each.series.name) for each in problem.readings]
    if problem.others and isinstance(given, pd.DataFrame):
        given = {
            name: given[name] if name in given else data.load(given, data.ReadOptions(x.column))
            for name, x in zip(names, held, strict=True)
        }
    elif problem.others and isinstance(given, np.ndarray):
        given = list(given.T)
    if isinstance(given, Mapping) and problem.others:
        given = {str(name): source for name, source in given.items()}
        if unknown := given.keys() - set(names):
            raise InputError(f"the run has no series {min(unknown)!r}: its series are {', '.join(names)}")
        sources = list(map(given.get, names))
    else:
        sources = sources_in(given, problem.spec)
    if len(sources) == 1 and len({each.source for each in held}) == 1:
        sources *= len(held)
    if len(sources) != len(held) and given is not None:
        raise InputError(
            f"the run has {len(held)} series, so name a source for each, in order: {', '.join(names)}"
        )
    sources = [None] * len(held) if given is None else sources
    has_no_source = all(
        source is None and not each.source for source, each in zip(sources, held, strict=True)
    )
    if has_no_source and not (refit or any(changes.declarations.values())):
        raise InputError("this run was fitted on data in memory, so there is no source to reread: name one")
    read = partial(read_for, problem.spec)
    how = without_declarations(changes)
    fresh = [
        reread(read, each, each if source is None and not each.source else source, how)
        for source, each in zip(sources, held, strict=True)
    ]
    return with_declarations(fresh, changes, names)


def reread(
    read: Callable[[Any, data.ReadOptions], data.Reading],
    earlier: data.Reading,
    source: Any = None,
    changes: data.ReadOptions | None = None,
) -> data.Reading:
    """A run's next data, from its own source by default, read as before except for `changes`."""
    source = earlier.source if source is None else source
    changes = changes or data.ReadOptions()
    options = without_declarations(replace(_options_for(earlier, source), **changes.given))
    fresh = _as_the_run_settles(read, earlier.series, source, options)
    if options.every and fresh.series.index[0] > (last := earlier.series.index[-1]):
        # Thinning hides the overlap with a period that the run saw in progress.
        daily = _as_the_run_settles(read, earlier.series, source, replace(options, every=None)).series
        fresh = replace(fresh, series=pd.concat([daily[daily.index == last], fresh.series]))
    screening = earlier.options.screening_as(fresh.options).screening_as(changes)
    return replace(
        fresh, options=replace(fresh.options, keep_all=screening.keep_all, **screening.declarations)
    )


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
