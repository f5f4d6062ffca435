"""Sequences of symbols that may be words. Words become their positions in a list."""

import os
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from regimecast.data.parsing.columns import columns_called
from regimecast.data.parsing.extraction import extract
from regimecast.data.parsing.names import listed, quoted
from regimecast.data.parsing.tables import Column, Table, list_columns, table_from_frame
from regimecast.data.series.reading import Reading, ReadOptions
from regimecast.data.sources.files import read_file
from regimecast.data.sources.loading import expand_home, load
from regimecast.errors import InputError


class _NoWords(Exception):
    """A source that holds no words, so that its failure as a source of numbers stands."""


def load_symbols(source: Any, options: ReadOptions | None = None, known: tuple[Any, ...] = ()) -> Reading:
    """Read a source as `load` does, but let a Series, a list, a DataFrame or a dated file hold words."""
    try:
        return load(source, options)
    except InputError as error:
        known_words = tuple(str(symbol) for symbol in known)
        try:
            return _load_words(source, options or ReadOptions(), known_words)
        except _NoWords:
            raise error from None


def _load_words(source: Any, options: ReadOptions, known: tuple[str, ...]) -> Reading:
    if isinstance(source, pd.DataFrame):
        return _extract_words(table_from_frame(source), options, None, known)
    if isinstance(source, str | os.PathLike):
        path = expand_home(source)
        if not path.is_file():
            raise _NoWords
        return read_file(path, options, partial(_extract_words, known=known))
    if np.ndim(source) != 1:
        raise _NoWords
    codes, symbols = _encode(pd.Series(source).astype("str"), known)
    return replace(load(codes, options), symbols=symbols)


def _extract_words(table: Table, options: ReadOptions, name: str | None, known: tuple[str, ...]) -> Reading:
    words = _choose_word_column(table, options)
    # Without dates, nothing would tell a file's header from its first word.
    if name and not table.of_kind("date"):
        raise InputError("a file of words needs a column of dates")
    codes, symbols = _encode(words.cells, known)
    coded = Column(codes, words.position, words.headers)
    columns = [coded if column is words else column for column in table.columns]
    table = replace(table, columns=columns)  # This also gives the new column its name.
    reading = extract(table, replace(options, column=coded.name), name)
    return replace(reading, symbols=symbols, options=options.lasting)


def _choose_word_column(table: Table, options: ReadOptions) -> Column:
    asked = table.columns if options.column is None else columns_called(table, options.column)
    candidates = [column for column in asked if column.kind == "text" and column.cells.nunique() > 1]
    if not candidates:
        raise _NoWords
    if len(candidates) > 1:
        raise InputError(
            f"several columns could be the series: choose one of {list_columns(candidates)} with --column",
            option="column",
            choices=[column.name for column in candidates],
        )
    return candidates[0]


def _encode(words: pd.Series, known: tuple[str, ...]) -> tuple[pd.Series, tuple[str, ...]]:
    """Return each word's code, and the symbols in the order of their codes."""
    seen = sorted(word for word in words.dropna().unique() if word)
    symbols = known or tuple(seen)
    for word in seen:
        if word not in symbols:
            raise InputError(f"the symbol {quoted(word)} is not among {listed(list(symbols))}")
    code_of_symbol = {symbol: float(code) for code, symbol in enumerate(symbols)}
    return words.map(code_of_symbol).astype(float), symbols
