"""Charts of what the model learnt."""

from dataclasses import replace

import numpy as np
import pandas as pd

from regimecast.model import describe
from regimecast.reports.charts.elements import (
    Chart,
    chart,
    in_units,
    line,
    literal,
    named_ticks,
    points_against_intervals,
    trace,
)
from regimecast.reports.charts.theme import INK, regime_colours, tint
from regimecast.reports.formats import fine_percent
from regimecast.results import displays
from regimecast.results.results import Results

MOST_ESTIMATES = 24


def distributions(results: Results) -> Chart:
    """Each regime's distribution over a histogram of the data."""
    if results.spec.symbols:
        return _symbols(displays.symbol_chances(results.run))
    hmm, mixture = results.run.hmm.view(), displays.mixture(results.run, results.decoding.smoothed)
    unit = results.run.problem.units[0]
    mixture = replace(mixture, edges=in_units(mixture.edges, unit), grid=in_units(mixture.grid, unit))
    transform, heights = hmm.observations.transform, np.r_[mixture.observed, mixture.observed[-1]]
    traces = [
        line(mixture.edges, heights, "#c3cbd6", 1, "hv", name="data", fill="tozeroy", fillcolor="#e9edf2")
    ]
    for (name, colour), curve in zip(
        regime_colours(hmm.spec.regime_names).items(), mixture.expected, strict=True
    ):
        area = {"fill": "tozeroy", "fillcolor": tint(colour, 0.13), "name": name}
        traces.append(line(mixture.grid, curve, colour, 2, hover=f"{literal(name)}: %{{y:.2%}}", **area))
    total = {"color": INK, "width": 1, "dash": "dot"}
    traces.append(line(mixture.grid, mixture.expected.sum(axis=0), INK, name="model") | {"line": total})
    title = literal(hmm.observations.title)
    x_axis: dict[str, object] = {"hoverformat": ".4~g", "ticksuffix": unit.suffix}
    if transform.takes_difference:
        title = f"{'return' if transform.takes_log else 'change'} in one {hmm.observations.cadence.unit}"
    if transform.takes_log and transform.is_level:
        x_axis |= {"type": "log", "minorloglabels": "complete"}
    return chart(
        traces,
        height=290,
        hovermode="x unified",
        xaxis=x_axis | {"title": {"text": title}},
        yaxis={"tickformat": "~%", "rangemode": "tozero", "title": {"text": "share of observations"}},
    )


def _symbols(chances: pd.DataFrame) -> Chart:
    bars = [
        trace(
            "bar",
            f"{literal(name)}: %{{y:.1%}}",
            name,
            y=chances.loc[name].to_numpy(),
            marker={"color": colour},
        )
        for name, colour in regime_colours(list(chances.index)).items()
    ]
    y_axis = {"tickformat": "~%", "title": {"text": "chance in the regime"}}
    return chart(bars, height=290, xaxis=named_ticks(list(chances.columns), 12), yaxis=y_axis)


def transitions(results: Results) -> Chart:
    names, A = results.spec.regime_names, describe(results.run.posterior.reported_draws["A"])
    means, lowers, uppers = (
        np.vectorize(fine_percent)(A[key]).tolist() for key in ("mean", "lower", "upper")
    )
    cells, count, labels = range(len(names)), len(names), [literal(name) for name in names]
    hovers = [
        [
            f"{labels[i]} to {labels[j]}: <b>{means[i][j]}</b> ({lowers[i][j]} to {uppers[i][j]})"
            for j in cells
        ]
        for i in cells
    ]
    heatmap = trace(
        "heatmap",
        "%{hovertext}",
        z=np.sqrt(A["mean"]).tolist(),  # on a linear scale every switch would look equally rare
        text=means,
        hovertext=hovers,
        texttemplate="%{text}",
        textfont={"size": 14} if count < 5 else {},
        colorscale=[[0, "#f4f6f9"], [0.25, "#bcc8d8"], [1, "#2b3b52"]],
        zmin=0,
        zmax=1,
        showscale=False,
        xgap=3,
        ygap=3,
    )
    axis = named_ticks(names, 14) | {"showgrid": False, "showline": False, "ticks": ""}
    return chart(
        [heatmap],
        height=max(290, 90 + 34 * count),
        xaxis=axis | {"side": "top", "title": {"text": f"next {results.observations.cadence.unit}"}},
        yaxis=axis | {"autorange": "reversed", "title": {"text": "now"}},
        margin={"b": 4},
    )


def correlations(table: pd.DataFrame) -> Chart:
    """One regime's, blue for moving together and red for moving apart."""
    names, count = [literal(name) for name in table.columns], len(table)
    heatmap = trace(
        "heatmap",
        "%{hovertext}: <b>%{z:+.2f}</b>",
        z=[
            [None if i == j else round(x, 3) for j, x in enumerate(row)]
            for i, row in enumerate(table.to_numpy().tolist())
        ],
        hovertext=[[f"{one} and {other}" for other in names] for one in names],
        hoverongaps=False,
        texttemplate="%{z:+.2f}" if count < 7 else "",
        colorscale=[[0, "#b2182b"], [0.5, "#f4f6f9"], [1, "#2166ac"]],
        zmin=-1,
        zmax=1,
        showscale=False,
        xgap=2,
        ygap=2,
    )
    axis = named_ticks(list(table.columns), 10) | {"showgrid": False, "showline": False, "ticks": ""}
    return chart(
        [heatmap],
        min(110 + 36 * count, 330),
        xaxis=axis | {"side": "top"},
        yaxis=axis | {"autorange": "reversed"},
        margin={"b": 4},
    )


def em_against_posterior(results: Results) -> Chart:
    distances = displays.in_sds(results.em.table, "em")
    furthest = distances["point"].abs().nlargest(MOST_ESTIMATES).index
    shown = distances[distances.index.isin(furthest)]
    return points_against_intervals(shown, ~results.em.table["inside"], "sds from the posterior mean")
