"""Charts of what the model learnt."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from regimecast.model import Panel, describe
from regimecast.reports.charts.elements import (
    Chart,
    chart,
    in_units,
    line,
    literal,
    named_ticks,
    points_against_intervals,
    step_heights,
    trace,
)
from regimecast.reports.charts.theme import INK, regime_colours, tint
from regimecast.reports.formats import fine_percent
from regimecast.results import displays
from regimecast.results.results import Results
from regimecast.wording import Unit

MAX_ESTIMATES = 24


def distributions(results: Results) -> Chart:
    """Draw each regime's distribution over a histogram of the data."""
    run = results.run
    if results.spec.symbols:
        return _symbols(displays.symbol_probabilities(run))
    hmm = run.hmm.view()
    unit = run.problem.units[0]
    mixture = displays.mixture(run, results.decoding.smoothed)
    edges = in_units(mixture.edges, unit)
    grid = in_units(mixture.grid, unit)

    heights = step_heights(mixture.observed)
    traces = [
        line(edges, heights, "#c3cbd6", width=1, shape="hv", name="data", fill="tozeroy", fillcolor="#e9edf2")
    ]
    colours = regime_colours(hmm.model.regime_names)
    for name, expected in zip(colours, mixture.expected, strict=True):
        curve = line(
            grid,
            expected,
            colours[name],
            width=2,
            name=name,
            hover=f"{literal(name)}: %{{y:.2%}}",
            fill="tozeroy",
            fillcolor=tint(colours[name], 0.13),
        )
        traces.append(curve)
    total = line(grid, mixture.expected.sum(axis=0), INK, name="model")
    total["line"] = {"color": INK, "width": 1, "dash": "dot"}
    traces.append(total)
    return chart(
        traces,
        height=290,
        hovermode="x unified",
        xaxis=_value_axis(hmm.observations, unit),
        yaxis={"tickformat": "~%", "rangemode": "tozero", "title": {"text": "share of observations"}},
    )


def _value_axis(data: Panel, unit: Unit) -> dict[str, Any]:
    transform = data.transform
    axis: dict[str, Any] = {"hoverformat": ".4~g", "ticksuffix": unit.suffix}
    if transform.takes_log and transform.is_level:
        axis |= {"type": "log", "minorloglabels": "complete"}
    if transform.takes_difference:
        move = "return" if transform.takes_log else "change"
        axis["title"] = {"text": f"{move} in one {data.cadence.unit}"}
    else:
        axis["title"] = {"text": literal(data.title)}
    return axis


def _symbols(probabilities: pd.DataFrame) -> Chart:
    """Draw each symbol's probability in each regime."""
    bars = []
    for name, colour in regime_colours(list(probabilities.index)).items():
        heights = probabilities.loc[name].to_numpy()
        hover = f"{literal(name)}: %{{y:.1%}}"
        bars.append(trace("bar", hover=hover, name=name, y=heights, marker={"color": colour}))
    y_axis = {"tickformat": "~%", "title": {"text": "chance in the regime"}}
    return chart(bars, height=290, xaxis=named_ticks(list(probabilities.columns), 12), yaxis=y_axis)


def transitions(results: Results) -> Chart:
    """Draw the transition matrix as a heat map."""
    names = results.spec.regime_names
    A = describe(results.run.posterior.reported_draws["A"])
    texts = []
    hovers = []
    for row, source in enumerate(names):
        row_texts = []
        row_hovers = []
        for column, target in enumerate(names):
            mean = fine_percent(A["mean"][row, column])
            lower = fine_percent(A["lower"][row, column])
            upper = fine_percent(A["upper"][row, column])
            row_texts.append(mean)
            row_hovers.append(f"{literal(source)} to {literal(target)}: <b>{mean}</b> ({lower} to {upper})")
        texts.append(row_texts)
        hovers.append(row_hovers)
    heatmap = trace(
        "heatmap",
        hover="%{hovertext}",
        z=np.sqrt(A["mean"]).tolist(),  # On a linear scale every switch would look equally rare.
        text=texts,
        hovertext=hovers,
        texttemplate="%{text}",
        textfont={"size": 14} if len(names) < 5 else {},
        colorscale=[[0, "#f4f6f9"], [0.25, "#bcc8d8"], [1, "#2b3b52"]],
        zmin=0,
        zmax=1,
        showscale=False,
        xgap=3,
        ygap=3,
    )
    axis = _heatmap_axis(names, longest=14)
    return chart(
        [heatmap],
        height=max(290, 90 + 34 * len(names)),
        xaxis=axis | {"side": "top", "title": {"text": f"next {results.observations.cadence.unit}"}},
        yaxis=axis | {"autorange": "reversed", "title": {"text": "now"}},
        margin={"b": 4},
    )


def correlations(table: pd.DataFrame) -> Chart:
    """Draw one regime's correlations, in blue for moving together and red for moving apart."""
    names = [literal(name) for name in table.columns]
    cells = []
    hovers = []
    for row, values in enumerate(table.to_numpy().tolist()):
        rounded = [round(value, 3) for value in values]
        rounded[row] = None  # The diagonal is left blank.
        cells.append(rounded)
        hovers.append([f"{names[row]} and {other}" for other in names])
    heatmap = trace(
        "heatmap",
        hover="%{hovertext}: <b>%{z:+.2f}</b>",
        z=cells,
        hovertext=hovers,
        hoverongaps=False,
        texttemplate="%{z:+.2f}" if len(names) < 7 else "",
        colorscale=[[0, "#b2182b"], [0.5, "#f4f6f9"], [1, "#2166ac"]],
        zmin=-1,
        zmax=1,
        showscale=False,
        xgap=2,
        ygap=2,
    )
    axis = _heatmap_axis(list(table.columns), longest=10)
    return chart(
        [heatmap],
        height=min(110 + 36 * len(names), 330),
        xaxis=axis | {"side": "top"},
        yaxis=axis | {"autorange": "reversed"},
        margin={"b": 4},
    )


def _heatmap_axis(names: Sequence[str], longest: int) -> dict[str, Any]:
    return named_ticks(names, longest) | {"showgrid": False, "showline": False, "ticks": ""}


def em_against_posterior(results: Results) -> Chart:
    """Draw the maximum-likelihood estimates that lie furthest from the posterior, against its intervals."""
    distances = displays.in_sds(results.em.table, "em")
    furthest = distances["point"].abs().nlargest(MAX_ESTIMATES).index
    shown = distances[distances.index.isin(furthest)]
    return points_against_intervals(shown, ~results.em.table["inside"], "sds from the posterior mean")
