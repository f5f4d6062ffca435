"""Simulated paths, as tables for somebody else's risk engine."""

import io
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from regimecast.errors import InputError
from regimecast.forecast.paths import SimulatedPaths
from regimecast.runtime.files import write_file
from regimecast.store.csv import safe_csv


@dataclass(frozen=True, eq=False, repr=False)
class Scenarios:
    """A set of simulated paths. Its tables have a row for each step ahead, from 1, and a column a path."""

    simulated_paths: SimulatedPaths

    @property
    def dates(self) -> pd.Index:
        """Return the likely date of each step."""
        _, steps = self.simulated_paths.regimes.shape
        return self.simulated_paths.run.problem.dates_ahead(steps)

    @property
    def by_series(self) -> dict[str, pd.DataFrame]:
        """Return each series' paths, in its own units."""
        tables = {}
        for reading, values in zip(
            self.simulated_paths.run.problem.readings, self.simulated_paths.values, strict=True
        ):
            tables[str(reading.series.name)] = _by_step_and_path(values)
        return tables

    @property
    def values(self) -> pd.DataFrame:
        """Return the first series' paths, in its own units."""
        return _by_step_and_path(self.simulated_paths.values[0])

    @property
    def regimes(self) -> pd.DataFrame:
        """Return the regime's name along each path."""
        names = np.array(self.simulated_paths.run.hmm.model.regime_names, object)
        return _by_step_and_path(names[self.simulated_paths.regimes])

    @property
    def table(self) -> pd.DataFrame:
        """Return one long table, with a row for each path and step."""
        spec = self.simulated_paths.run.problem.spec
        regimes = self.simulated_paths.regimes
        paths, steps = regimes.shape
        columns: dict[str, Any] = {
            "path": np.arange(paths).repeat(steps),
            "step": np.tile(np.arange(1, steps + 1), paths),
            "date": np.tile(self.dates, paths),
            "regime": pd.Categorical.from_codes(regimes.ravel(), pd.Index(spec.regime_names)),
        }
        value_names = ["value"] + [f"value_{name}" for name in spec.series[1:]]
        for name, values in zip(value_names, self.simulated_paths.values, strict=True):
            columns[name] = values.ravel()
        return pd.DataFrame(columns)

    def save(self, path: str | PathLike[str]) -> Path:
        """Write `table` as CSV or Parquet, by the file's extension."""
        file = Path(path)
        if require_format(file) == ".csv":
            content = safe_csv(self.table, index=False)
        else:
            buffer = io.BytesIO()
            self.table.to_parquet(buffer, index=False)
            content = buffer.getvalue()
        write_file(file, content)
        return file

    def __repr__(self) -> str:
        paths, steps = self.simulated_paths.regimes.shape
        return f"<{paths:,} paths of {steps:,} steps>"


def _by_step_and_path(by_path: np.ndarray) -> pd.DataFrame:
    paths, steps = by_path.shape
    return pd.DataFrame(
        by_path.T,
        index=pd.RangeIndex(1, steps + 1, name="step"),
        columns=pd.RangeIndex(paths, name="path"),
        dtype=by_path.dtype,
        copy=True,
    )


def require_format(path: Path) -> str:
    """Return the file's extension, which must be one that scenarios can be saved in."""
    extension = path.suffix.lower()
    if extension not in (".csv", ".parquet"):
        raise InputError(f"{path} must end in .csv or .parquet")
    return extension
