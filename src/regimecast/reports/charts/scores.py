"""Charts of how well forecasts did."""

import numpy as np
import pandas as pd

from regimecast.reports.charts.elements import (
    Chart,
    chart,
    lane,
    lanes,
    line,
    literal,
    named_ticks,
    rule,
    trace,
)
from regimecast.reports.charts.theme import FAINT, INK, MUTED, RIVAL, tint
from regimecast.reports.charts.timeline import Timeline


def leads(timeline: Timeline, running: pd.DataFrame) -> Chart:
    """A lane for each rival, since the lead over a poor one would flatten the rest."""
    area = {"fill": "tozeroy", "fillcolor": tint(MUTED, 0.13)}
    traces = [
        line(timeline.x, timeline.y(lead), INK, hover=f"{literal(str(rival))}: <b>%{{y:+,.2f}}</b>")
        | {"yaxis": lane(n), **area}
        for n, (rival, lead) in enumerate(running.items())
    ]
    scale = {"nticks": 4, "automargin": False, "zeroline": True, "zerolinecolor": FAINT}
    titles = [f"lead over {rival}" for rival in running]
    return timeline.chart(chart(traces, **lanes(titles, 110, timeline.axis, **scale)))


def pit(ours: pd.DataFrame, rival: pd.DataFrame) -> Chart:
    centres, shares, theirs = ours["bin"].to_numpy(), ours["share"].to_numpy(), rival["share"].to_numpy()
    edges = np.linspace(0, 1, len(centres) + 1)
    return chart(
        [
            trace("bar", "%{y:.1%} of outcomes", x=centres, y=shares, marker={"color": "#cdd5df"}),
            line(edges, np.r_[theirs, theirs[-1]], RIVAL, 1.5, "hv"),
        ],
        height=210,
        bargap=0.06,
        xaxis={"title": {"text": "outcome's percentile in its forecast"}, "tickformat": ".0%"},
        yaxis={"tickformat": ".0%", "rangemode": "tozero"},
        shapes=[rule("y", 1 / len(centres), INK)],
    )


def reliability(ours: pd.DataFrame, rival: pd.DataFrame) -> Chart:
    traces = [line([0, 1], [0, 1], FAINT, 1)]
    for bins, colour, symbol in ((rival, RIVAL, "diamond-open"), (ours, INK, "circle")):
        x, y, counts = bins[["forecast", "observed", "count"]].to_numpy(float).T
        name = literal(bins["model"].iloc[0])
        hover = f"{name} said %{{x:.0%}}<br>happened: <b>%{{y:.0%}}</b> of %{{customdata:,d}}"
        marker = {
            "color": colour,
            "symbol": symbol,
            "size": (4 + 16 * np.sqrt(counts / counts.sum())).tolist(),
        }
        traces.append(trace("scatter", hover, x=x, y=y, customdata=counts, mode="markers", marker=marker))
    scale = {"range": [-0.06, 1.06], "tickformat": ".0%", "dtick": 0.25}
    return chart(
        traces,
        height=250,
        xaxis=scale | {"title": {"text": "chance given"}},
        yaxis=scale | {"title": {"text": "how often it happened"}},
    )


def gaps(table: pd.DataFrame, choice: str, reference: str) -> Chart:
    """Each model's gap to the best, with one standard error either side."""
    rows, errors = np.arange(len(table)), table["standard_error"].fillna(0).to_numpy()
    kinds = [table.index == choice, table.index == reference]
    marker = {
        "color": INK,
        "size": 10,
        "symbol": np.select(kinds, ["circle", "diamond-open"], "circle-open").tolist(),
    }
    points = trace(
        "scatter",
        "%{x:+.3f} ± %{customdata:.3f}",
        x=table["gap"].to_numpy(),
        y=rows,
        customdata=errors,
        mode="markers",
        marker=marker,
        error_x={"array": errors, "color": MUTED, "thickness": 1.5, "width": 4},
    )
    return chart(
        [points],
        height=60 + 34 * len(rows),
        xaxis={"title": {"text": "gap in log score a step"}},
        yaxis=named_ticks(list(table.index), 26) | {"range": [len(rows) - 0.5, -0.5]},
        shapes=[rule("x", 0) | {"layer": "below"}],
    )
