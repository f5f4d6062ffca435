"""`study`, and its result."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from regimecast import notebook
from regimecast.api.inputs import Place, Readings, read_all
from regimecast.arguments import as_path, require_seed
from regimecast.data import SAMPLE_NOTICE
from regimecast.data.parsing.names import closeness
from regimecast.errors import InputError
from regimecast.evaluation.backtest.running import Backtest
from regimecast.evaluation.study import running
from regimecast.model import Spec
from regimecast.store.csv import to_csv
from regimecast.store.folder import STUDY, Folder, to_json
from regimecast.store.replacing import replace_study
from regimecast.store.studies import read_signal, summarise_study

MOST_ASSETS = 50


class Study(running.Study):
    @property
    def summary(self) -> dict[str, Any]:
        """The contents of `study.json`."""
        return summarise_study(self)

    def save(self, out: Place, report: bool = True) -> Path:
        """Write the folder `out`, with or without its `report`, as in `study.save("runs/study")`."""
        from regimecast.reports import study_page

        files = {STUDY.summary: to_json(self.summary), STUDY.store: to_csv(self.returns.join(self.acted_on))}
        return replace_study(Folder(as_path(out, "out"), STUDY), files, study_page(self) if report else None)

    def _repr_html_(self) -> str:
        figures = ["return", "volatility", "sharpe"]
        tables = {
            "After costs": self.performance[[*figures, "drawdown", "turnover"]],
            "By regime": self.by_regime[["steps", *figures]],
        }
        return notebook.card(
            f"A rule on the regimes of {self.signal.title}", [*self.verdicts, *self.notes], tables
        )

    def __repr__(self) -> str:
        return f"<Study of {self.signal.title}'s regimes\n{self.performance.iloc[:, :5]}>"


def study(
    backtest: Backtest | Place,
    assets: Any,
    weights: Mapping[str, Any] | None = None,
    delay: int = 1,
    cost_bp: float = 5,
    seed: int = 1,
    **options: Any,
) -> Study:
    """The prices of `assets` by the regime that a `backtest`, or its folder, knew beforehand.

    `weights` gives each regime a weight on the first asset, or a dict of them by asset. The rule trades
    `delay` closes after the signal's, and pays `cost_bp` basis points of what it trades. `seed` is the
    bootstrap's, and `options` are those of `read`.
    >>> table = rc.study(rc.backtest("sample:vix", "2018-12-01", forecast=False), fit.series).performance
    """
    require_seed(seed)
    signal, readings = _signal(backtest), by_column(read_all(Spec(pooled=True), assets, **options))
    if len(readings) > MOST_ASSETS:
        raise InputError(f"{len(readings)} assets are over the limit of {MOST_ASSETS}")
    return Study(**vars(running.run(signal, readings, weights, delay, cost_bp, int(seed))))


def by_column(readings: Readings) -> Readings:
    """A lone column that was picked out of a file goes by its own name, as several would."""
    first = readings[0]
    is_picked = (
        len(readings) == 1
        and first.source
        and first.column
        and first.options.column
        and not closeness(first.column)
    )
    return (replace(first, series=first.series.rename(first.column)),) if is_picked else readings


def _signal(given: Any) -> running.Signal:
    if isinstance(given, Backtest):
        known, smoothed = (
            x.idxmax(axis="columns") for x in (given.lead.probabilities, given.lead.hindsight.smoothed)
        )
        notice = SAMPLE_NOTICE if given.problem.reading.is_sample else None
        return running.Signal(
            given.problem.title,
            given.problem.spec.regime_names,
            known,
            smoothed,
            notice,
            given.problem.reading.zone,
        )
    if isinstance(given, str | PathLike) and not Folder(Path(given)).summary():
        return read_signal(Path(given))
    raise InputError(
        "a study needs a backtest. A fit's smoothed probabilities use later days, and its filtered ones "
        "parameters learnt from them, so either would flatter the rule: make one with `backtest`"
    )
