from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from regimecast.data.reading import Reading, ReadOptions


def load(source: Any = "sample:vix", options: ReadOptions | None = None) -> Reading:
    if isinstance(source, Reading):
        return source
    if isinstance(source, pd.Series) and isinstance(source.index, pd.DatetimeIndex):
        return Reading(source.dropna().astype(float).rename_axis("date"), labels=(str(source.name),))
    if not isinstance(source, str | Path):
        return Reading(pd.Series(np.asarray(source, dtype=float), name="series").rename_axis("step"))
    is_sample = source == "sample:vix"
    path = Path(__file__).with_name("sample_vix.csv") if is_sample else Path(source).resolve()
    frame = pd.read_csv(path, index_col=0, parse_dates=True, comment="#", na_values=".")
    column = next((c for c in frame if c.lower() == "close"), frame.columns[-1])
    name = "VIX" if is_sample else path.stem
    series = frame[column].dropna().rename(name).rename_axis("date")
    return Reading(series, str(source if is_sample else path), column, (name, column), is_sample=is_sample)


def read(source: Any = "sample:vix", column: str | None = None, **options: Any) -> pd.Series:
    return load(source, ReadOptions(column, **options)).series
