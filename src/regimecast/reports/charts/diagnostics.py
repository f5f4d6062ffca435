"""Charts of whether the sampler converged and whether the model fits."""

import math

import numpy as np
from numpy import ndarray

from regimecast.reports.charts.elements import (
    Chart,
    Trace,
    band,
    chart,
    lane,
    lanes,
    line,
    points_against_intervals,
    step_heights,
    trace,
)
from regimecast.reports.charts.theme import CHAIN_COLOURS, FAINT, INK, tint
from regimecast.results import displays
from regimecast.results.results import Results

MAX_PARAMETERS = 15
_MAX_DRAWS = 500
_LANE_HEIGHT = 56


def _worst_parameters(results: Results) -> dict[str, ndarray]:
    """Return the draws by chain of the parameters with the worst R-hat, in their usual order."""
    worst = results.diagnostics.table["r_hat"].fillna(np.inf).nlargest(MAX_PARAMETERS).index
    return {label: chains for label, chains in displays.by_chain(results.run).items() if label in worst}


def _in_legend_once(curve: Trace, row: int, chain: int) -> Trace:
    """Put a chain's curve in the legend, if it is in the top lane."""
    if row > 0:
        return curve
    return curve | {"name": f"chain {chain + 1}", "showlegend": True}


def traces(results: Results) -> Chart:
    """Draw each chain's draws in order, with a lane for each parameter."""
    parameters = _worst_parameters(results)
    chain_length = results.run.posterior.chains.shape[1]
    kept = np.arange(0, chain_length, math.ceil(chain_length / _MAX_DRAWS))
    curves = []
    for row, chains in enumerate(parameters.values()):
        for chain, draws in enumerate(chains):
            colour = tint(CHAIN_COLOURS[chain], 0.65)
            curve = line(kept, draws[kept].astype(np.float32), colour, width=0.6, yaxis=lane(row))
            curves.append(_in_legend_once(curve, row, chain))
    x_axis = {"title": {"text": "draw"}}
    y_axis = {"nticks": 3, "tickfont": {"size": 9}, "showgrid": False, "exponentformat": "e"}
    return chart(curves, **lanes(list(parameters), _LANE_HEIGHT, x_axis, **y_axis))


def ranks(results: Results) -> Chart:
    """Draw a histogram of each chain's ranks, with a lane for each parameter."""
    parameters = _worst_parameters(results)
    edges = np.linspace(0, 1, displays.RANK_BINS + 1)
    curves = []
    top = 2.0
    for row, chains in enumerate(parameters.values()):
        histogram = displays.rank_histogram(chains)
        top = max(top, float(histogram.max()))
        for chain, heights in enumerate(histogram):
            colour = CHAIN_COLOURS[chain]
            curve = line(edges, step_heights(heights), colour, width=1.1, shape="hv", yaxis=lane(row))
            curves.append(_in_legend_once(curve, row, chain))
    x_axis = {"title": {"text": "rank among all draws"}, "tickformat": ".0%"}
    y_axis = {"range": [0, 1.05 * top], "tickvals": [1], "ticktext": ["even"], "tickfont": {"size": 9}}
    return chart(curves, **lanes(list(parameters), _LANE_HEIGHT, x_axis, **y_axis))


def predictive(results: Results) -> Chart:
    """Draw the data's statistics against their posterior predictive intervals."""
    checks = results.diagnostics.checks
    missed = checks.predictive.index.to_series().isin(checks.missed)
    distances = displays.in_sds(checks.predictive, "observed")
    return points_against_intervals(distances, missed, "sds from the simulated mean")


def quantiles(results: Results) -> Chart:
    """Draw a normal Q-Q plot of the residuals."""
    expected, observed = results.diagnostics.checks.qq[["expected", "observed"]].to_numpy().T
    diagonal = line(expected[[0, -1]], expected[[0, -1]], FAINT, width=1.5)
    points = trace(
        "scatter",
        hover="%{y:.2f}, where %{x:.2f} is expected",
        x=expected,
        y=observed,
        mode="markers",
        marker={"color": tint(INK, 0.7), "size": 5},
    )
    return chart(
        [diagonal, points],
        height=290,
        xaxis={"title": {"text": "normal quantile"}},
        yaxis={"title": {"text": "residual"}},
    )


def autocorrelation(results: Results) -> Chart:
    """Draw the residuals' autocorrelations over the band that noise alone would give."""
    checks = results.diagnostics.checks
    correlations = checks.autocorrelation
    lags = np.arange(1, len(correlations) + 1)
    bars = trace(
        "bar", hover="%{y:.3f} at lag %{x}", x=lags, y=correlations, width=0.55, marker={"color": "#2b3b52"}
    )
    x_range = [0.4, len(lags) + 0.6]
    y_range = [min(-0.15, 1.1 * correlations.min()), max(0.15, 1.1 * correlations.max())]
    upper = [float(checks.noise_band) for _ in x_range]
    noise = band(x_range, np.negative(upper), upper, tint(FAINT, 0.45))
    return chart(
        [bars, *noise],
        height=290,
        xaxis={"title": {"text": "lag"}, "range": x_range},
        yaxis={"title": {"text": "autocorrelation"}, "autorangeoptions": {"include": y_range}},
    )
