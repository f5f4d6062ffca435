"""A fit's charts over time: the shaded series and the regime probabilities."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy import ndarray

from regimecast.reports.charts.elements import Chart, Trace, band, chart, in_units, lane, lanes, line, literal
from regimecast.reports.charts.series import regime_shading, shaded_series
from regimecast.reports.charts.theme import MUTED, regime_colours, tint
from regimecast.reports.charts.timeline import Timeline
from regimecast.results.displays import switches
from regimecast.results.results import Results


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

    @cached_property
    def views(self) -> dict[str, View]:
        decoding, hmm = self.results.decoding, self.results.run.hmm
        smoothed, filtered = decoding.smoothed_band, decoding.filtered_band
        views = {
            "smoothed": View(decoding.smoothed, decoding.viterbi, (smoothed.lower, smoothed.upper)),
            "filtered": View(
                decoding.filtered, decoding.filtered.argmax(axis=1), (filtered.lower, filtered.upper)
            ),
        }
        if (point_in_time := self.results.run.point_in_time) is not None:
            known = point_in_time.reindex(hmm.observations.index).to_numpy(float)
            if (is_covered := np.isfinite(known).all(axis=1)).any():
                views["point-in-time"] = View(known, np.where(is_covered, known.argmax(axis=1), -1))
        return views

    @cached_property
    def timeline(self) -> Timeline:
        hmm, decoding = self.results.run.hmm, self.results.decoding
        modelled = hmm.observations.in_full.modelled.to_numpy()
        curves = [
            *hmm.observations.trusted.T,
            *-hmm.observations.trusted.T,
            -decoding.agreement,
            *decoding.smoothed.T,
        ]
        curves.append(self.results.surprises.drift.reindex(hmm.observations.index).to_numpy())
        if hmm.observations.transform.takes_difference:
            curves += [modelled, -modelled]
        return Timeline.keeping_peaks(hmm.observations.index, hmm.observations.cadence, curves)

    @cached_property
    def events(self) -> pd.DataFrame:
        return self.timeline.place(self.results.run.events)

    @property
    def boundaries(self) -> pd.DataFrame:
        return self.results.boundaries

    @property
    def colours(self) -> dict[str, str]:
        return regime_colours(self.results.spec.regime_names)

    def series(self, number: int = 0, height: int = 380) -> Chart:
        """That one of a joint model's."""
        hmm, timeline = self.results.run.hmm.view(number), self.timeline
        values = timeline.y(hmm.observations.shown)
        overlays = [
            each
            for kind, view in self.views.items()
            for each in _shown_in(kind, regime_shading(hmm, timeline, values, view.path))
        ]
        overlays += timeline.flags(self.events)
        boundaries, headroom = self.boundaries["mean"].tolist(), 0.05 if self.events.empty else 0.15
        return shaded_series(hmm, timeline, values, overlays, height, boundaries, headroom)

    def changes(self) -> Chart:
        """The returns or differences, with any that the model caps in full."""
        hmm, timeline = self.results.run.hmm, self.timeline
        unit = self.results.run.problem.units[0]
        name, suffix = "return" if unit.name == "%" else "change", unit.suffix
        hover = f"{name}: <b>%{{y:{'.4~g' if unit.name == 'units' else '.2f'}}}{suffix}</b>"
        moves = line(
            timeline.x, in_units(timeline.y(hmm.observations.in_full.modelled), unit), MUTED, 0.7, hover=hover
        )
        layout = lanes([name], 160, timeline.axis, automargin=False, ticksuffix=suffix)
        return timeline.chart(chart([moves], meta={"rescale": 0, "headroom": 0.05}, **layout))

    def probabilities(self) -> Chart:
        """A lane for each regime, the highest on top."""
        traces, names = [], list(self.colours)
        for kind, view in self.views.items():
            for n, k in enumerate(reversed(range(len(names)))):
                traces += _shown_in(kind, self._probability(view, k, lane(n)))
        return self.timeline.lanes_of_chances(traces, names[::-1])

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
        return self.timeline.lanes_of_chances([curve], ["path agreement"])


def _shown_in(kind: str, traces: list[Trace]) -> list[Trace]:
    return [each | {"meta": {"view": kind}} for each in traces]
