"""Joint regimes of stocks and a bond yield, with the correlation in each."""

from pathlib import Path
from typing import Annotated

import pandas as pd
from arch.data import default, frenchdata
from typer import Argument

import regimecast as rc
from regimecast.cli import run_script


def main(stocks: Annotated[str | None, Argument()] = None, bond: Annotated[str | None, Argument()] = None):
    """Fits the prices in STOCKS with the yield in BOND.

    With no sources, it uses months since 1966 as the arch package ships them: the US market's return from
    Kenneth French's library, and Moody's yield on Aaa bonds from FRED.
    """
    if stocks and not bond:
        raise rc.InputError("give two sources, the stocks' and the yield's, or none")
    sources = stocks, bond
    if not stocks:
        factors = frenchdata.load()
        months = pd.date_range("1926-07-01", periods=len(factors), freq="MS")
        sources = (factors["Mkt-RF"] + factors["RF"]).set_axis(months)["1966":], default.load()["AAA"]
    spec = Path(__file__).parent.parent / "models/stocks_with_bonds.toml"
    fit = rc.fit(
        dict(zip(("stocks", "yield"), sources, strict=True)), spec, transforms={"yield": "difference"}
    )

    if not fit.diagnostics.ok:
        raise SystemExit(fit.diagnostics.verdict)
    print(fit, *fit.contrasts, sep="\n")
    print("\nTheir correlation:")
    print(fit.correlations.xs("stocks", level="series")["yield"].round(2))
    print("\nThe longest spells:")
    print(fit.episodes.nlargest(6, "steps").sort_index()[["regime", "start", "end"]])
    print(f"\nWrote {fit.report('reports/stocks-with-bonds.html')}")


if __name__ == "__main__":
    run_script(main)
