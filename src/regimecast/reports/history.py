"""A fit's charts over time: the shaded series and the regime probabilities."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.analysis.displays import switches
from regimecast.analysis.results import Results
from regimecast.reports import formats
from regimecast.reports.charts import Chart, Trace, band, chart, lane, lanes, line, literal, rule
from regimecast.reports.theme import INK, MUTED, regime_colours, tint
from regimecast.reports.timeline import BACKDROP, Timeline

_CHANGES = {"log-return": "log return", "difference": "change"}
_MOST_BOUNDARY_LABELS = 4  # more would overlap


@dataclass(frozen=True, eq=False)
class View:
    """One kind of regime probability, on every modelled step."""

    probabilities: ndarray  # (time, regime); NaN where there are none
    path: ndarray  # regime numbers; -1 where there are none
    limits: tuple[ndarray, ndarray] | None = None

    @property
    def first(self) -> int:
        return int((self.path >= 0).argmax())

    @property
    def switches(self) -> int:
        return switches(self.path[self.path >= 0])

    @property
    def sure_share(self) -> float:
        """Of the steps covered, the share on which one regime has 90% or more."""
        return float(np.mean(self.probabilities[self.path >= 0].max(axis=1) >= 0.9))


@dataclass(frozen=True, eq=False)
class History:
    results: Results
    given_events: pd.Series | None = None
    point_in_time: pd.DataFrame | None = None

    @cached_property
    def views(self) -> dict[str, View]:
        decoding, problem = self.results.decoding, self.results.run.problem
        smoothed, filtered = decoding.smoothed_band, decoding.filtered_band
        views = {
            "smoothed": View(decoding.smoothed, decoding.viterbi, (smoothed.lower, smoothed.upper)),
            "filtered": View(
                decoding.filtered, decoding.filtered.argmax(axis=1), (filtered.lower, filtered.upper)
            ),
        }
        if self.point_in_time is not None:
            known = self.point_in_time[list(problem.names)].reindex(problem.modelled.index).to_numpy(float)
            if (is_covered := np.isfinite(known).all(axis=1)).any():
                views["point-in-time"] = View(known, np.where(is_covered, known.argmax(axis=1), -1))
        return views

    @cached_property
    def timeline(self) -> Timeline:
        problem, decoding = self.results.run.problem, self.results.decoding
        values, modelled = problem.values.to_numpy(), problem.modelled.to_numpy()
        curves = [values, -values, -decoding.agreement, *decoding.smoothed.T]
        if problem.transform.takes_difference:
            curves += [modelled, -modelled]
        return Timeline.keeping_peaks(problem.modelled.index, problem.cadence, curves)

    @cached_property
    def events(self) -> pd.DataFrame:
        return self.timeline.place(self.given_events)

    @cached_property
    def boundaries(self) -> pd.DataFrame:
        return self.results.boundaries

    @property
    def colours(self) -> dict[str, str]:
        return regime_colours(self.results.run.problem.names)

    def series(self) -> Chart:
        problem, timeline = self.results.run.problem, self.timeline
        name, values = literal(str(problem.reading.series.name)), timeline.y(problem.values)
        is_log = bool(problem.transform.takes_log and values.min() > 0 and values.max() > 3 * values.min())
        traces = [line(timeline.x, values, INK, 1, hover=f"{name}: <b>%{{y:,.7~g}}</b>")]
        boundaries = self.boundaries["mean"].tolist()
        labelled = boundaries if len(boundaries) <= _MOST_BOUNDARY_LABELS else []
        # The plot overlays the backdrop, so that the shading lies behind it.
        plot = {"overlaying": BACKDROP, "tickmode": "auto", "automargin": False, "gridcolor": tint(INK, 0.07)}
        layout: dict[str, Any] = {
            "xaxis": timeline.axis | {"anchor": BACKDROP},
            BACKDROP.replace("y", "yaxis"): {"range": [0, 1], "visible": False},
            "yaxis": plot | ({"type": "log", "minorloglabels": "complete"} if is_log else {}),
            "meta": {"rescale": 0, "headroom": 0.05 if self.events.empty else 0.15},
            "shapes": [rule("y", value, INK, "dash") | {"opacity": 0.55} for value in boundaries],
            "annotations": [_boundary_label(value, is_log) for value in labelled],
        }
        for kind, view in self.views.items():
            traces += _shown_in(
                kind, [*timeline.shading(view.path, self.colours), self._regime_hover(view, values)]
            )
        return timeline.chart(chart(traces + timeline.flags(self.events), 380, **layout))

    def _regime_hover(self, view: View, values: ndarray) -> Trace:
        names = np.array([*map(literal, self.colours), "not covered"])[view.path[self.timeline.kept]]
        return line(self.timeline.x, values, "rgba(0,0,0,0)", 0, hover="regime: <b>%{text}</b>", text=names)

    def changes(self) -> Chart:
        """The returns or differences that the model saw."""
        problem, timeline = self.results.run.problem, self.timeline
        name, is_return = _CHANGES[problem.transform.name], problem.transform.takes_log
        hover = f"{name}: <b>%{{y:{'.2%' if is_return else '.4~g'}}}</b>"
        moves = line(timeline.x, timeline.y(problem.modelled), MUTED, 0.7, hover=hover)
        layout = lanes([name], 160, timeline.axis, automargin=False, tickformat="~%" if is_return else "")
        return timeline.chart(chart([moves], meta={"rescale": 0, "headroom": 0.05}, **layout))

    def probabilities(self) -> Chart:
        """A lane for each regime, the highest on top."""
        traces, names = [], list(self.colours)
        for kind, view in self.views.items():
            for n, k in enumerate(reversed(range(len(names)))):
                traces += _shown_in(kind, self._probability(view, k, lane(n)))
        return self._lanes_of_chances(traces, names[::-1], 92 if len(names) < 5 else 66)

    def _probability(self, view: View, k: int, axis: str) -> list[Trace]:
        timeline, (name, colour) = self.timeline, list(self.colours.items())[k]
        hover = f"{literal(name)}: <b>%{{y:.1%}}</b>"
        area = {"yaxis": axis, "fill": "tozeroy", "fillcolor": tint(colour, 0.2)}
        mean = timeline.chances(view.probabilities[:, k])
        if view.limits is None:
            return [line(timeline.x, mean, colour, 1, hover=hover, **area)]
        lower, upper = (timeline.chances(limit[:, k]) for limit in view.limits)
        hover += " (%{customdata:.1%} to %{text:.1%})"
        return [
            *band(timeline.x, lower, upper, tint(colour, 0.5), yaxis=axis),
            line(timeline.x, mean, colour, 1, hover=hover, customdata=lower, text=upper, **area),
        ]

    def agreement(self) -> Chart:
        shares = self.timeline.chances(self.results.decoding.agreement)
        curve = line(self.timeline.x, shares, MUTED, 1, hover="draws that agree: <b>%{y:.0%}</b>")
        return self._lanes_of_chances([curve], ["path agreement"], 92)

    def _lanes_of_chances(self, traces: list[Trace], titles: list[str], each: int) -> Chart:
        scale = {"range": [-0.03, 1.03], "tickvals": [0, 1], "tickformat": ".0%", "automargin": False}
        return self.timeline.chart(chart(traces, **lanes(titles, each, self.timeline.axis, **scale)))


def _shown_in(kind: str, traces: list[Trace]) -> list[Trace]:
    return [each | {"meta": {"view": kind}} for each in traces]


def _boundary_label(value: float, is_log: bool) -> dict[str, Any]:
    place = {"xref": "paper", "x": 0, "xanchor": "left", "y": math.log10(value) if is_log else value}
    return {"text": formats.number(value, 3), "bgcolor": "rgba(255,255,255,0.88)", "xshift": 2, **place}
