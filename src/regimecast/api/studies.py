"""Studies that walk forward through a series: backtests and comparisons of models."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from regimecast import data
from regimecast.analysis import comparison
from regimecast.analysis import covariates as outside_series
from regimecast.analysis.backtest import running
from regimecast.analysis.fitting import require_seed
from regimecast.analysis.folder import BACKTEST, COMPARISON, Folder
from regimecast.analysis.problem import Problem, pose
from regimecast.analysis.study_summaries import summarise_backtest, summarise_comparison
from regimecast.analysis.tables import to_csv
from regimecast.api.inputs import Place, as_spec, read_for
from regimecast.data import Reading
from regimecast.data.window import Bound
from regimecast.errors import InputError
from regimecast.models.spec import Spec
from regimecast.progress import Progress, silent

CHECKPOINT = ".regimecast-progress.npz"


class Backtest(running.Backtest):
    @property
    def summary(self) -> dict[str, Any]:
        """The contents of `backtest.json`."""
        return summarise_backtest(self)

    def save(self, out: Place, report: bool = True) -> Path:
        from regimecast.reports import backtest_page

        path = _save(self, Folder(Path(out), BACKTEST), self.table, backtest_page if report else None)
        (path / CHECKPOINT).unlink(missing_ok=True)
        return path

    def __repr__(self) -> str:
        return f"<Backtest of {self.problem.reading.series.name}: {len(self.table):,} point-in-time rows>"


class Comparison(comparison.Comparison):
    @property
    def summary(self) -> dict[str, Any]:
        """The contents of `comparison.json`."""
        return summarise_comparison(self)

    def save(self, out: Place, report: bool = True) -> Path:
        from regimecast.reports import comparison_page

        return _save(self, Folder(Path(out), COMPARISON), self.scores, comparison_page if report else None)

    def __repr__(self) -> str:
        return f"<Comparison that chooses {self.choice}\n{self.table.iloc[:, :3]}>"


def _save[Study: (Backtest, Comparison)](
    study: Study, folder: Folder, table: pd.DataFrame, page: Callable[[Study], str] | None
) -> Path:
    folder.require_ours()
    files = {
        folder.layout.summary: json.dumps(study.summary, indent=1).encode(),
        folder.layout.store: to_csv(table),
    }
    folder.write(files | ({"report.html": page(study).encode()} if page else {}))
    return folder.path


def backtest(
    series: Any,
    start: Bound,
    spec: Spec | Place | None = None,
    seed: int = 1,
    *,
    window: int | None = None,
    forecast: bool = True,
    above: float | None = None,
    resume_in: Place | None = None,
    covariates: Mapping[str, Any] | None = None,
    progress: Progress = silent,
) -> Backtest:
    """What the model would have said at each close from `start` on.

    `window` makes each refit see only that many steps. With `resume_in`, progress is kept in that
    folder, and the same call carries on from it after an interruption.
    """
    require_seed(seed)
    checked = as_spec(spec)
    reading = read_for(checked, series)
    first = data.between(reading, start).series.index[0]
    checkpoint = None if resume_in is None else Path(resume_in, CHECKPOINT)
    plan = running.Plan(int(seed), window, forecast, above)
    return Backtest(
        **vars(running.run(checked, _settler(reading, first, covariates), first, plan, checkpoint, progress))
    )


def compare(
    series: Any = "sample:vix",
    specs: Mapping[str, Spec | Place] | Iterable[Spec | Place] | None = None,
    regimes: int | Iterable[int] | None = None,
    start: Bound = None,
    seed: int = 1,
    *,
    covariates: Mapping[str, Any] | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Rank `specs`, each with every count in `regimes`, by their forecasts from `start` on.

    The default is two to four regimes, scored on the second half of the series.
    """
    require_seed(seed)
    regimes = [regimes] if isinstance(regimes, int) else regimes
    named = _named(specs, range(2, 5) if specs is None and regimes is None else regimes)
    reading = read_for(next(iter(named.values())), series)
    index = reading.series.index
    first = index[len(index) // 2] if start is None else data.between(reading, start).series.index[0]
    return Comparison(
        **vars(comparison.compare(named, _settler(reading, first, covariates), first, int(seed), progress))
    )


def _named(specs: Any, regimes: Iterable[int] | None) -> dict[str, Spec]:
    given = [specs or Spec()] if specs is None or isinstance(specs, Spec | str | Path) else specs
    named: dict[str, Spec] = {}
    for n, (name, spec) in enumerate(
        given.items() if isinstance(given, Mapping) else ((None, s) for s in given)
    ):
        name = name or (f"model {n + 1}" if isinstance(spec, Spec) else Path(spec).stem)
        named[f"{name} ({n + 1})" if name in named else name] = as_spec(spec)
    if regimes is not None:
        counts, alone = list(regimes), len(named) == 1
        named = {
            f"{'' if alone else name + ', '}{count} regime{'s' * (count != 1)}": spec.with_regimes(count)
            for name, spec in named.items()
            for count in counts
        }
    if not named:
        raise InputError("there are no models to compare")
    return named


def _settler(reading: Reading, first: Any, given: Mapping[str, Any] | None) -> Callable[[Spec], Problem]:
    """Gives problems that hold all of `reading`, but were settled on the data before `first` alone."""
    earlier = replace(reading, series=reading.series[reading.series.index < first])

    def settle(spec: Spec) -> Problem:
        sources = {covariate.source for covariate in spec.covariates.values()}
        covariates = outside_series.load(spec, {key: x for key, x in (given or {}).items() if key in sources})
        try:
            return replace(pose(earlier, spec, covariates), reading=reading)
        except InputError as error:
            raise InputError(f"before {data.cadence(reading.series.index).label(first)}, {error}") from None

    return settle
