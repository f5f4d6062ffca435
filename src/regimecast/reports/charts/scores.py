"""Charts of how well forecasts did."""

import numpy as np
import pandas as pd

from regimecast.reports.charts.elements import (
    Chart,
    Trace,
    chart,
    lane,
    lanes,
    line,
    literal,
    named_ticks,
    rule,
    step_heights,
    trace,
)
from regimecast.reports.charts.theme import FAINT, INK, MUTED, RIVAL, tint
from regimecast.reports.charts.timeline import Timeline


def leads(timeline: Timeline, running: pd.DataFrame) -> Chart:
    """Draw the running lead over each rival in a lane of its own, since one could flatten the rest."""
    traces = []
    for row, rival in enumerate(running.columns):
        curve = line(
            timeline.x,
            timeline.y(running[rival]),
            INK,
            hover=f"{literal(str(rival))}: <b>%{{y:+,.2f}}</b>",
            yaxis=lane(row),
            fill="tozeroy",
            fillcolor=tint(MUTED, 0.13),
        )
        traces.append(curve)
    y_axis = {"nticks": 4, "automargin": False, "zeroline": True, "zerolinecolor": FAINT}
    titles = [f"lead over {rival}" for rival in running.columns]
    layout = lanes(titles, 110, timeline.axis, **y_axis)
    return timeline.chart(chart(traces, **layout))


def pit(ours: pd.DataFrame, rival: pd.DataFrame) -> Chart:
    """Draw the histogram of our PITs as bars, and a rival's as a line."""
    centres = ours["bin"].to_numpy()
    shares = ours["share"].to_numpy()
    edges = np.linspace(0, 1, len(centres) + 1)
    bars = trace("bar", hover="%{y:.1%} of outcomes", x=centres, y=shares, marker={"color": "#cdd5df"})
    outline = line(edges, step_heights(rival["share"].to_numpy()), RIVAL, width=1.5, shape="hv")
    return chart(
        [bars, outline],
        height=210,
        bargap=0.06,
        xaxis={"title": {"text": "outcome's percentile in its forecast"}, "tickformat": ".0%"},
        yaxis={"tickformat": ".0%", "rangemode": "tozero"},
        shapes=[rule("y", 1 / len(centres), INK)],
    )


def reliability(ours: pd.DataFrame, rival: pd.DataFrame) -> Chart:
    """Draw a reliability diagram of our forecasts and a rival's."""
    traces = [
        line([0, 1], [0, 1], FAINT, width=1),
        _reliability_points(rival, RIVAL, "diamond-open"),
        _reliability_points(ours, INK, "circle"),
    ]
    axis = {"range": [-0.06, 1.06], "tickformat": ".0%", "dtick": 0.25}
    return chart(
        traces,
        height=250,
        xaxis=axis | {"title": {"text": "chance given"}},
        yaxis=axis | {"title": {"text": "how often it happened"}},
    )


def _reliability_points(bins: pd.DataFrame, colour: str, symbol: str) -> Trace:
    """Draw a point for each bin, which is larger the more forecasts it holds."""
    forecast, observed, counts = bins[["forecast", "observed", "count"]].to_numpy(float).T
    name = literal(bins["model"].iloc[0])
    sizes = 4 + 16 * np.sqrt(counts / counts.sum())
    return trace(
        "scatter",
        hover=f"{name} said %{{x:.0%}}<br>happened: <b>%{{y:.0%}}</b> of %{{customdata:,d}}",
        x=forecast,
        y=observed,
        customdata=counts,
        mode="markers",
        marker={"color": colour, "symbol": symbol, "size": sizes.tolist()},
    )


def gaps(table: pd.DataFrame, choice: str, reference: str) -> Chart:
    """Draw each model's gap to the best, with one standard error either side."""
    rows = np.arange(len(table))
    errors = table["standard_error"].fillna(0).to_numpy()
    symbols = np.select(
        [table.index == choice, table.index == reference], ["circle", "diamond-open"], default="circle-open"
    )
    points = trace(
        "scatter",
        hover="%{x:+.3f} ± %{customdata:.3f}",
        x=table["gap"].to_numpy(),
        y=rows,
        customdata=errors,
        mode="markers",
        marker={"color": INK, "size": 10, "symbol": symbols.tolist()},
        error_x={"array": errors, "color": MUTED, "thickness": 1.5, "width": 4},
    )
    return chart(
        [points],
        height=60 + 34 * len(rows),
        xaxis={"title": {"text": "gap in log score a step"}},
        yaxis=named_ticks(list(table.index), 26) | {"range": [len(rows) - 0.5, -0.5]},
        shapes=[rule("x", 0) | {"layer": "below"}],
    )
