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

_FEWEST_RECENT = 60
_FAN = {"90%": (0.05, 0.95), "50%": (0.25, 0.75)}


def fan(hmm: Hmm, outlook: Forecast) -> Chart:
    """Quantiles of the value, opening from the end of the recent history."""
    quantiles = outlook.quantiles
    recent = hmm.observations.shown.iloc[-max(_FEWEST_RECENT, 2 * len(quantiles)) :]
    index = recent.index.append(quantiles.index)
    timeline = Timeline(index, hmm.observations.cadence, np.arange(len(index)))
    past, ahead = timeline.x[: len(recent)], timeline.x[len(recent) - 1 :]
    curves = {level: np.r_[recent.iloc[-1], quantiles[level]] for level in quantiles}
    traces = [series_line(hmm, past, recent.to_numpy(float))]
    for name, (lower, upper) in _FAN.items():
        floor, ceiling = band(ahead, curves[lower], curves[upper], tint(RIVAL, 0.22))
        hover = f"{name}: %{{customdata:,.4~r}} to %{{y:,.4~r}}<extra></extra>"
        traces += [floor, ceiling | {"hoverinfo": "all", "hovertemplate": hover, "customdata": curves[lower]}]
    traces.append(line(ahead, curves[0.5], RIVAL, 2, hover="median: <b>%{y:,.4~r}</b>"))
    shapes = [rule("x", past[-1].item(), FAINT)]
    shapes += [rule("y", level, INK, "dash") for level in outlook.levels.values()]
    return chart(
        traces, 320, hovermode="x unified", xaxis=timeline.axis | {"fixedrange": True}, shapes=shapes
    )


def regime_chances(hmm: Hmm, chances: pd.DataFrame) -> Chart:
    """A line for each regime in `chances`, by steps ahead."""
    steps = np.arange(1, len(chances) + 1)
    dots: dict[str, Any] = {"mode": "lines+markers", "marker": {"size": 4}} if len(steps) < 31 else {}
    traces = [
        line(
            steps, chances[name].to_numpy(), colour, 2, name=name, hover=f"{literal(name)}: <b>%{{y:.0%}}</b>"
        )
        | dots
        for name, colour in regime_colours(hmm.spec.regime_names).items()
        if name in chances
    ]
    x_axis = {"title": {"text": f"{hmm.observations.cadence.unit}s ahead"}} | (
        {"dtick": 1} if len(steps) < 8 else {}
    )
    y_axis = {"range": [-0.03, 1.03], "tickformat": ".0%"}
    return chart(traces, 240, hovermode="x unified", xaxis=x_axis, yaxis=y_axis)


def drift(timeline: Timeline, evidence: pd.Series) -> Chart:
    heights = timeline.y(evidence.reindex(timeline.index)).round(2).astype(np.float32)
    area = {"fill": "tozeroy", "fillcolor": tint(MUTED, 0.15)}
    curve = line(timeline.x, heights, MUTED, 1, hover="evidence of drift: <b>%{y:.1f}</b>", **area)
    y_axis = {"range": [0, 2.1 * DRIFT_THRESHOLD], "dtick": DRIFT_THRESHOLD, "automargin": False}
    alarm = rule("y", DRIFT_THRESHOLD, ALERT, "dash")
    return timeline.chart(chart([curve], 170, xaxis=timeline.axis, yaxis=y_axis, shapes=[alarm]))
