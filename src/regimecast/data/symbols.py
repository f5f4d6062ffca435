"""Sequences of symbols that may be words. Words become their positions in a list."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from regimecast.data.events import read_events
from regimecast.data.reading import Reading, ReadOptions
from regimecast.data.sources import load
from regimecast.errors import InputError


def load_symbols(source: Any, options: ReadOptions | None = None, known: tuple[Any, ...] = ()) -> Reading:
    """As `load`, but a Series, a list or a file of `date,word` rows may hold words."""
    try:
        return load(source, options)
    except InputError:
        path = Path(source).resolve() if isinstance(source, str | os.PathLike) else None
        if (path and not path.is_file()) or (not path and np.ndim(source) != 1):
            raise
    words = (read_events(path).rename(path.stem) if path else pd.Series(source)).astype("str")
    symbols = tuple(map(str, known)) or tuple(sorted(words.dropna().unique()))
    if unknown := sorted(set(words.dropna()) - set(symbols)):
        raise InputError(f"the symbol {unknown[0]!r} is not among {', '.join(symbols)}")
    reading = load(words.map({symbol: n for n, symbol in enumerate(symbols)}))
    return replace(reading, source=str(path) if path else None, symbols=symbols)
