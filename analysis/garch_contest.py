"""The default forecaster of changes against GJR-GARCH with skewed t, one step ahead and point-in-time."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from arch import arch_model
from arch.data import sp500
from typer import Argument

import regimecast as rc
from regimecast.api.inputs import read_all
from regimecast.api.resolving import resolver_before
from regimecast.cli import run_script
from regimecast.evaluation.walk_forward import WalkForward
from regimecast.forecast.forecaster import forecaster_spec
from regimecast.progress import silent


def ours(prices: pd.Series, start: pd.Timestamp) -> pd.DataFrame:
    if prices.index[-1] < start:
        raise rc.InputError(f"{prices.name} ends before {start.date()}, so there is nothing to score")
    spec = rc.Spec(transform="log-return")
    resolve = resolver_before(read_all(spec, prices), start, None, 1, silent)
    hmm = resolve(forecaster_spec(resolve(spec).before(start)).replace(sampler={"starts": 2})).hmm
    walk, index, rows = WalkForward(hmm, 1), hmm.observations.index, {}
    for day in walk.days(walk.refit(int(index.searchsorted(start)) - 1)):
        before, today = day.move.before, hmm[day.step : day.step + 1]
        if today.observations.is_observed.all():
            below = before.weights @ (day.move.predicted * today.pits(before.draws)[:, 0]).sum(axis=1)
            rows[index[day.step]] = day.move.log_score, below
    return pd.DataFrame(rows, ["score", "pit"]).T


def theirs(prices: pd.Series, start: pd.Timestamp) -> pd.Series:
    returns, scores = 100 * np.log(prices).diff().dropna(), []
    model = arch_model(returns, o=1, dist="skewt")
    for first in range(int(returns.index.searchsorted(start)), len(returns), 252):
        params = model.fit(last_obs=first, disp="off").params
        fixed = arch_model(returns, o=1, dist="skewt").fix(params)
        each = model.distribution.loglikelihood(
            params.to_numpy()[-2:], fixed.resid, fixed.conditional_volatility**2, individual=True
        )
        scores.append(pd.Series(each, returns.index).iloc[first : first + 252] + np.log(100))
    return pd.concat(scores)


def prices_in(file: str) -> dict[str, pd.Series]:
    table = pd.read_csv(file, index_col=0)
    if {"close", "adj close"} & set(table.columns.str.lower()) or table.shape[1] == 1:
        return {file.rpartition("/")[2]: rc.read(file, start="1990")}
    return {name: rc.read(file, column=name) for name in table.columns[::2][:10]}


def main(
    start: Annotated[datetime, Argument()] = "2018-11-01",
    files: Annotated[list[Path] | None, Argument(exists=True, dir_okay=False)] = None,
):
    """Scores the prices in FILES from the date START: of a wide file, every other column.

    The default is `arch`'s S&P 500. The peer is refitted yearly. A full backtest gives the same log
    scores, and takes far longer.
    """
    start = pd.Timestamp(start)
    series = {name: x for file in files or () for name, x in prices_in(str(file)).items()}
    leads, pits = [], []
    for name, prices in (series or {"S&P 500": sp500.load()["Adj Close"]["2014":]}).items():
        own = ours(prices, start)
        leads.append((own["score"] - theirs(prices, start)).mean())
        pits.append(own["pit"])
        tail = (own["pit"] < 0.01).mean()
        print(f"{name}: lead {leads[-1]:+.4f} over {len(own):,} days, {tail:.2%} in the 1% tail", flush=True)
    tail = (pd.concat(pits) < 0.01).mean()
    print(f"Median lead {np.median(leads):+.4f}. Pooled, the 1% tail is breached on {tail:.2%} of days.")


if __name__ == "__main__":
    run_script(main)
