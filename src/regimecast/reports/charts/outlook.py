"""Charts of what comes next, and of what the last forecasts missed."""

from typing import Any

import numpy as np
import pandas as pd

from regimecast.forecast.forecasts import Forecast
from regimecast.forecast.surprises import DRIFT_THRESHOLD
from regimecast.model import Hmm
from regimecast.reports.charts.elements import Chart, band, chart, line, literal, rule
from regimecast.reports.charts.series import series_line
from regimecast.reports.charts.theme import ALERT, FAINT, INK, MUTED, RIVAL, regime_colours, tint
from regimecast.reports.charts.timeline import Timeline

_MIN_RECENT_STEPS = 60
_MAX_STEPS_WITH_MARKERS = 30
_MAX_STEPS_WITH_EVERY_TICK = 7
_FAN_BANDS = {"90%": (0.05, 0.95), "50%": (0.25, 0.75)}


def fan(hmm: Hmm, outlook: Forecast) -> Chart:
    """Draw the quantiles of the value, opening from the end of the recent history."""
    quantiles = outlook.quantiles
    recent = hmm.observations.shown.tail(max(_MIN_RECENT_STEPS, 2 * len(quantiles)))
    index = recent.index.append(quantiles.index)
    timeline = Timeline(index, hmm.observations.cadence, np.arange(len(index)))
    past = timeline.x[: len(recent)]
    ahead = timeline.x[len(recent) - 1 :]
    curves = {level: np.append(recent.iloc[-1], quantiles[level]) for level in quantiles}

    traces = [series_line(hmm, past, recent.to_numpy(float))]
    for name, (lower, upper) in _FAN_BANDS.items():
        lower_edge, upper_edge = band(ahead, curves[lower], curves[upper], tint(RIVAL, 0.22))
        upper_edge["hoverinfo"] = "all"
        upper_edge["hovertemplate"] = f"{name}: %{{customdata:,.4~r}} to %{{y:,.4~r}}<extra></extra>"
        upper_edge["customdata"] = curves[lower]
        traces += [lower_edge, upper_edge]
    traces.append(line(ahead, curves[0.5], RIVAL, width=2, hover="median: <b>%{y:,.4~r}</b>"))

    shapes = [rule("x", past[-1].item(), FAINT)]
    shapes += [rule("y", level, INK, "dash") for level in outlook.levels.values()]
    x_axis = timeline.axis | {"fixedrange": True}
    return chart(traces, height=320, hovermode="x unified", xaxis=x_axis, shapes=shapes)


def regime_probabilities(hmm: Hmm, probabilities: pd.DataFrame) -> Chart:
    """Draw a line for each regime in `probabilities`, by steps ahead."""
    steps = np.arange(1, len(probabilities) + 1)
    traces = []
    for name, colour in regime_colours(hmm.model.regime_names).items():
        if name not in probabilities:
            continue
        hover = f"{literal(name)}: <b>%{{y:.0%}}</b>"
        curve = line(steps, probabilities[name].to_numpy(), colour, width=2, name=name, hover=hover)
        if len(steps) <= _MAX_STEPS_WITH_MARKERS:
            curve["mode"] = "lines+markers"
            curve["marker"] = {"size": 4}
        traces.append(curve)
    x_axis: dict[str, Any] = {"title": {"text": f"{hmm.observations.cadence.unit}s ahead"}}
    if len(steps) <= _MAX_STEPS_WITH_EVERY_TICK:
        x_axis["dtick"] = 1
    y_axis = {"range": [-0.03, 1.03], "tickformat": ".0%"}
    return chart(traces, height=240, hovermode="x unified", xaxis=x_axis, yaxis=y_axis)


def drift(timeline: Timeline, evidence: pd.Series) -> Chart:
    """Draw the evidence of drift under the level at which it raises the alarm."""
    heights = timeline.y(evidence.reindex(timeline.index)).round(2).astype(np.float32)
    curve = line(
        timeline.x,
        heights,
        MUTED,
        width=1,
        hover="evidence of drift: <b>%{y:.1f}</b>",
        fill="tozeroy",
        fillcolor=tint(MUTED, 0.15),
    )
    y_axis = {"range": [0, 2.1 * DRIFT_THRESHOLD], "dtick": DRIFT_THRESHOLD, "automargin": False}
    alarm = rule("y", DRIFT_THRESHOLD, ALERT, "dash")
    return timeline.chart(chart([curve], height=170, xaxis=timeline.axis, yaxis=y_axis, shapes=[alarm]))
