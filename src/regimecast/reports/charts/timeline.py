"""The time axis that a page's charts share, and what is drawn along it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy import ndarray
from numpy.typing import ArrayLike

from regimecast.data import Cadence, spans
from regimecast.reports.charts.elements import Chart, Trace, chart, lanes, layout_key, line, literal, trace
from regimecast.reports.charts.theme import INK, MUTED, tint
from regimecast.results.displays import peaks

_MAX_POINTS = 30_000
_BACKDROP = "y20"  # Shading and events span the whole height on this unseen axis, which runs from 0 to 1.
_DAYS_BY_ZOOM = {"10Y": 3653, "5Y": 1826, "1Y": 365, "3M": 91, "1M": 30, "1W": 7, "1D": 1}
_UNDATED_ZOOMS = (10_000, 1000, 100)
_MAX_ZOOMS = 4
_MIN_STEPS_IN_VIEW = 20
_SHORTEST_CLOSURE = pd.Timedelta(minutes=30)
_MAX_CLOSURES = 5000
_DATE_FORMATS = {"D": "%a %Y-%m-%d", "s": "%a %Y-%m-%d %H:%M:%S"}
_FINEST_DATE_FORMAT = "%a %Y-%m-%d %H:%M:%S.%L"


@dataclass(frozen=True, eq=False)
class Timeline:
    """The steps of a series, of which a long one draws only some."""

    index: pd.Index
    cadence: Cadence
    kept: ndarray  # the positions that are drawn

    @classmethod
    def keeping_peaks(cls, index: pd.Index, cadence: Cadence, curves: Sequence[ndarray]) -> Self:
        """Thin a long series to the steps at which any of `curves` peaks."""
        return cls(index, cadence, peaks(curves, _MAX_POINTS))

    @property
    def is_dated(self) -> bool:
        return isinstance(self.index, pd.DatetimeIndex)

    @property
    def is_thinned(self) -> bool:
        return len(self.kept) < len(self.index)

    @cached_property
    def x(self) -> ndarray:
        """Return the x coordinate of each step that is drawn."""
        return self.at(self.kept)

    def at(self, positions: ndarray) -> ndarray:
        """Return the x coordinates of the steps at `positions`."""
        moments = self.index[positions]
        if self.is_dated:
            # Dates go as text, since Plotly would shift numbers by the reader's time zone.
            return np.array(self.cadence.labels(moments))
        return moments.to_numpy(float)

    def y(self, values: ArrayLike) -> ndarray:
        """Pick the values at the steps that are drawn."""
        return np.asarray(values, float)[self.kept]

    def probabilities(self, values: ArrayLike) -> ndarray:
        """Pick probabilities as `y` does, and round them so that long runs of 0 and 1 compress."""
        return self.y(values).round(3).astype(np.float32)

    @property
    def axis(self) -> dict[str, Any]:
        """Return the layout of the x axis."""
        date_format = _DATE_FORMATS.get(self.cadence.resolution, _FINEST_DATE_FORMAT)
        return {
            "type": "date" if self.is_dated else "linear",
            "hoverformat": date_format if self.is_dated else ",d",
            "range": self.x[[0, -1]].tolist(),
            "fixedrange": False,
            "spikecolor": MUTED,
            "spikethickness": -2,
            "rangebreaks": self._closures,
        }

    @cached_property
    def _closures(self) -> list[dict[str, Any]]:
        """List the nights, weekends and holidays between intraday bars, which would fill most of a chart."""
        if not (isinstance(self.index, pd.DatetimeIndex) and self.cadence.is_intraday):
            return []
        step = pd.Timedelta(seconds=self.cadence.step_seconds or 0)
        gaps = self.index[1:] - self.index[:-1]
        is_closed = (gaps >= 2 * step) & (gaps - step >= _SHORTEST_CLOSURE)
        last_bars = np.flatnonzero(is_closed)[-_MAX_CLOSURES:]

        # Half a step stays open on each side, so that no bar falls on an edge.
        starts = self.index[last_bars] + step / 2
        lengths = gaps[last_bars] - step
        labels = np.datetime_as_string(starts.to_numpy(), "ms")
        milliseconds = lengths.total_seconds().to_numpy() * 1000
        breaks = []
        for length in np.unique(milliseconds).tolist():
            breaks.append({"values": labels[milliseconds == length].tolist(), "dvalue": length})
        return breaks

    @property
    def zooms(self) -> dict[str, Any]:
        """Return the start of each recent stretch that is worth a button."""
        size = len(self.index)
        zooms = {}
        for name, position in self._zoom_starts().items():
            if size / 10 < position <= size - _MIN_STEPS_IN_VIEW:
                zooms[name] = self.at(np.array([position])).item()
            if len(zooms) == _MAX_ZOOMS:
                break
        return zooms

    def _zoom_starts(self) -> dict[str, int]:
        if not self.is_dated:
            return {f"Last {count:,}": len(self.index) - count for count in _UNDATED_ZOOMS}
        starts = {}
        for name, days in _DAYS_BY_ZOOM.items():
            moment = self.index[-1] - pd.Timedelta(days=days)
            starts[name] = int(self.index.searchsorted(moment.floor("D")))
        return starts

    def chart(self, base: Chart) -> Chart:
        """Make a chart follow the page's zoom. Fixed margins keep such charts in line with each other."""
        shared = {
            "hovermode": "x unified",
            "hoversubplots": "axis",
            "margin": {"l": 52, "r": 12, "t": 8, "b": 36},
            "meta": {"timeline": True, "steps": len(self.index)} | base["layout"].get("meta", {}),
        }
        traces = base["data"]
        if self.cadence.resolution != "D":
            # A slope across a night or a weekend would look like data.
            traces = [_stepped(each) for each in traces]
        return {"data": traces, "layout": base["layout"] | shared}

    def over_shading(self, y_axis: dict[str, Any]) -> dict[str, Any]:
        """Lay out the axes of a plot that overlays the backdrop, so that the shading lies behind it."""
        overlay = {
            "overlaying": _BACKDROP,
            "tickmode": "auto",
            "automargin": False,
            "gridcolor": tint(INK, 0.07),
        }
        return {
            layout_key(_BACKDROP): {"range": [0, 1], "visible": False},
            "xaxis": self.axis | {"anchor": _BACKDROP},
            "yaxis": overlay | y_axis,
        }

    def probability_lanes(self, traces: list[Trace], titles: list[str]) -> Chart:
        """Draw `traces` in titled lanes that run from 0 to 100%."""
        y_axis = {"range": [-0.03, 1.03], "tickvals": [0, 1], "tickformat": ".0%", "automargin": False}
        lane_height = 92 if len(titles) < 5 else 66
        layout = lanes(titles, lane_height, self.axis, **y_axis)
        return self.chart(chart(traces, **layout))

    def shading(self, path: ndarray, colours: dict[str, str]) -> list[Trace]:
        """Draw a filled trace for each regime. `path` holds regime numbers, and -1 where there is none."""
        drawn = path[self.kept]
        firsts, _ = spans(drawn)
        last = len(drawn) - 1
        # A regime is shaded until the next begins. One that began on the last step borrows the step before.
        lefts = np.minimum(firsts, last - 1)
        rights = np.append(lefts[1:], last)
        corners = np.column_stack([lefts, lefts, rights, rights])
        corner_heights = np.array([0, 1, 1, 0], np.float32)
        opacity = 0.32 if len(colours) < 6 else 0.42
        traces = []
        for regime, (name, colour) in enumerate(colours.items()):
            rectangles = corners[drawn[firsts] == regime]
            x = self.x[rectangles.ravel()]
            y = np.tile(corner_heights, len(rectangles))
            fill = tint(colour, opacity)
            area = line(x, y, colour, width=0, name=name, fill="tozeroy", fillcolor=fill, yaxis=_BACKDROP)
            traces.append(area)
        return traces

    def place(self, events: pd.Series | None) -> pd.DataFrame:
        """List the events within the series, each with the position of the first step on or after it."""
        if events is None or events.empty or not self.is_dated:
            return pd.DataFrame(columns=["date", "label", "position"])
        table = pd.DataFrame({"date": events.index, "label": events.to_numpy()})
        table = table[table["date"].between(self.index[0].normalize(), self.index[-1])]
        table = table.sort_values("date", kind="stable", ignore_index=True)
        return table.assign(position=np.searchsorted(self.index.to_numpy(), table["date"].to_numpy()))

    def event_markers(self, events: pd.DataFrame) -> list[Trace]:
        """Draw a numbered marker on a stem for each of the events that `place` kept."""
        if events.empty:
            return []
        numbers = np.arange(len(events))
        # Heights alternate, so that neighbours do not hide each other.
        heights = 0.97 - 0.055 * (numbers % 2)
        stems = {
            "symmetric": False,
            "value": 0,
            "valueminus": 1,
            "type": "constant",
            "width": 0,
            "thickness": 0.6,
            "color": MUTED,
        }
        markers = trace(
            "scatter",
            hover="%{hovertext}",
            x=self.at(events["position"].to_numpy()),
            y=heights,
            yaxis=_BACKDROP,
            mode="markers+text",
            text=[str(number + 1) for number in numbers],
            hovertext=[literal(label, 60) for label in events["label"]],
            textfont={"size": 9, "color": INK},
            marker={"size": 16, "color": "white", "line": {"color": MUTED, "width": 1}},
            error_y=stems,
        )
        return [markers]


def _stepped(original: Trace) -> Trace:
    """Draw a trace's line, if it has one, as steps."""
    if "line" not in original:
        return original
    return original | {"line": original["line"] | {"shape": "hv"}}
