"""The rule of Shu, Yu and Mulvey (2024): hold equities, and leave them in the turbulent one of two regimes.

    python analysis/leave_in_bad_regimes.py [PRICES FROM]

It costs 10 basis points a trade, at delays of 1, 5 and 10 days. The default is the end of `arch`'s S&P 500.
The regimes are point-in-time, each fit seeing the last 3,000 days. Unlike theirs, cash here earns nothing.
"""

import sys

from arch.data import sp500

import regimecast as rc

prices, start = (
    (rc.read(sys.argv[1]), sys.argv[2]) if len(sys.argv) > 2 else (sp500.load()["Adj Close"], "2018")
)
known = rc.backtest(prices, start, regimes=2, window=3000, forecast=False)
for delay in (1, 5, 10):
    study = rc.study(known, {"S&P 500": prices}, {"low": 1, "high": 0}, delay=delay, cost_bp=10)
    print(f"\nDelay {delay}", study.performance.iloc[:, :6].round(3), *study.verdicts, sep="\n")
