"""The series in its own units, over shading by regime."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from regimecast.model import Hmm
from regimecast.reports import formats
from regimecast.reports.charts.elements import Chart, Trace, chart, line, literal, named_ticks, rule
from regimecast.reports.charts.theme import INK, regime_colours
from regimecast.reports.charts.timeline import Timeline

_FEW_GAPS = 0.06
_MOST_BOUNDARY_LABELS = 4  # more would overlap


def series_line(hmm: Hmm, x: ndarray, values: ndarray) -> Trace:
    name, symbols = literal(hmm.observations.title), hmm.observations.words
    hover: dict[str, Any] = {"hover": f"{name}: <b>%{{y:,.7~g}}</b>"}
    if symbols:
        texts = np.array([*map(literal, symbols), ""])[np.nan_to_num(values, nan=-1).astype(int)]
        hover = {"hover": f"{name}: <b>%{{text}}</b>", "text": texts}
    if hmm.spec.symbols:  # a line between symbols would hide the shading, and mean nothing
        return line(x, values, INK, **hover) | {"mode": "markers", "marker": {"size": 3, "color": INK}}
    # Another market's holiday is no break in this one's line.
    return line(x, values, INK, 1, **hover, connectgaps=bool(np.isnan(values).mean() < _FEW_GAPS))


def regime_shading(hmm: Hmm, timeline: Timeline, values: ndarray, path: ndarray) -> list[Trace]:
    """The shading by `path`, and an unseen line along `values` that names the regime to the pointer."""
    names = np.array([*map(literal, hmm.spec.regime_names), "not covered"])[path[timeline.kept]]
    hover = line(timeline.x, values, "rgba(0,0,0,0)", 0, hover="regime: <b>%{text}</b>", text=names)
    return [*timeline.shading(path, regime_colours(hmm.spec.regime_names)), hover]


def shaded_series(
    hmm: Hmm,
    timeline: Timeline,
    values: ndarray,
    overlays: list[Trace],
    height: int,
    boundaries: Sequence[float] = (),
    headroom: float = 0.05,
) -> Chart:
    is_log = bool(
        hmm.observations.transform.takes_log
        and np.nanmin(values) > 0
        and np.nanmax(values) > 3 * np.nanmin(values)
    )
    labelled = boundaries if len(boundaries) <= _MOST_BOUNDARY_LABELS else []
    plot: dict[str, Any] = {"type": "log", "minorloglabels": "complete"} if is_log else {}
    if symbols := hmm.observations.words:
        plot |= named_ticks(symbols, 7) | {"tickmode": "array"}
    layout = timeline.over_shading(plot) | {
        "meta": {"rescale": 0, "headroom": headroom},
        "shapes": [rule("y", value, INK, "dash") | {"opacity": 0.55} for value in boundaries],
        "annotations": [_boundary_label(value, is_log) for value in labelled],
    }
    return timeline.chart(chart([series_line(hmm, timeline.x, values), *overlays], height, **layout))


def _boundary_label(value: float, is_log: bool) -> dict[str, Any]:
    place = {"xref": "paper", "x": 0, "xanchor": "left", "y": math.log10(value) if is_log else value}
    return {"text": formats.number(value, 3), "bgcolor": "rgba(255,255,255,0.88)", "xshift": 2, **place}
