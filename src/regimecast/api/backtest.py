"""`backtest`, and its result."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from regimecast import data
from regimecast.api.inputs import Place, as_spec, read_for, settler
from regimecast.data.series.window import Bound
from regimecast.evaluation.backtest import running
from regimecast.fitting import require_seed
from regimecast.model.spec import Spec
from regimecast.progress import Progress, silent
from regimecast.store.csv import to_csv
from regimecast.store.folder import BACKTEST, Folder, to_json
from regimecast.store.study_summaries import summarise_backtest

CHECKPOINT = ".regimecast-progress.npz"


class Backtest(running.Backtest):
    @property
    def summary(self) -> dict[str, Any]:
        """The contents of `backtest.json`."""
        return summarise_backtest(self)

    def save(self, out: Place, report: bool = True) -> Path:
        from regimecast.reports import backtest_page

        files = {BACKTEST.summary: to_json(self.summary), BACKTEST.store: to_csv(self.table)}
        path = Folder(Path(out), BACKTEST).write(files, backtest_page(self) if report else None)
        (path / CHECKPOINT).unlink(missing_ok=True)
        return path

    def __repr__(self) -> str:
        return f"<Backtest of {self.problem.reading.title}: {len(self.table):,} point-in-time rows>"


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
        **vars(running.run(checked, settler(reading, first, covariates), first, plan, checkpoint, progress))
    )
