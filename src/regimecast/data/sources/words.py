"""Sequences of symbols that may be words. Words become their positions in a list."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from regimecast.data.parsing.columns import columns_called
from regimecast.data.parsing.extraction import extract
from regimecast.data.parsing.names import listed, quoted
from regimecast.data.parsing.tables import Column, Table, listing, table_from_frame
from regimecast.data.series.reading import Reading, ReadOptions
from regimecast.data.sources.files import read_file
from regimecast.data.sources.loading import load
from regimecast.errors import InputError


class _NoWords(Exception):
    pass


def load_symbols(source: Any, options: ReadOptions | None = None, known: tuple[Any, ...] = ()) -> Reading:
    """As `load`, but a Series, a list, a DataFrame or a file with dates may hold words."""
    try:
        return load(source, options)
    except InputError as error:
        try:
            return _load_words(source, options or ReadOptions(), tuple(map(str, known)))
        except _NoWords:
            raise error from None


def _load_words(source: Any, options: ReadOptions, known: tuple[str, ...]) -> Reading:
    if isinstance(source, pd.DataFrame):
        return _from_table(table_from_frame(source), options, None, known)
    if not isinstance(source, str | os.PathLike):
        if np.ndim(source) != 1:
            raise _NoWords
        codes, symbols = _encode(pd.Series(source).astype("str"), known)
        return replace(load(codes, options), symbols=symbols)
    if not (path := Path(os.path.expanduser(source))).is_file():  # noqa: PTH111 (as for any file)
        raise _NoWords
    return read_file(path, options, partial(_from_table, known=known))


def _from_table(table: Table, options: ReadOptions, name: str | None, known: tuple[str, ...]) -> Reading:
    asked = table.columns if options.column is None else columns_called(table, options.column)
    worded = [column for column in asked if column.kind == "text" and column.cells.nunique() > 1]
    if not worded:
        raise _NoWords
    if len(worded) > 1:
        raise InputError(
            f"several columns could be the series: choose one of {listing(worded)} with --column"
        )
    if name and not table.of_kind("date"):  # nothing would tell a header from the first word
        raise InputError("a file of words needs a column of dates")
    (words,) = worded
    codes, symbols = _encode(words.cells, known)
    coded = [Column(codes, each.position, each.headers) if each is words else each for each in table.columns]
    table = replace(table, columns=coded)
    reading = extract(table, replace(options, column=coded[words.position - 1].name), name)
    return replace(reading, symbols=symbols, options=options.lasting)


def _encode(words: pd.Series, known: tuple[str, ...]) -> tuple[pd.Series, tuple[str, ...]]:
    seen = sorted(set(words.dropna().unique()) - {""})
    symbols = known or tuple(seen)
    if unknown := [word for word in seen if word not in symbols]:
        raise InputError(f"the symbol {quoted(unknown[0])} is not among {listed(list(symbols))}")
    return words.map({symbol: float(n) for n, symbol in enumerate(symbols)}).astype(float), symbols
