"""Charts of whether the sampler converged and whether the model fits."""

import numpy as np
from numpy import ndarray

from regimecast.reports.charts.elements import (
    Chart,
    band,
    chart,
    lane,
    lanes,
    line,
    points_against_intervals,
    trace,
)
from regimecast.reports.charts.theme import CHAIN_COLOURS, FAINT, INK, tint
from regimecast.results import displays
from regimecast.results.results import Results

MOST_PARAMETERS, _MOST_DRAWS, _LANE = 15, 500, 56


def _watched(results: Results) -> dict[str, ndarray]:
    """The parameters with the worst R-hat, in their usual order."""
    worst = results.diagnostics.table["r_hat"].fillna(np.inf).nlargest(MOST_PARAMETERS).index
    return {label: chains for label, chains in displays.by_chain(results.run).items() if label in worst}


def traces(results: Results) -> Chart:
    watched, size = _watched(results), results.run.posterior.chains.shape[1]
    kept = np.arange(0, size, -(-size // _MOST_DRAWS))
    lines = [
        line(kept, draws[kept].astype(np.float32), tint(colour, 0.65), 0.6, yaxis=lane(n))
        | ({} if n else {"name": f"chain {chain + 1}", "showlegend": True})
        for n, chains in enumerate(watched.values())
        for chain, (draws, colour) in enumerate(zip(chains, CHAIN_COLOURS, strict=True))
    ]
    scale = {"nticks": 3, "tickfont": {"size": 9}, "showgrid": False, "exponentformat": "e"}
    return chart(lines, **lanes(list(watched), _LANE, {"title": {"text": "draw"}}, **scale))


def ranks(results: Results) -> Chart:
    histograms = {label: displays.rank_histogram(chains) for label, chains in _watched(results).items()}
    edges = np.linspace(0, 1, displays.RANK_BINS + 1)
    steps = [
        line(edges, np.r_[heights, heights[-1]], colour, 1.1, "hv", yaxis=lane(n))
        | ({} if n else {"name": f"chain {chain + 1}", "showlegend": True})
        for n, histogram in enumerate(histograms.values())
        for chain, (heights, colour) in enumerate(zip(histogram, CHAIN_COLOURS, strict=True))
    ]
    top = max(2, *(float(histogram.max()) for histogram in histograms.values()))
    scale = {"range": [0, 1.05 * top], "tickvals": [1], "ticktext": ["even"], "tickfont": {"size": 9}}
    x_axis = {"title": {"text": "rank among all draws"}, "tickformat": ".0%"}
    return chart(steps, **lanes(list(histograms), _LANE, x_axis, **scale))


def predictive(results: Results) -> Chart:
    checks = results.diagnostics.checks
    missed = checks.predictive.index.to_series().isin(checks.missed)
    distances = displays.in_sds(checks.predictive, "observed")
    return points_against_intervals(distances, missed, "sds from the simulated mean")


def quantiles(results: Results) -> Chart:
    expected, observed = results.diagnostics.checks.qq[["expected", "observed"]].to_numpy().T
    hover, marker = "%{y:.2f}, where %{x:.2f} is expected", {"color": tint(INK, 0.7), "size": 5}
    return chart(
        [
            line(expected[[0, -1]], expected[[0, -1]], FAINT, 1.5),
            trace("scatter", hover, x=expected, y=observed, mode="markers", marker=marker),
        ],
        height=290,
        xaxis={"title": {"text": "normal quantile"}},
        yaxis={"title": {"text": "residual"}},
    )


def autocorrelation(results: Results) -> Chart:
    checks = results.diagnostics.checks
    lags = np.arange(1, len(checks.autocorrelation) + 1)
    ends, noise = [0.4, int(lags[-1]) + 0.6], [float(checks.noise_band)] * 2
    bars = trace("bar", "%{y:.3f} at lag %{x}", x=lags, y=checks.autocorrelation, width=0.55)
    reach = [min(-0.15, 1.1 * checks.autocorrelation.min()), max(0.15, 1.1 * checks.autocorrelation.max())]
    return chart(
        [bars | {"marker": {"color": "#2b3b52"}}, *band(ends, np.negative(noise), noise, tint(FAINT, 0.45))],
        height=290,
        xaxis={"title": {"text": "lag"}, "range": ends},
        yaxis={"title": {"text": "autocorrelation"}, "autorangeoptions": {"include": reach}},
    )
