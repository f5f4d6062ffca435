"""`Fit`, and the ways to get one."""

import json
import time
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xarray as xr

from regimecast import data
from regimecast.analysis import fitting, storage
from regimecast.analysis.folder import Folder, write_file
from regimecast.analysis.problem import Problem, pose
from regimecast.analysis.results import Results
from regimecast.analysis.summary import summarise
from regimecast.analysis.tables import to_csv
from regimecast.errors import InputError
from regimecast.models import em
from regimecast.models.spec import Spec
from regimecast.progress import Progress, silent
from regimecast.wording import chance

if TYPE_CHECKING:
    import pymc

type Place = str | PathLike[str]


class Fit(Results):
    """A fitted model. It never changes, and only `save` and `report` write files."""

    @cached_property
    def trace(self) -> xr.DataTree:
        """The draws, for ArviZ."""
        return storage.to_tree(self.run)

    @property
    def summary(self) -> dict[str, Any]:
        """The contents of `summary.json`."""
        return summarise(self)

    def report(self, path: Place) -> Path:
        """Write the HTML report."""
        write_file(Path(path), self._page())
        return Path(path)

    def save(self, run: Place, report: bool = True) -> Path:
        """Write the run folder, replacing any run that is there."""
        folder = Folder(Path(run))
        folder.require_ours()
        files = {
            "summary.json": json.dumps(self.summary, indent=1).encode(),
            "regimes.csv": to_csv(self.table),
            "fit.nc": storage.to_bytes(self.run),
        }
        folder.write(files | ({"report.html": self._page()} if report else {}))
        return folder.path

    def _page(self) -> bytes:
        from regimecast.reports import fit_page

        self.progress("Writing the report", 0, None)
        return fit_page(self).encode()

    def __repr__(self) -> str:
        now, problem = self.now, self.run.problem
        return (
            f"<Fit of {problem.reading.series.name}{' (a sample)' if problem.reading.is_sample else ''}: "
            f"{now.regime} ({chance(now.probabilities[now.regime])}) at {now.date}, "
            f"diagnostics {'passed' if self.diagnostics.ok else 'FAILED'}>"
        )


def fit(
    series: Any = "sample:vix", spec: Spec | Place | None = None, seed: int = 1, progress: Progress = silent
) -> Fit:
    """Fit a source, a pandas Series, a yfinance DataFrame or an array. `spec` may be a TOML file."""
    began = time.perf_counter()
    run = fitting.fit(_pose(series, spec), seed, progress=progress)
    return Fit(replace(run, seconds=time.perf_counter() - began), progress)


def load(run: Place, progress: Progress = silent) -> Fit:
    """Open a run folder, or a `fit.nc` by itself."""
    path = Path(run)
    return Fit(storage.read(path if path.is_file() else Folder(path).file("fit.nc")), progress)


def build_model(series: Any = "sample:vix", spec: Spec | Place | None = None) -> "pymc.Model":
    """The PyMC model, with its initial point at the best optimum so that plain `pm.sample` finds it."""
    from regimecast.models import bayes

    hmm = _pose(series, spec).hmm
    return bayes.build(hmm, hmm.interior(em.search(hmm, seed=1)[0].params))


def as_spec(spec: Spec | Place | None) -> Spec:
    if spec is None or isinstance(spec, Spec):
        return spec or Spec()
    if not isinstance(spec, str | PathLike):
        raise InputError(f"spec must be a Spec or the path of a TOML file, not {type(spec).__name__}")
    return Spec.from_toml(spec)


def _pose(series: Any, spec: Spec | Place | None) -> Problem:
    checked = as_spec(spec)  # before a download or a long read
    return pose(data.load(series), checked)
