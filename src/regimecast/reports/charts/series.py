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

_MAX_SHARE_OF_GAPS_TO_BRIDGE = 0.06
_MAX_BOUNDARY_LABELS = 4  # More would overlap.
_MIN_RATIO_FOR_A_LOG_AXIS = 3


def series_line(hmm: Hmm, x: ndarray, values: ndarray) -> Trace:
    """Draw the series' values."""
    name = literal(hmm.observations.title)
    hovering: dict[str, Any] = {"hover": f"{name}: <b>%{{y:,.7~g}}</b>"}
    if words := hmm.observations.words:
        positions = np.nan_to_num(values, nan=-1).astype(int)
        hovering = {"hover": f"{name}: <b>%{{text}}</b>", "text": _names_at(positions, words, missing="")}
    if hmm.spec.symbols:
        # A line between symbols would hide the shading, and mean nothing.
        return line(x, values, INK, **hovering) | {"mode": "markers", "marker": {"size": 3, "color": INK}}
    # Another market's holiday is no break in this one's line.
    has_few_gaps = bool(np.isnan(values).mean() < _MAX_SHARE_OF_GAPS_TO_BRIDGE)
    return line(x, values, INK, width=1, **hovering, connectgaps=has_few_gaps)


def _names_at(positions: ndarray, names: Sequence[str], missing: str) -> ndarray:
    """Look up escaped names by position. A position of -1 gives `missing`."""
    labels = [literal(name) for name in names]
    return np.array([*labels, missing])[positions]


def regime_shading(hmm: Hmm, timeline: Timeline, values: ndarray, path: ndarray) -> list[Trace]:
    """Draw the shading by `path`, and an unseen line along `values` that names the regime to the pointer."""
    names = _names_at(path[timeline.kept], hmm.model.regime_names, missing="not covered")
    unseen = line(timeline.x, values, "rgba(0,0,0,0)", width=0, hover="regime: <b>%{text}</b>", text=names)
    return [*timeline.shading(path, regime_colours(hmm.model.regime_names)), unseen]


def shaded_series(
    hmm: Hmm,
    timeline: Timeline,
    values: ndarray,
    overlays: list[Trace],
    height: int,
    boundaries: Sequence[float] = (),
    headroom: float = 0.05,
) -> Chart:
    """Draw the series with its `overlays`, and a dashed line at each boundary between regimes."""
    is_log = hmm.observations.transform.takes_log and _spans_a_wide_ratio(values)
    y_axis: dict[str, Any] = {}
    if is_log:
        y_axis |= {"type": "log", "minorloglabels": "complete"}
    if words := hmm.observations.words:
        y_axis |= named_ticks(words, 7) | {"tickmode": "array"}
    labelled = boundaries if len(boundaries) <= _MAX_BOUNDARY_LABELS else []
    layout = timeline.over_shading(y_axis) | {
        "meta": {"rescale": 0, "headroom": headroom},
        "shapes": [rule("y", value, INK, "dash") | {"opacity": 0.55} for value in boundaries],
        "annotations": [_boundary_label(value, is_log) for value in labelled],
    }
    traces = [series_line(hmm, timeline.x, values), *overlays]
    return timeline.chart(chart(traces, height, **layout))


def _spans_a_wide_ratio(values: ndarray) -> bool:
    lowest = np.nanmin(values)
    return bool(lowest > 0 and np.nanmax(values) > _MIN_RATIO_FOR_A_LOG_AXIS * lowest)


def _boundary_label(value: float, is_log: bool) -> dict[str, Any]:
    place = {"xref": "paper", "x": 0, "xanchor": "left", "y": math.log10(value) if is_log else value}
    return {"text": formats.number(value, 3), "bgcolor": "rgba(255,255,255,0.88)", "xshift": 2, **place}
