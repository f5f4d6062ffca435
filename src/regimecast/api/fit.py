"""`Fit`, and the ways to get one."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from regimecast import fitting
from regimecast.api import arviz_groups
from regimecast.api.inputs import Place, gathered, matching
from regimecast.api.rereading import next_readings, reread
from regimecast.api.scenarios import Scenarios
from regimecast.api.settling import pose_from
from regimecast.arguments import as_path, require_progress, require_seed, whole
from regimecast.daily.updating import Changes, update
from regimecast.data import ReadOptions
from regimecast.data import load as load_series
from regimecast.data.sources.events import as_events, read_events
from regimecast.diagnostics.residuals import pseudo_residuals
from regimecast.errors import InputError
from regimecast.evaluation.backtest.joining import matched
from regimecast.forecast.forecaster import fit_forecaster
from regimecast.forecast.forecasts import Forecast, forecast, levels_of
from regimecast.forecast.futures import simulate
from regimecast.forecast.surprises import drift
from regimecast.inference import Question, Run
from regimecast.inference.chains import CHAINS
from regimecast.inference.starts import interior
from regimecast.limits import MAX_HORIZON, MAX_PATH_STEPS
from regimecast.model import Spec
from regimecast.model.covariates import checked_sources
from regimecast.progress import Progress, silent
from regimecast.results.applied import Applied, apply, screened_for
from regimecast.results.pooled import run_for
from regimecast.results.results import Results
from regimecast.runtime.files import write_file
from regimecast.runtime.parallel import PYTENSOR_LOCK, single_threaded_blas
from regimecast.store import netcdf, schema
from regimecast.store.csv import to_csv
from regimecast.store.folder import REPORT, RUN, Folder, to_json
from regimecast.store.replacing import replace_run
from regimecast.store.studies import read_history
from regimecast.store.summary import summarise
from regimecast.store.verdict import standing
from regimecast.wording import chance

if TYPE_CHECKING:
    import plotly.graph_objects
    import pymc

    from regimecast.evaluation.backtest.running import Backtest


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Results):
    """A fitted model, from `fit` or `load`. It never changes, and only `save` and `report` write files.

    >>> regime = rc.fit("sample:vix").now.regime
    """

    changes: Changes | None = None  # set on the result of `update`
    source_troubles: tuple[str, ...] = ()  # what the latest update found wrong with the sources

    def update(
        self,
        data: Any = None,
        refit: bool = False,
        covariates: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> "Fit":
        """A fit with the new days of `data`, or of the run's own source.

        It is `self` if there are none, and the sources give no new cause for `warnings`.
        `refit` samples afresh even if reweighting would do. `covariates` gives new data, or a new path, by
        source. For several series, `data` is a dict, a list or a frame.
        `options` override those of `read` that the run stores. `splits`, `real` and `exclude` add to its own.
        >>> later = fit.update("sample:vix")
        """
        old, given = self.run.problem, checked_sources(self.spec, covariates)
        fresh = {
            label: reread(load_series, held, source) if source is not None else held
            for label, held in old.covariates.items()
            for source in [given.get(self.spec.covariates[label].source, held.source)]
        }
        outcome = update(
            self.run,
            next_readings(old, data, refit, ReadOptions.of(**options)),
            fresh,
            refit,
            self.progress,
        )
        if outcome.changes is None and set(outcome.source_troubles) <= set(self.source_troubles):
            return self
        return Fit(outcome.run, self.progress, outcome.changes, outcome.source_troubles)

    @property
    def stale(self) -> bool:
        """Whether the data are older than weekends, holidays and the cadence explain, as in `fit.stale`."""
        return standing(self.summary).stale

    @property
    def warnings(self) -> list[str]:
        """What to know of the newest data and the forecast before acting, as in `fit.warnings`."""
        return standing(self.summary, self.source_troubles).warnings

    def forecast(
        self,
        horizon: int | Sequence[int] = 21,
        above: Any = None,
        below: Any = None,
        *,
        confidence: Any = None,
        paths: int | None = None,
        seed: int | None = None,
    ) -> Forecast:
        """Regimes, values and risk up to `horizon` steps ahead, from that many `paths` and a `seed`.

        `above` and `below` are levels, or moves such as "-5%", and `confidence` is for value at risk. Each
        takes one or several, as does `horizon`. The first call may fit a dynamic model.
        >>> chance = fit.forecast(21, above=[25, 30]).chances["above 30"]["by"]
        """
        question = self._question(horizon, above, below, confidence, paths, seed)
        return forecast(self.lead.run, self._forecaster, question)

    def with_forecast(
        self, horizon: int | Sequence[int] = 21, above: Any = None, below: Any = None, **others: Any
    ) -> "Fit":
        """The same fit, keeping the `forecast` for `horizon`, `above`, `below` and the `others` current.

        >>> quantiles = fit.with_forecast(5).outlook.quantiles
        """
        question = self._question(horizon, above, below, **others)
        return replace(self, run=replace(self.run, question=question, forecaster=self._forecaster))

    def _question(self, *asked: Any, **others: Any) -> Question:
        levels_of(question := Question.of(*asked, **others), self.lead.run.hmm.view().observations)
        whole(
            question.paths,
            "paths",
            1,
            MAX_PATH_STEPS // (question.horizon * self.observations.values.shape[1]),
        )
        return question

    def without_forecast(self) -> "Fit":
        """The same fit, keeping no forecast, as in `fit.with_forecast(5).without_forecast()`."""
        return (
            replace(self, run=replace(self.run, question=None, forecaster=None))
            if self.run.question
            else self
        )

    @cached_property
    def _forecaster(self) -> Run | None:
        return fit_forecaster(self.lead.run, self.progress)

    def scenarios(
        self, horizon: int = 21, paths: int = 1000, start: str | None = None, seed: int | None = None
    ) -> Scenarios:
        """That many `paths` of `horizon` steps, from today or from the regime `start`, drawn with `seed`.

        >>> values = fit.scenarios(21, paths=1000, start="high", seed=1).values
        """
        names, run = self.spec.regime_names, self.lead.run
        steps = whole(horizon, "the horizon", 1, MAX_HORIZON)
        count = whole(paths, "paths", 1, MAX_PATH_STEPS // (steps * len(run.problem.readings)))
        if start not in (None, *names):
            raise InputError(
                f"there is no regime {start!r} to start from: the regimes are {', '.join(names)}"
            )
        require_seed(seed or 0)
        if start is None:
            return Scenarios(simulate(run, self._forecaster, steps, count, seed))
        return Scenarios(simulate(run, None, steps, count, seed, names.index(start)))

    def apply(
        self,
        data: Any,
        covariates: Mapping[str, Any] | None = None,
        sequence: str | None = None,
        **options: Any,
    ) -> Applied:
        """The model, frozen, on other `data` and `covariates`, which are read with `options` as in `read`.

        A pooled model takes one series, on that series' own scale. `sequence` says which of the fit's it is,
        where its name and its values do not.
        >>> probabilities = fit.apply(fit.series["2018":]).filtered
        """
        given = checked_sources(self.spec, covariates)
        readings = matching(self.lead.run.problem, data, **options)
        run = run_for(self.run, readings[0], sequence)
        terms = {
            label: load_series(given[each.source], ReadOptions(each.column))
            if each.source in given
            else run.problem.covariates[label]
            for label, each in run.hmm.spec.covariates.items()
        }
        return apply(run, readings, terms)

    def drift(self, data: Any, **options: Any) -> pd.Series:
        """The drift alarm's evidence on each step of `data`, read with `options`, as `surprises` gives it.

        The model is frozen. It is the dynamic one if the run keeps a forecast.
        >>> evidence = fit.drift(1.5 * fit.series)
        """
        is_pool = self.sequences and isinstance(data, pd.DataFrame | Mapping)
        readings = matching(self.lead.run.problem, data[self.spec.series[0]] if is_pool else data, **options)
        run = run_for(self.run, readings[0], self.spec.series[0] if is_pool else None)
        run = run.forecaster or run
        hmm = screened_for(run.problem, readings).hmm
        return drift(hmm.observations.index, pseudo_residuals(hmm, run.posterior.draws, in_full=True))

    def with_backtest(self, backtest: "Place | Backtest | None") -> "Fit":
        """The same fit, whose report also shows the point-in-time probabilities of `backtest`, or its folder.

        >>> both = fit.with_backtest(rc.backtest("sample:vix", "2018-12-01", forecast=False))
        """
        if backtest is None:
            return self
        if isinstance(backtest, str | PathLike):
            table, spec = read_history(Path(backtest))
        elif hasattr(backtest, "hindsight"):
            table, spec = backtest.lead.table, backtest.problem.spec
        else:
            raise InputError(f"backtest must be a backtest or its folder, not {type(backtest).__name__}")
        return replace(self, run=replace(self.run, point_in_time=matched(table, spec, self.run.problem)))

    def with_events(self, events: Place | pd.Series | Mapping[Any, str] | None) -> "Fit":
        """The same fit, with `events` marked on its charts: a file of `date,label` rows, or labels by date.

        >>> marked = fit.with_events({"2016-06-24": "Brexit vote"})
        """
        if events is None:
            return self
        labels = read_events(events) if isinstance(events, str | PathLike) else as_events(events)
        return replace(self, run=replace(self.run, events=labels))

    def figure(self, name: str = "series") -> "plotly.graph_objects.Figure":
        """A chart by `name`: series, probabilities, parameters, transitions, trace, ranks, residuals
        or forecast.

        >>> chart = fit.figure("probabilities")
        """
        from regimecast.reports import figure

        return figure(self, name)

    def _repr_html_(self) -> str:
        from regimecast.reports import fit_card

        return fit_card(self)

    @cached_property
    def trace(self) -> xr.DataTree:
        """The draws, for ArviZ and laid out as `fit.nc`, as in `fit.trace["posterior"]["mu"]`."""
        return schema.to_tree(self.run)

    def to_arviz(self, draws: int | None = None, seed: int | None = None) -> xr.DataTree:
        """The exact posterior, with prior, predictive, log-prior and log-likelihood groups, made with `seed`.

        Each chain keeps that many `draws`: by default all, or as many as keep a group to 20 million numbers.
        The log-likelihood of each step is given the steps before it.
        >>> terms = fit.to_arviz(draws=100)["log_likelihood"]["y"]
        """
        cells, sampled = CHAINS * self.observations.values.size, self.run.posterior.chains.shape[1]
        usual, most = (
            min(sampled, max(1, x // cells)) for x in (arviz_groups.USUAL_CELLS, arviz_groups.MOST_CELLS)
        )
        count = whole(usual if draws is None else draws, "draws", 1, most)
        return arviz_groups.with_groups(
            self.run, count, self.run.seed if seed is None else require_seed(seed)
        )

    @property
    def summary(self) -> dict[str, Any]:
        """The contents of `summary.json`, as in `fit.summary["em"]["log_likelihood"]`."""
        return json.loads(self._summary)

    @cached_property
    def _summary(self) -> bytes:
        return to_json(summarise(self))

    def report(self, path: Place) -> Path:
        """Write the HTML report to `path`, as in `fit.report("vix.html")`."""
        write_file(as_path(path, "path"), self._page())
        return Path(path)

    def files(self, report: bool = True) -> dict[str, bytes]:
        """What `save` writes, by file name. With no `report`, less the page, as in `fit.files(False)`."""
        files = {
            RUN.summary: self._summary,
            RUN.store: netcdf.to_bytes(self.run),
            "regimes.csv": to_csv(self.table),
        }
        return files | ({REPORT: self._page(files["regimes.csv"])} if report else {})

    def save(self, run: Place, report: bool = True) -> Path:
        """Write the folder `run`, with or without its `report`. A run there that would be lost is kept in it.

        >>> folder = fit.save("runs/vix")
        """
        folder = Folder(as_path(run, "run"))
        replace_run(folder, self.files(report), self.run)
        folder.note_troubles(self.summary["last_date"], self.source_troubles)
        return folder.path

    def _page(self, table: bytes | None = None) -> bytes:
        from regimecast.reports import fit_page

        self.progress("Writing the report", 0, None)
        return fit_page(self, table).encode()

    def __repr__(self) -> str:
        now, data = self.now, self.observations
        return (
            f"<Fit of {self.run.problem.title}{' (a sample)' if data.is_sample else ''}: "
            f"{self.spec.regime_labels[now.regime]} ({chance(now.probabilities[now.regime])}) at {now.date}, "
            f"diagnostics {'passed' if self.diagnostics.ok else 'FAILED'}>"
        )


def fit(
    series: Any = "sample:vix",
    spec: Spec | Place | None = None,
    seed: int = 1,
    progress: Progress = silent,
    covariates: Mapping[str, Any] | None = None,
    **keys: Any,
) -> Fit:
    """Fit `series`: a source, a pandas Series, a yfinance DataFrame or an array.

    A dict or a list of those, or a frame with `columns`, gets joint regimes, or with `pooled=True` one model
    for separate sequences.
    `spec` is a `Spec` or a TOML file, whose `keys` may also be given as keywords, as may the options of
    `read`. `covariates` gives data in memory for sources that it names.
    `seed` fixes the draws. `progress` is called with a stage's name, the work done, and the work in all.
    >>> two = rc.fit("sample:vix", regimes=2)
    """
    began = time.perf_counter()
    require_seed(seed)
    require_progress(progress)
    checked, readings = gathered(series, spec, keys)
    run = fitting.fit(
        pose_from(readings, checked, covariates, int(seed), progress),
        seed,
        progress=progress,
    )
    return Fit(replace(run, seconds=time.perf_counter() - began), progress)


def load(run: Place, progress: Progress = silent) -> Fit:
    """Open `run`: a folder, or a `fit.nc` by itself. `progress` hears of later work on it, as in `fit`.

    >>> again = rc.load(fit.save("runs/vix"))
    """
    path = as_path(run, "run")
    if path.is_file():
        return Fit(netcdf.read(path), progress)
    folder = Folder(path)
    stored = netcdf.read(folder.file(RUN.store))
    lead = next(iter(stored.problem.sequences.values()), stored.problem)
    return Fit(stored, progress, None, tuple(folder.troubles(lead.observations.date_of(-1))))


def build_model(
    series: Any = "sample:vix",
    spec: Spec | Place | None = None,
    covariates: Mapping[str, Any] | None = None,
    **keys: Any,
) -> "pymc.Model":
    """The PyMC model of `fit` for `series`, `spec`, `covariates` and `keys`, started at its best mode.

    >>> model = rc.build_model("sample:vix")  # for plain pm.sample
    """
    checked, readings = gathered(series, spec, keys)
    hmm = pose_from(readings, checked, covariates).hmm
    with PYTENSOR_LOCK:
        from regimecast.inference.sampling import mode_search
        from regimecast.model.graph import pymc_model

    with single_threaded_blas():
        best = mode_search.search(hmm, seed=1)[0][0]
    with PYTENSOR_LOCK:
        return pymc_model.build(hmm, interior(hmm, best.params), hmm.spec.ordered_by)
