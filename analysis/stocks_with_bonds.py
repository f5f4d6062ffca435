"""Joint regimes of stocks and a bond yield, with the correlation in each.

python analysis/stocks_with_bonds.py [STOCK_SOURCE YIELD_SOURCE]

With no sources, it uses months since 1966 as the arch package ships them: the US market's return from Kenneth
French's library, and Moody's yield on Aaa bonds from FRED.
"""

import sys
from pathlib import Path

import pandas as pd
from arch.data import default, frenchdata

import regimecast as rc

if not (sources := sys.argv[1:]):
    factors = frenchdata.load()
    months = pd.date_range("1926-07-01", periods=len(factors), freq="MS")
    sources = (factors["Mkt-RF"] + factors["RF"]).set_axis(months)["1966":], default.load()["AAA"]
spec = Path(__file__).parent.parent / "models/stocks_with_bonds.toml"
fit = rc.fit(dict(zip(("stocks", "yield"), sources, strict=True)), spec, transforms={"yield": "difference"})

print(fit, *fit.contrasts, sep="\n")
print("\nTheir correlation:")
print(fit.correlations.xs("stocks", level="series")["yield"].round(2))
print("\nThe longest spells:")
print(fit.episodes.nlargest(6, "steps").sort_index()[["regime", "start", "end"]])
print(f"\nWrote {fit.report('reports/stocks-with-bonds.html')}")
