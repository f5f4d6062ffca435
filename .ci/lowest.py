"""What a user does first, for the wheel at the lowest versions that it declares."""

import arviz as az
import yfinance  # noqa: F401 (only a download would import it)

import regimecast as rc

fit = rc.load("run")
assert fit.diagnostics.ok and fit.figure("series").data
assert az.plot_trace(fit.trace, backend="plotly").viz["figure"].item().data
assert az.plot_ppc_dist(fit.to_arviz(), backend="plotly").viz["figure"].item().data
fit.series.to_frame().to_parquet("vix.parquet")
comparison = rc.compare("vix.parquet", regimes=[3], start="2018-09-01")
assert (comparison.save("comparison") / "report.html").stat().st_size
assert rc.backtest("vix.parquet", "2018-11-01", rc.Spec(regimes=1, transform="difference")).scores
