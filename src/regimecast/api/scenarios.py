"""Simulated paths, as tables for somebody else's risk engine."""

import io
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from regimecast.errors import InputError
from regimecast.forecast.futures import Futures
from regimecast.runtime.files import write_file
from regimecast.store.csv import safe_csv


@dataclass(frozen=True, eq=False, repr=False)
class Scenarios:
    """Tables have a row for each step ahead, from 1, and a column for each path."""

    futures: Futures

    @property
    def dates(self) -> pd.Index:
        """The likely date of each step."""
        return self.futures.run.problem.dates_ahead(self.futures.regimes.shape[1])

    @property
    def by_series(self) -> dict[str, pd.DataFrame]:
        """Each series in its own units."""
        names = (str(each.series.name) for each in self.futures.run.problem.readings)
        return dict(zip(names, map(self._wide, self.futures.values), strict=True))

    @property
    def values(self) -> pd.DataFrame:
        """Of the first series."""
        return self._wide(self.futures.values[0])

    @property
    def regimes(self) -> pd.DataFrame:
        return self._wide(np.array(self.futures.run.hmm.spec.regime_names, object)[self.futures.regimes])

    @property
    def table(self) -> pd.DataFrame:
        """A row for each path and step."""
        (paths, steps), problem = self.futures.regimes.shape, self.futures.run.problem
        names = ["value", *(f"value_{name}" for name in problem.spec.series[1:])]
        columns = {
            "path": np.arange(paths).repeat(steps),
            "step": np.tile(np.arange(1, steps + 1), paths),
            "date": np.tile(self.dates, paths),
            "regime": pd.Categorical.from_codes(
                self.futures.regimes.ravel(), pd.Index(problem.spec.regime_names)
            ),
        }
        return pd.DataFrame(
            columns | {name: x.ravel() for name, x in zip(names, self.futures.values, strict=True)}
        )

    def save(self, path: str | PathLike[str]) -> Path:
        """Write `table` as CSV or Parquet, by the file's extension."""
        if require_format(Path(path)) == ".csv":
            content = safe_csv(self.table, index=False)
        else:
            self.table.to_parquet(buffer := io.BytesIO(), index=False)
            content = buffer.getvalue()
        write_file(Path(path), content)
        return Path(path)

    def _wide(self, by_path: np.ndarray) -> pd.DataFrame:
        steps, paths = (
            pd.RangeIndex(1, by_path.shape[1] + 1, name="step"),
            pd.RangeIndex(len(by_path), name="path"),
        )
        return pd.DataFrame(by_path.T, steps, paths, by_path.dtype, copy=True)

    def __repr__(self) -> str:
        return "<{:,} paths of {:,} steps>".format(*self.futures.regimes.shape)


def require_format(path: Path) -> str:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{path} must end in .csv or .parquet")
    return path.suffix.lower()
