"""`Fit`, and the ways to get one."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from regimecast import fitting
from regimecast.api.inputs import Place, options_for, pose_from, read_for
from regimecast.daily.changes import Changes, moves, revision
from regimecast.daily.splicing import splice
from regimecast.daily.updating import bring_up
from regimecast.data import Reading
from regimecast.data.sources.events import as_events, read_events
from regimecast.diagnostics.residuals import pseudo_residuals
from regimecast.errors import InputError
from regimecast.evaluation.backtest.joining import matched, read_history
from regimecast.forecast.forecasts import Forecast, fit_forecaster, forecast
from regimecast.forecast.surprises import surprises
from regimecast.inference.run import Question, Run
from regimecast.model import covariates as outside_series
from regimecast.model.spec import Spec
from regimecast.progress import Progress, silent
from regimecast.results.results import Results
from regimecast.store import schema as storage
from regimecast.store.csv import to_csv
from regimecast.store.folder import REPORT, RUN, Folder, to_json, write_file
from regimecast.store.replacing import replace_run
from regimecast.store.summary import summarise
from regimecast.wording import chance

if TYPE_CHECKING:
    import plotly.graph_objects
    import pymc

    from regimecast.evaluation.backtest.running import Backtest


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Results):
    """A fitted model. It never changes, and only `save` and `report` write files."""

    changes: Changes | None = None  # set on the result of `update`

    def update(
        self, data: Any = None, refit: bool = False, covariates: Mapping[str, Any] | None = None
    ) -> "Fit":
        """A fit with the new days of `data`, or of the run's own source. `self` if there are none."""
        old = self.run.problem
        joined = splice(old, self._reread(data, refit), insist=refit)
        problem = replace(
            old, reading=joined.reading, covariates=outside_series.load(old.spec, covariates, old.covariates)
        )
        reason = revision(old, problem, joined) or ("it was asked for" if refit else None)
        added = int((problem.reading.series.index > old.reading.series.index[-1]).sum())
        if not (added or reason):
            return self
        outcome = bring_up(self.run, problem, reason, self.progress)
        moved = moves(self.run, outcome.run) if outcome.refit_reason else ()
        regime = old.names[self.run.particles.probabilities.argmax()]
        changes = Changes(
            added, old.date_of(-1), regime, outcome.refit_reason, moved, joined.notes + outcome.notes
        )
        return Fit(outcome.run, self.progress, changes)

    def _reread(self, source: Any, refit: bool) -> Reading:
        reading = self.run.problem.reading
        if source is None and reading.source is None:
            if refit:
                return reading
            raise InputError(
                "this run was fitted on data in memory, so there is no source to reread: name one"
            )
        source = reading.source if source is None else source
        return read_for(self.spec, source, options_for(reading, source))

    def forecast(self, horizon: int = 21, above: float | None = None) -> Forecast:
        """Regimes and values ahead. For a level series the first call fits a dynamic model."""
        question = Question(horizon, above)
        return forecast(self.run, self._forecaster, question)

    def with_forecast(self, horizon: int = 21, above: float | None = None) -> "Fit":
        """The same fit, keeping this forecast in its saved run and report, and current through updates."""
        question = Question(horizon, above)
        return replace(self, run=replace(self.run, question=question, forecaster=self._forecaster))

    @cached_property
    def _forecaster(self) -> Run | None:
        return fit_forecaster(self.run, self.progress)

    def drift(self, data: Any) -> pd.Series:
        """The drift alarm's evidence on each step of `data`, with the parameters held as they are."""
        problem = replace(self.run.problem, reading=read_for(self.spec, data))
        return surprises(problem, pseudo_residuals(problem.hmm, self.run.draws), "the fitted model").drift

    def with_backtest(self, backtest: "Place | Backtest | None") -> "Fit":
        """The same fit, with a backtest's point-in-time probabilities beside its own in the report."""
        if backtest is None:
            return self
        if isinstance(backtest, str | PathLike):
            table, spec = read_history(Path(backtest))
        else:
            table, spec = backtest.table, backtest.problem.spec
        return replace(self, run=replace(self.run, point_in_time=matched(table, spec, self.run.problem)))

    def with_events(self, events: Place | pd.Series | Mapping[Any, str] | None) -> "Fit":
        """The same fit, with events marked on its charts: a file of `date,label` rows, or labels by date."""
        if events is None:
            return self
        labels = read_events(events) if isinstance(events, str | PathLike) else as_events(events)
        return replace(self, run=replace(self.run, events=labels))

    def figure(self, name: str = "series") -> "plotly.graph_objects.Figure":
        """One of: series, probabilities, parameters, transitions, trace, ranks, residuals, forecast."""
        from regimecast.reports import figure

        return figure(self, name)

    def _repr_html_(self) -> str:
        from regimecast.reports import fit_card

        return fit_card(self)

    @cached_property
    def trace(self) -> xr.DataTree:
        """The draws, for ArviZ."""
        return storage.to_tree(self.run)

    @property
    def summary(self) -> dict[str, Any]:
        """The contents of `summary.json`."""
        return json.loads(self._summary)

    @cached_property
    def _summary(self) -> bytes:
        return to_json(summarise(self))

    def report(self, path: Place) -> Path:
        """Write the HTML report."""
        write_file(Path(path), self._page())
        return Path(path)

    def files(self, report: bool = True) -> dict[str, bytes]:
        """What `save` writes, by file name."""
        files = {
            RUN.summary: self._summary,
            RUN.store: storage.to_bytes(self.run),
            "regimes.csv": to_csv(self.table),
        }
        return files | ({REPORT: self._page()} if report else {})

    def save(self, run: Place, report: bool = True) -> Path:
        """Write the run folder, replacing any run that is there. One of another series is set aside in it."""
        return replace_run(Folder(Path(run)), self.files(report), self.run.problem.reading)

    def _page(self) -> bytes:
        from regimecast.reports import fit_page

        self.progress("Writing the report", 0, None)
        return fit_page(self).encode()

    def __repr__(self) -> str:
        now, problem = self.now, self.run.problem
        return (
            f"<Fit of {problem.reading.title}{' (a sample)' if problem.reading.is_sample else ''}: "
            f"{now.regime} ({chance(now.probabilities[now.regime])}) at {now.date}, "
            f"diagnostics {'passed' if self.diagnostics.ok else 'FAILED'}>"
        )


def fit(
    series: Any = "sample:vix",
    spec: Spec | Place | None = None,
    seed: int = 1,
    progress: Progress = silent,
    covariates: Mapping[str, Any] | None = None,
) -> Fit:
    """Fit a source, a pandas Series, a yfinance DataFrame or an array. `spec` may be a TOML file.

    `covariates` gives data in memory for sources that the spec names.
    """
    began = time.perf_counter()
    run = fitting.fit(pose_from(series, spec, covariates), seed, progress=progress)
    return Fit(replace(run, seconds=time.perf_counter() - began), progress)


def load(run: Place, progress: Progress = silent) -> Fit:
    """Open a run folder, or a `fit.nc` by itself."""
    path = Path(run)
    return Fit(storage.read(path if path.is_file() else Folder(path).file(RUN.store)), progress)


def build_model(
    series: Any = "sample:vix", spec: Spec | Place | None = None, covariates: Mapping[str, Any] | None = None
) -> "pymc.Model":
    """The PyMC model, with its initial point at the best mode so that plain `pm.sample` finds it."""
    from regimecast.inference import mode_search as modes
    from regimecast.model.graph import pymc_model as bayes

    hmm = pose_from(series, spec, covariates).hmm
    return bayes.build(hmm, modes.search(hmm, seed=1)[0][0].params)
