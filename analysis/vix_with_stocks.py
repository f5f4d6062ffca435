"""Joint regimes of VIX and the S&P 500.

python analysis/vix_with_stocks.py [VIX_SOURCE SPX_SOURCE]

With no sources, it uses 2014 to 2018 as the arch package ships them: Cboe's VIX, and Yahoo's S&P 500.
"""

import sys
from pathlib import Path

from arch.data import sp500

import regimecast as rc

vix, spx = sys.argv[1:] or ("sample:vix", sp500.load()["Adj Close"])
fit = rc.fit({"VIX": vix, "S&P 500": spx}, Path(__file__).parent.parent / "models/vix_with_stocks.toml")

print(fit, *fit.contrasts, sep="\n")
print("\nThe S&P 500's volatility a year, by regime:")
print(fit.regimes_by_series["S&P 500"]["annual_volatility"].round(3))
print(f"\nWrote {fit.report('reports/vix-with-stocks.html')}")
