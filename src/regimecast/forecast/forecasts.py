"""What comes next: regimes and values ahead, with parameter uncertainty."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast import notebook
from regimecast.data import are_in_percent
from regimecast.diagnostics.convergence import assess
from regimecast.errors import InputError
from regimecast.forecast import risk
from regimecast.forecast.forecaster import described, regimes_follow_values
from regimecast.forecast.futures import Futures, simulate
from regimecast.forecast.origin import Origin
from regimecast.inference import Question, Run
from regimecast.inference.question import Level
from regimecast.model import Observations

QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
_LONG_RUN, _LONG_PATHS = 500, 1000
NOW = "now"  # in place of a starting regime


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """Tables have a row for each step ahead, by its likely date."""

    date: str  # of the latest observation
    regime: str  # the likeliest now
    probabilities: pd.DataFrame  # of each regime at that step
    entering: pd.DataFrame  # the chance of switching into each regime at least once by that step
    staying: pd.Series  # the chance of not having left `regime` by that step
    steps_left: dict[float, int | None]  # quantiles of the further steps in `regime`; None if over 500
    quantiles: pd.DataFrame  # of the value, in its own units. Where there are several, of the first series
    by_series: dict[str, pd.DataFrame]  # the same for each series of a joint model
    symbols: pd.DataFrame | None  # the chance of each, for a series of symbols
    levels: dict[str, float]  # those asked about, under names such as "above 30" and "below -5%"
    chances: dict[str, pd.DataFrame]  # of a value beyond each of them: "at" that step, and "by" it
    above: float | None  # the first level to pass upwards
    passing: pd.DataFrame | None  # and its `chances`
    risk: pd.DataFrame | None  # of the total change up to that step: var_99, es_99, rise_var_99 and so on
    risk_table: pd.DataFrame | None  # a row for each start, horizon, side and confidence, with its unit
    shown: tuple[int, ...]  # the horizons of that table
    paths: int
    value_model: str
    regime_model: str
    basis: str  # the same in a sentence or two
    uncertainty: str  # "bagged" or "posterior": the draws of the fitted model
    failures: tuple[str, ...]  # of the diagnostics of the models behind it

    def _repr_html_(self) -> str:
        tables = {"The chance of each regime": self.probabilities}
        tables |= (
            {"Quantiles of the value": self.quantiles} if self.symbols is None else {"Symbols": self.symbols}
        )
        tables |= {f"The chance of a value {name}": table for name, table in self.chances.items()}
        tables |= {} if self.risk is None else {"Value at risk and expected shortfall": self.risk}
        warnings = [f"Do not rely on this forecast. {failure}" for failure in self.failures]
        rows = [step - 1 for step in self.shown]
        return notebook.card(
            f"Forecast from {self.date}",
            [*warnings, self.basis],
            {name: x.iloc[rows] for name, x in tables.items()},
        )

    def __repr__(self) -> str:
        values = self.quantiles[[0.05, 0.5, 0.95]] if self.symbols is None else self.symbols
        last = pd.concat([self.probabilities, values], axis="columns", sort=False)
        return (
            f"<Forecast from {self.date}. Values: {self.value_model}. Regimes: {self.regime_model}.\n{last}>"
        )


def forecast(run: Run, forecaster: Run | None, question: Question) -> Forecast:
    hmm, names = run.hmm, list(run.hmm.spec.regime_names)
    levels = levels_of(question, hmm.view().observations)
    dates = run.problem.dates_ahead(question.horizon)
    futures = simulate(run, forecaster, question.horizon, question.paths, question.seed)
    current, values = int(run.posterior.probabilities(hmm).argmax()), futures.values[0]
    labeller = forecaster if regimes_follow_values(hmm.spec) else None
    chain = (
        futures
        if labeller is forecaster
        else simulate(run, None, question.horizon, question.paths, question.seed)
    )
    lasting = simulate(run, labeller, _LONG_RUN, _LONG_PATHS, question.seed).regimes
    stays = np.logical_and.accumulate(lasting == current, axis=1).sum(axis=1)
    visits = [chain.regimes == k for k in range(len(names))]
    switches = chain.regimes != np.c_[chain.before, chain.regimes[:, :-1]]

    def table(columns: dict[Any, ndarray]) -> pd.DataFrame:
        return pd.DataFrame(columns, dates)

    def quantiles(paths: ndarray) -> pd.DataFrame:
        return table(
            dict(zip(QUANTILES, np.quantile(paths, QUANTILES, axis=0, method="nearest"), strict=True))
        )

    symbols, by_step, risk_table = None, None, None
    if alphabet := hmm.spec.coords.get("symbol"):
        symbols = table(
            {symbol: (futures.modelled[:, 0] == n).mean(axis=0) for n, symbol in enumerate(alphabet)}
        )
    if not hmm.observations.transform.is_level:
        by_step, risk_table = _risk(futures, question)
    chances = {
        name: table({"at": beyond.mean(axis=0), "by": _ever(beyond)})
        for name, level in levels.items()
        for beyond in [values > level if name.startswith("above") else values < level]
    }
    first = next(iter(levels)) if question.above else ""
    return Forecast(
        date=hmm.observations.date_of(-1),
        regime=names[current],
        probabilities=table({name: visit.mean(axis=0) for name, visit in zip(names, visits, strict=True)}),
        entering=table({name: _ever(visit & switches) for name, visit in zip(names, visits, strict=True)}),
        staying=table({"staying": 1 - _ever(~visits[current])})["staying"],
        steps_left={
            q: n if (n := int(np.quantile(stays, q))) < _LONG_RUN else None for q in (0.05, 0.5, 0.95)
        },
        quantiles=quantiles(values),
        by_series=dict(zip(hmm.spec.series, map(quantiles, futures.values), strict=False)),
        symbols=symbols,
        levels=levels,
        chances=chances,
        above=levels.get(first),
        passing=chances.get(first),
        risk=None if by_step is None else table(by_step),
        risk_table=risk_table,
        shown=question.shown,
        paths=question.paths,
        value_model=described(forecaster.hmm.spec) if forecaster else "the fitted model",
        regime_model="the fitted model's filter, run along those paths" if labeller else "the fitted model",
        basis=_basis(forecaster is not None, labeller is not None, len(names) > 1),
        uncertainty="bagged" if run.posterior.bagged else "posterior",
        failures=tuple(
            f"{'The dynamic' if each is forecaster else 'The fitted'} model: {failure}"
            for each in (run, forecaster)
            if each
            for failure in assess(each.hmm, each.posterior).failures
        ),
    )


def _basis(has_forecaster: bool, is_labelled: bool, has_regimes: bool) -> str:
    if not has_forecaster:
        return "The forecast is simulated from the fitted model."
    odds = (
        "how often the regime model would make each call on those paths"
        if is_labelled
        else "the regime model's own"
    )
    values = (
        "Values are simulated from a second model, which also follows recent moves and so forecasts better."
    )
    return f"{values} The regime odds are {odds}." if has_regimes else values


def _ever(happens: ndarray) -> ndarray:
    return np.logical_or.accumulate(happens, axis=1).mean(axis=0)


def levels_of(question: Question, data: Observations) -> dict[str, float]:
    asked = [("above", x) for x in question.above] + [("below", x) for x in question.below]
    return {
        f"{side} {x if isinstance(x, str) else format(x, '.10g')}": _level(side, x, data) for side, x in asked
    }


def _level(side: str, asked: Level, data: Observations) -> float:
    transform, latest = data.transform, data.latest
    if not isinstance(asked, str):
        if transform.takes_log and asked <= latest / 1000 * transform.takes_difference:
            example = f"{asked:+.0%}" if 0 < abs(asked) < 1 else "-5%"
            raise InputError(
                f"the series is at {latest:g}, and never near {asked:g}: write a move as {example}"
            )
        return asked
    move = float(asked.removesuffix("%")) / 100
    move *= -1 if side == "below" and asked[0] not in "+-" else 1
    if transform.name == "already-returns":
        return move * (100 if are_in_percent(data.shown) else 1)
    if not transform.takes_log or move <= -1:
        raise InputError(f"a move of {asked} is for a price that stays positive: give the level as a number")
    return latest * (1 + move)


def _risk(futures: Futures, question: Question) -> tuple[dict[str, ndarray], pd.DataFrame]:
    run, confidence, rows = futures.run, question.confidence, []
    transform = run.hmm.observations.transform
    unit, factor = run.problem.units[0]
    starts = {NOW: (Origin.latest(futures.forecaster or run, 1), futures)}
    for k, name in enumerate(run.hmm.spec.regime_names if run.hmm.spec.regimes > 1 else ()):
        own = simulate(run, None, question.horizon, question.paths, question.seed, k)
        starts[name] = Origin.latest(run, 1).starting_in(k), own
    by_step: dict[str, ndarray] = {}
    for start, (origin, paths) in starts.items():
        figures, errors = risk.simulated(paths.modelled[:, 0].cumsum(axis=1), confidence, transform.takes_log)
        figures[0] = risk.exact(origin, confidence)
        errors[0] = 0
        for (s, side), (c, level) in product(enumerate(risk.SIDES), enumerate(confidence)):
            if start == NOW:
                by_step |= {
                    risk.column(name, level, side): figures[:, s, c, m]
                    for m, name in enumerate(risk.MEASURES)
                }
            rows += [
                (
                    start,
                    n,
                    "cumulative" if n > 1 else "one step",
                    side,
                    level,
                    *factor * figures[n - 1, s, c],
                    unit,
                    *factor * errors[n - 1, s, c],
                )
                for n in question.shown
            ]
    columns = ["start", "horizon", "kind", "side", "confidence", "var", "es", "unit", "var_error", "es_error"]
    return by_step, pd.DataFrame(rows, columns=columns)
