"""The rule of Shu, Yu and Mulvey (2024): hold equities, but not in the turbulent one of two regimes."""

from typing import Annotated

from arch.data import sp500
from typer import Argument

import regimecast as rc
from regimecast.cli import run_script


def main(source: Annotated[str | None, Argument()] = None, start: Annotated[str | None, Argument()] = None):
    """Trades the prices in SOURCE from the date START, which defaults to their last year.

    It costs 10 basis points a trade, at delays of 1, 5 and 10 days. The default is `arch`'s S&P 500. The
    regimes are point-in-time, each fit seeing the last 3,000 days. Unlike theirs, cash here earns
    nothing.
    """
    prices = rc.read(source) if source else sp500.load()["Adj Close"].rename("S&P 500")
    start = start or prices.index[-min(251, len(prices) // 2)]
    known = rc.backtest(prices, start, regimes=2, window=3000, forecast=False)
    for delay in (1, 5, 10):
        study = rc.study(known, prices, {"low": 1, "high": 0}, delay=delay, cost_bp=10)
        print(f"\nDelay {delay}", study.performance.iloc[:, :6].round(3), *study.verdicts, sep="\n")


if __name__ == "__main__":
    run_script(main)
