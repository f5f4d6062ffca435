"""Building blocks of charts: plain dicts in Plotly's schema, since its own classes are slow to build."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from regimecast.reports.charts.theme import ALERT, FAINT, INK, MUTED, TEMPLATE
from regimecast.wording import Unit, printable

type Chart = dict[str, Any]
type Trace = dict[str, Any]

_LONGEST_LABEL = 32
_FURTHEST_SDS = 6
_LANE_TITLE_HEIGHT = 21


def literal(text: str, longest: int = _LONGEST_LABEL) -> str:
    """Escape text that Plotly could read as HTML, a hover template or TeX. Every name must pass here."""
    if len(text) > longest:
        half = longest // 2
        head = text[:half]
        tail = text[-(half - 1) :]
        text = f"{head}…{tail}"
    return escape(printable(text), quote=False).replace("%", "&#37;").replace("$", "&#36;")


def in_units(moves: np.ndarray, unit: Unit) -> np.ndarray:
    """Convert modelled moves to the unit that they are quoted in."""
    return np.array([unit.of_move(move) for move in moves.tolist()])


def step_heights(heights: np.ndarray) -> np.ndarray:
    """Repeat a histogram's last height, so that a stepped line reaches the last edge."""
    return np.append(heights, heights[-1])


def chart(traces: Sequence[Trace], height: int, **layout: Any) -> Chart:
    """Build a chart in the common style."""
    return {"data": list(traces), "layout": {"template": TEMPLATE, "height": height, **layout}}


def trace(kind: str, hover: str | None = None, name: str | None = None, **fields: Any) -> Trace:
    """Build a trace. It answers the pointer only with a `hover` template, and is in the legend if named."""
    built: Trace = {"type": kind}
    if hover:
        built["hovertemplate"] = f"{hover}<extra></extra>"
    else:
        built["hoverinfo"] = "skip"
    if name:
        built["name"] = literal(name)
    built["showlegend"] = bool(name)
    return built | fields


def line(
    x: ArrayLike, y: ArrayLike, colour: str, width: float = 1.2, shape: str = "linear", **more: Any
) -> Trace:
    """Build a line. The further keywords are those of `trace`."""
    style = {"color": colour, "width": width, "shape": shape}
    return trace("scatter", x=x, y=y, mode="lines", line=style, **more)


def band(x: ArrayLike, lower: ArrayLike, upper: ArrayLike, colour: str, **more: Any) -> list[Trace]:
    """Build the two traces that fill the area between `lower` and `upper`."""
    return [
        line(x, lower, colour, width=0, **more),
        line(x, upper, colour, width=0, fill="tonexty", fillcolor=colour, **more),
    ]


def rule(axis: str, at: Any, colour: str = MUTED, dash: str = "dot") -> dict[str, Any]:
    """Build a line across the plot at one value of an axis such as "x" or "y2"."""
    shape = {"type": "line", "line": {"color": colour, "width": 1, "dash": dash}}
    if axis.startswith("x"):
        return shape | {"xref": axis, "x0": at, "x1": at, "yref": "paper", "y0": 0, "y1": 1}
    return shape | {"yref": axis, "y0": at, "y1": at, "xref": "paper", "x0": 0, "x1": 1}


def lane(row: int) -> str:
    """Name the y axis of a lane, counting from 0 at the top."""
    return f"y{row + 1}" if row else "y"


def layout_key(y_axis: str) -> str:
    """Give the key under which a layout holds a y axis, such as "yaxis2" for "y2"."""
    return y_axis.replace("y", "yaxis")


def lanes(titles: Sequence[str], lane_height: int, x_axis: dict[str, Any], **y_axis: Any) -> dict[str, Any]:
    """Lay out titled plots, each `lane_height` pixels high, one above another on one x axis."""
    count = len(titles)
    title_share = _LANE_TITLE_HEIGHT / lane_height
    layout: dict[str, Any] = {"height": count * lane_height + 40, "annotations": []}
    for row, title in enumerate(titles):
        top = 1 - (row + title_share) / count
        bottom = 1 - (row + 1) / count
        layout[layout_key(lane(row))] = {"domain": [bottom, top], "anchor": "x", **y_axis}
        place = {"xref": "paper", "yref": "paper", "x": 0, "y": top, "xanchor": "left", "yanchor": "bottom"}
        layout["annotations"].append({"text": literal(title, 48), **place})
    layout["xaxis"] = x_axis | {"anchor": lane(count - 1)}
    return layout


def named_ticks(names: Sequence[str], longest: int = _LONGEST_LABEL) -> dict[str, Any]:
    """Put names at 0, 1, 2 and so on. A category axis would take some names for numbers or dates."""
    return {"tickvals": list(range(len(names))), "ticktext": [literal(name, longest) for name in names]}


def points_against_intervals(distances: pd.DataFrame, flagged: pd.Series, axis_title: str) -> Chart:
    """Draw a row for each interval and its point, all in sds. A point off the scale becomes an arrow."""
    rows = np.arange(len(distances))
    lower = distances["lower"].to_numpy(float)
    upper = distances["upper"].to_numpy(float)
    points = distances["point"].to_numpy(float)
    clipped = points.clip(-_FURTHEST_SDS, _FURTHEST_SDS)
    is_flagged = flagged[distances.index].to_numpy(bool)

    bars = trace(
        "bar", x=upper - lower, base=lower, y=rows, orientation="h", width=0.4, marker={"color": "#cdd5df"}
    )
    symbols = np.select(
        [points > _FURTHEST_SDS, points < -_FURTHEST_SDS, is_flagged],
        ["triangle-right", "triangle-left", "diamond"],
        default="circle",
    )
    markers = trace(
        "scatter",
        hover="%{customdata:+.2f} sd",
        x=clipped,
        y=rows,
        customdata=points,
        mode="markers",
        marker={
            "color": np.where(is_flagged, ALERT, INK).tolist(),
            "symbol": symbols.tolist(),
            "size": np.where(is_flagged, 10, 8).tolist(),
            "opacity": 1,
        },
    )
    reach = max(3, np.abs(clipped).max() + 0.5)
    row_height = 32 if len(rows) < 17 else 24
    return chart(
        [bars, markers],
        height=60 + len(rows) * row_height,
        xaxis={"title": {"text": axis_title}, "range": [-reach, reach]},
        yaxis=named_ticks(list(distances.index)) | {"range": [len(rows) - 0.5, -0.5], "showgrid": False},
        shapes=[rule("x", 0, FAINT) | {"layer": "below"}],
    )


def side_by_side(left: Chart, right: Chart) -> Chart:
    """Join two charts, each of one plot and with no shapes."""
    right_traces = [each | {"xaxis": "x2", "yaxis": "y2"} for each in right["data"]]
    axes = {
        "xaxis": left["layout"]["xaxis"] | {"domain": [0, 0.45]},
        "xaxis2": right["layout"]["xaxis"] | {"domain": [0.55, 1], "anchor": "y2"},
        "yaxis2": right["layout"]["yaxis"] | {"anchor": "x2"},
    }
    return {"data": left["data"] + right_traces, "layout": left["layout"] | axes}
