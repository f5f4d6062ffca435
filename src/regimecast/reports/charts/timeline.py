"""The time axis that a page's charts share, and what is drawn along it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray
from numpy.typing import ArrayLike

from regimecast.data import Cadence, spans
from regimecast.reports.charts.elements import Chart, Trace, chart, lanes, line, literal, trace
from regimecast.reports.charts.theme import INK, MUTED, tint
from regimecast.results.displays import peaks

MOST_POINTS = 30_000
BACKDROP = "y20"  # an unseen axis from 0 to 1, on which shading and events span the whole height
_ZOOMS = {"10Y": 3653, "5Y": 1826, "1Y": 365, "3M": 91, "1M": 30, "1W": 7, "1D": 1}  # in days
_FEWEST_IN_VIEW = 20
_SHORTEST_CLOSURE, _MOST_CLOSURES = pd.Timedelta(minutes=30), 5000


@dataclass(frozen=True, eq=False)
class Timeline:
    index: pd.Index
    cadence: Cadence
    kept: ndarray  # the positions that are drawn

    @classmethod
    def keeping_peaks(cls, index: pd.Index, cadence: Cadence, curves: Sequence[ndarray]) -> "Timeline":
        return cls(index, cadence, peaks(curves, MOST_POINTS))

    @property
    def is_dated(self) -> bool:
        return isinstance(self.index, pd.DatetimeIndex)

    @property
    def is_thinned(self) -> bool:
        return len(self.kept) < len(self.index)

    @cached_property
    def x(self) -> ndarray:
        return self.at(self.kept)

    def at(self, positions: ndarray) -> ndarray:
        """Dates go as text: Plotly would shift numbers by the reader's time zone."""
        moments = self.index[positions]
        return np.array(self.cadence.labels(moments)) if self.is_dated else moments.to_numpy(float)

    def y(self, values: ArrayLike) -> ndarray:
        return np.asarray(values, float)[self.kept]

    def chances(self, probabilities: ArrayLike) -> ndarray:
        """Rounded, so that long runs of 0 and 1 compress."""
        return self.y(probabilities).round(3).astype(np.float32)

    @property
    def axis(self) -> dict[str, Any]:
        clock = {"D": "", "s": " %H:%M:%S"}.get(self.cadence.resolution, " %H:%M:%S.%L")
        return {
            "type": "date" if self.is_dated else "linear",
            "hoverformat": f"%a %Y-%m-%d{clock}" if self.is_dated else ",d",
            "range": self.x[[0, -1]].tolist(),
            "fixedrange": False,
            "spikecolor": MUTED,
            "spikethickness": -2,
            "rangebreaks": self._closures,
        }

    @cached_property
    def _closures(self) -> list[dict[str, Any]]:
        """For intraday bars: each night, weekend and holiday, which would fill most of a chart."""
        if not (isinstance(self.index, pd.DatetimeIndex) and self.cadence.is_intraday):
            return []
        step, gaps = pd.Timedelta(seconds=self.cadence.step_seconds or 0), self.index[1:] - self.index[:-1]
        is_closed = (gaps >= 2 * step) & (gaps - step >= _SHORTEST_CLOSURE)
        # Half a step stays open on each side, so that no bar falls on an edge.
        starts = np.datetime_as_string((self.index[:-1] + step / 2).to_numpy(), "ms")[is_closed][
            -_MOST_CLOSURES:
        ]
        lengths = ((gaps - step).total_seconds() * 1000).to_numpy()[is_closed][-_MOST_CLOSURES:]
        return [{"values": starts[lengths == x].tolist(), "dvalue": x} for x in np.unique(lengths).tolist()]

    @property
    def zooms(self) -> dict[str, Any]:
        """The start of each recent stretch worth a button."""
        size = len(self.index)
        if self.is_dated:
            ago = {name: self.index[-1] - pd.Timedelta(days=days) for name, days in _ZOOMS.items()}
            starts = {name: int(self.index.searchsorted(moment.floor("D"))) for name, moment in ago.items()}
        else:
            starts = {f"Last {count:,}": size - count for count in (10_000, 1000, 100)}
        useful = [(name, n) for name, n in starts.items() if size / 10 < n <= size - _FEWEST_IN_VIEW]
        return {name: self.at(np.array([n])).item() for name, n in useful[:4]}

    def chart(self, base: Chart) -> Chart:
        """Make a chart follow the page's zoom. Fixed margins keep such charts in line with each other."""
        shared = {
            "hovermode": "x unified",
            "hoversubplots": "axis",
            "margin": {"l": 52, "r": 12, "t": 8, "b": 36},
            "meta": {"timeline": True, "steps": len(self.index)} | base["layout"].get("meta", {}),
        }
        traces = base["data"]
        if self.cadence.resolution != "D":  # a slope across a night or a weekend would look like data
            traces = [t | {"line": t["line"] | {"shape": "hv"}} if "line" in t else t for t in traces]
        return {"data": traces, "layout": base["layout"] | shared}

    def over_shading(self, y_axis: dict[str, Any]) -> dict[str, Any]:
        """The axes of a plot that overlays the backdrop, so that the shading lies behind it."""
        plot = {"overlaying": BACKDROP, "tickmode": "auto", "automargin": False, "gridcolor": tint(INK, 0.07)}
        backdrop = {BACKDROP.replace("y", "yaxis"): {"range": [0, 1], "visible": False}}
        return backdrop | {"xaxis": self.axis | {"anchor": BACKDROP}, "yaxis": plot | y_axis}

    def lanes_of_chances(self, traces: list[Trace], titles: list[str]) -> Chart:
        scale = {"range": [-0.03, 1.03], "tickvals": [0, 1], "tickformat": ".0%", "automargin": False}
        return self.chart(chart(traces, **lanes(titles, 92 if len(titles) < 5 else 66, self.axis, **scale)))

    def shading(self, path: ndarray, colours: dict[str, str]) -> list[Trace]:
        """A filled trace for each regime. `path` holds regime numbers, and -1 where there is none."""
        drawn = path[self.kept]
        firsts, last = spans(drawn)[0], len(drawn) - 1
        # A regime is shaded until the next begins. One that began on the last step borrows the step before.
        edges = np.r_[np.minimum(firsts, last - 1), last]
        corners = np.column_stack([edges[:-1], edges[1:]]).repeat(2, axis=1)
        traces = []
        for k, (name, colour) in enumerate(colours.items()):
            x = self.x[corners[drawn[firsts] == k].ravel()]
            y = np.tile(np.array([0, 1, 1, 0], np.float32), len(x) // 4)
            fill = tint(colour, 0.32 if len(colours) < 6 else 0.42)
            traces.append(line(x, y, colour, 0, name=name, fill="tozeroy", fillcolor=fill, yaxis=BACKDROP))
        return traces

    def place(self, events: pd.Series | None) -> pd.DataFrame:
        """The events within the series, each with the position of the first step on or after it."""
        if events is None or events.empty or not self.is_dated:
            return pd.DataFrame(columns=["date", "label", "position"])
        table = pd.DataFrame({"date": events.index, "label": events.to_numpy()})
        table = table[table["date"].between(self.index[0].normalize(), self.index[-1])]
        table = table.sort_values("date", kind="stable", ignore_index=True)
        return table.assign(position=np.searchsorted(self.index.to_numpy(), table["date"].to_numpy()))

    def flags(self, events: pd.DataFrame) -> list[Trace]:
        """Numbered pins for the events that `place` kept, at alternating heights so that neighbours show."""
        if events.empty:
            return []
        x, numbers = self.at(events["position"].to_numpy()), np.arange(len(events))
        heights = 0.97 - 0.055 * (numbers % 2)
        pins = trace(
            "scatter",
            "%{hovertext}",
            x=x,
            y=heights,
            yaxis=BACKDROP,
            mode="markers+text",
            text=[str(n + 1) for n in numbers],
            hovertext=[literal(label, 60) for label in events["label"]],
            textfont={"size": 9, "color": INK},
            marker={"size": 16, "color": "white", "line": {"color": MUTED, "width": 1}},
            error_y={"symmetric": False, "value": 0, "valueminus": 1, "type": "constant", "width": 0}
            | {"thickness": 0.6, "color": MUTED},
        )
        return [pins]
