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

_LONGEST_LABEL, _FURTHEST_SDS = 32, 6


def literal(text: str, longest: int = _LONGEST_LABEL) -> str:
    """Text that Plotly will not read as HTML, a hover template or TeX. Every name must pass through here."""
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    return escape(printable(text), quote=False).replace("%", "&#37;").replace("$", "&#36;")


def in_units(moves: np.ndarray, unit: Unit) -> np.ndarray:
    return np.array(list(map(unit.of_move, moves.tolist())))


def chart(traces: Sequence[Trace], height: int, **layout: Any) -> Chart:
    return {"data": list(traces), "layout": {"template": TEMPLATE, "height": height, **layout}}


def trace(kind: str, hover: str | None = None, name: str | None = None, **fields: Any) -> Trace:
    """Only a trace with a `hover` template answers the pointer, and only a named one enters a legend."""
    hovering = {"hovertemplate": f"{hover}<extra></extra>"} if hover else {"hoverinfo": "skip"}
    naming = {"name": literal(name), "showlegend": True} if name else {"showlegend": False}
    return {"type": kind, **hovering, **naming, **fields}


def line(
    x: ArrayLike, y: ArrayLike, colour: str, width: float = 1.2, shape: str = "linear", **more: Any
) -> Trace:
    return trace(
        "scatter", x=x, y=y, mode="lines", line={"color": colour, "width": width, "shape": shape}, **more
    )


def band(x: ArrayLike, lower: ArrayLike, upper: ArrayLike, colour: str, **more: Any) -> list[Trace]:
    return [
        line(x, lower, colour, 0, **more),
        line(x, upper, colour, 0, fill="tonexty", fillcolor=colour, **more),
    ]


def rule(axis: str, at: Any, colour: str = MUTED, dash: str = "dot") -> dict[str, Any]:
    """A line across the plot at one value of an axis such as "x" or "y2"."""
    along, across = ("x", "y") if axis[0] == "x" else ("y", "x")
    ends = {f"{along}ref": axis, f"{along}0": at, f"{along}1": at}
    span = {f"{across}ref": "paper", f"{across}0": 0, f"{across}1": 1}
    return {"type": "line", "line": {"color": colour, "width": 1, "dash": dash}, **ends, **span}


def lane(n: int) -> str:
    """The y axis of the `n`th lane from the top."""
    return f"y{n + 1}" if n else "y"


def lanes(titles: Sequence[str], each: int, x_axis: dict[str, Any], **y_axis: Any) -> dict[str, Any]:
    """The layout of titled plots, `each` pixels high, one above another on one x axis."""
    count, title_share = len(titles), 21 / each
    layout: dict[str, Any] = {"height": count * each + 40, "annotations": []}
    for n, title in enumerate(titles):
        top = 1 - (n + title_share) / count
        layout[lane(n).replace("y", "yaxis")] = {
            "domain": [1 - (n + 1) / count, top],
            "anchor": "x",
            **y_axis,
        }
        place = {"xref": "paper", "yref": "paper", "x": 0, "y": top, "xanchor": "left", "yanchor": "bottom"}
        layout["annotations"].append({"text": literal(title, 48), **place})
    return layout | {"xaxis": x_axis | {"anchor": lane(count - 1)}}


def named_ticks(names: Sequence[str], longest: int = _LONGEST_LABEL) -> dict[str, Any]:
    """Names at 0, 1, 2... A category axis would take some names for numbers or dates."""
    return {"tickvals": list(range(len(names))), "ticktext": [literal(name, longest) for name in names]}


def points_against_intervals(distances: pd.DataFrame, flagged: pd.Series, axis_title: str) -> Chart:
    """A row for each interval and its point, all in sds. A point off the scale becomes an arrow."""
    rows, points = np.arange(len(distances)), distances["point"].to_numpy(float)
    lower, upper = distances["lower"].to_numpy(float), distances["upper"].to_numpy(float)
    is_flagged = flagged[distances.index].to_numpy(bool)
    beyond = [points > _FURTHEST_SDS, points < -_FURTHEST_SDS, is_flagged]
    marker = {
        "color": np.where(is_flagged, ALERT, INK).tolist(),
        "symbol": np.select(beyond, ["triangle-right", "triangle-left", "diamond"], "circle").tolist(),
        "size": np.where(is_flagged, 10, 8).tolist(),
        "opacity": 1,
    }
    shown = points.clip(-_FURTHEST_SDS, _FURTHEST_SDS)
    traces = [
        trace(
            "bar",
            x=upper - lower,
            base=lower,
            y=rows,
            orientation="h",
            width=0.4,
            marker={"color": "#cdd5df"},
        ),
        trace(
            "scatter",
            "%{customdata:+.2f} sd",
            x=shown,
            y=rows,
            customdata=points,
            mode="markers",
            marker=marker,
        ),
    ]
    reach = max(3, np.abs(shown).max() + 0.5)
    return chart(
        traces,
        height=60 + len(rows) * (32 if len(rows) < 17 else 24),
        xaxis={"title": {"text": axis_title}, "range": [-reach, reach]},
        yaxis=named_ticks(list(distances.index)) | {"range": [len(rows) - 0.5, -0.5], "showgrid": False},
        shapes=[rule("x", 0, FAINT) | {"layer": "below"}],
    )


def side_by_side(left: Chart, right: Chart) -> Chart:
    """Two charts of one plot each, with no shapes, as one."""
    moved = [each | {"xaxis": "x2", "yaxis": "y2"} for each in right["data"]]
    axes = {
        "xaxis": left["layout"]["xaxis"] | {"domain": [0, 0.45]},
        "xaxis2": right["layout"]["xaxis"] | {"domain": [0.55, 1], "anchor": "y2"},
        "yaxis2": right["layout"]["yaxis"] | {"anchor": "x2"},
    }
    return {"data": left["data"] + moved, "layout": left["layout"] | axes}
