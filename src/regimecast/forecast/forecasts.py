"""What comes next: regimes and values ahead, with parameter uncertainty."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.diagnostics.convergence import assess
from regimecast.forecast.scenarios import Origin
from regimecast.inference import Question, Run
from regimecast.model import Hmm

QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
RISK_LEVELS = (0.95, 0.99)
_BATCHES, _PATHS_A_BATCH, _LONG_RUN = 10, 1000, 500
_DYNAMIC = "the dynamic model (two regimes, HAR mean, regressed scale, skewed t)"
_JOINT = "the dynamic model (two regimes, each level on its own lag, Student-t)"


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """Tables have a row for each step ahead, by its likely date."""

    date: str  # of the latest observation
    regime: str  # the likeliest now
    probabilities: pd.DataFrame  # of each regime at that step
    entering: pd.DataFrame  # the chance of being in each regime at least once by that step
    staying: pd.Series  # the chance of not having left `regime` by that step
    steps_left: dict[float, int | None]  # quantiles of the further steps in `regime`; None if over 500
    quantiles: pd.DataFrame  # of the value, in its own units. Where there are several, of the first series
    by_series: dict[str, pd.DataFrame]  # the same for each series of a joint model
    symbols: pd.DataFrame | None  # the chance of each, for a series of symbols
    above: float | None
    passing: pd.DataFrame | None  # the chance of a value over `above`: "at" that step, and "by" it
    risk: pd.DataFrame | None  # of the total change up to that step: var_95, es_95, var_99, es_99, as losses
    value_model: str
    regime_model: str
    uncertainty: str  # "bagged" or "posterior": the draws of the fitted model
    failures: tuple[str, ...]  # of the diagnostics of the models behind it

    def __repr__(self) -> str:
        values = self.quantiles[[0.05, 0.5, 0.95]] if self.symbols is None else self.symbols
        last = pd.concat([self.probabilities, values], axis="columns", sort=False)
        return (
            f"<Forecast from {self.date}. Values: {self.value_model}. Regimes: {self.regime_model}.\n{last}>"
        )


def forecast(run: Run, forecaster: Run | None, question: Question) -> Forecast:
    hmm, horizon = run.hmm, question.horizon
    rng = np.random.default_rng([run.seed, len(hmm)])
    names, steps = list(hmm.spec.regime_names), max(horizon, _LONG_RUN)
    dates, _, scales, _ = run.problem.ahead(horizon)
    own, dynamic = _origin(run, steps), forecaster and _origin(forecaster, steps)

    def batch(length: int) -> tuple[ndarray, ndarray]:
        future = (dynamic or own).simulate(_PATHS_A_BATCH, length, rng)
        return future.by_series, own.label(future, rng) if dynamic else future.regimes

    modelled, labels = map(np.concatenate, zip(*(batch(horizon) for _ in range(_BATCHES)), strict=True))
    every = modelled * scales
    in_units = [_in_units(hmm.view(n), x) for n, x in enumerate(every.swapaxes(0, 1))]
    modelled = every[:, 0]
    current = int(run.posterior.probabilities(hmm).argmax())
    stays = np.logical_and.accumulate(batch(steps)[1] == current, axis=1).sum(axis=1)
    visits, values = [labels == k for k in range(len(names))], in_units[0]

    def table(columns: dict[Any, ndarray]) -> pd.DataFrame:
        return pd.DataFrame(columns, dates)

    def quantiles(paths: ndarray) -> pd.DataFrame:
        return table(
            dict(zip(QUANTILES, np.quantile(paths, QUANTILES, axis=0, method="nearest"), strict=True))
        )

    passing, symbols = None, None
    if alphabet := hmm.spec.coords.get("symbol"):
        symbols = table({symbol: (modelled == n).mean(axis=0) for n, symbol in enumerate(alphabet)})
    if question.above is not None:
        passing = table({"at": (values > question.above).mean(axis=0), "by": _ever(values > question.above)})
    return Forecast(
        date=hmm.observations.date_of(-1),
        regime=names[current],
        probabilities=table({name: visit.mean(axis=0) for name, visit in zip(names, visits, strict=True)}),
        entering=table(dict(zip(names, map(_ever, visits), strict=True))),
        staying=table({"staying": 1 - _ever(~visits[current])})["staying"],
        steps_left={
            q: n if (n := int(np.quantile(stays, q))) < _LONG_RUN else None for q in (0.05, 0.5, 0.95)
        },
        quantiles=quantiles(values),
        by_series=dict(zip(hmm.spec.series, map(quantiles, in_units), strict=False)),
        symbols=symbols,
        above=question.above,
        passing=passing,
        risk=None if hmm.observations.transform.is_level else table(_risk(hmm, modelled)),
        value_model=(_JOINT if hmm.spec.is_joint else _DYNAMIC) if dynamic else "the fitted model",
        regime_model="the fitted model's filter, run along those paths" if dynamic else "the fitted model",
        uncertainty="bagged" if run.posterior.bagged else "posterior",
        failures=tuple(
            f"{'The dynamic' if each is forecaster else 'The fitted'} model: {failure}"
            for each in (run, forecaster)
            if each
            for failure in assess(each.hmm, each.posterior).failures
        ),
    )


def _origin(run: Run, steps: int) -> Origin:
    ahead = run.problem.ahead(steps)
    return Origin(run.hmm, run.posterior.reported, len(run.hmm) - 1, ahead.terms, ahead.starts)


def _ever(happens: ndarray) -> ndarray:
    return np.logical_or.accumulate(happens, axis=1).mean(axis=0)


def _in_units(hmm: Hmm, modelled: ndarray) -> ndarray:
    transform, latest = hmm.observations.transform, hmm.observations.shown.dropna().iloc[-1]
    if hmm.spec.symbols and not hmm.observations.words:
        return np.array(hmm.spec.symbols)[modelled.astype(int)]
    if transform.takes_difference:
        total = modelled.cumsum(axis=1)
        return latest * np.exp(total.clip(max=500)) if transform.takes_log else latest + total
    return transform.to_units(modelled.clip(max=500) if transform.takes_log else modelled)


def _risk(hmm: Hmm, changes: ndarray) -> dict[str, ndarray]:
    total = changes.cumsum(axis=1)
    losses = np.sort(
        -np.expm1(total.clip(max=500)) if hmm.observations.transform.takes_log else -total, axis=0
    )
    risk: dict[str, ndarray] = {}
    for level in RISK_LEVELS:
        worst = losses[round(level * len(losses)) :]
        risk |= {f"var_{level * 100:.0f}": worst[0], f"es_{level * 100:.0f}": worst.mean(axis=0)}
    return risk
