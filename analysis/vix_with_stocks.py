"""Joint regimes of VIX and the S&P 500."""

from pathlib import Path
from typing import Annotated

from arch.data import sp500
from typer import Argument

import regimecast as rc
from regimecast.cli import run_script


def main(index: Annotated[str | None, Argument()] = None, stocks: Annotated[str | None, Argument()] = None):
    """Fits the volatility index in INDEX with the prices in STOCKS.

    With no sources, it uses 2014 to 2018 as the arch package ships them: Cboe's VIX, and Yahoo's S&P 500.
    """
    if index and not stocks:
        raise rc.InputError("give two sources, the volatility index's and the stocks', or none")
    sources = [index, stocks] if index else {"VIX": "sample:vix", "S&P 500": sp500.load()["Adj Close"]}
    fit = rc.fit(sources, Path(__file__).parent.parent / "models/vix_with_stocks.toml")

    if not fit.diagnostics.ok:
        raise SystemExit(fit.diagnostics.verdict)
    print(fit, *fit.contrasts, sep="\n")
    print(f"\nThe volatility a year of {fit.spec.series[1]}, by regime:")
    print(fit.regimes_by_series[fit.spec.series[1]]["annual_volatility"].round(3))
    print(f"\nWrote {fit.report('reports/vix-with-stocks.html')}")


if __name__ == "__main__":
    run_script(main)
