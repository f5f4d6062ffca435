"""The report of a study."""

from importlib.metadata import version

import pandas as pd

from regimecast.data import cadence
from regimecast.evaluation.study.by_regime import TAIL
from regimecast.evaluation.study.running import NAMES, Study
from regimecast.reports import pages
from regimecast.reports.charts.elements import Chart, chart, line, literal
from regimecast.reports.charts.theme import CHAIN_COLOURS, MUTED, regime_colours
from regimecast.reports.charts.timeline import Timeline

_COLOURS = dict(zip(NAMES, (*CHAIN_COLOURS[:2], "#00695c", "#8d6e3f", MUTED), strict=True))


def study_page(study: Study) -> str:
    """Render a study's report."""
    # A log axis cannot show a total loss.
    wealth = (1 + study.returns).cumprod().clip(lower=1e-9)
    steps = cadence(study.returns.index)
    timeline = Timeline.keeping_peaks(wealth.index, steps, [wealth["rule"].to_numpy()])
    return pages.page(
        "study/page.html",
        {"wealth": _wealth(study, timeline, wealth)},
        pages.csv_download("returns.csv", study.returns.join(study.acted_on)),
        study=study,
        names=NAMES,
        lines=_COLOURS,
        tail=TAIL,
        final=wealth.iloc[-1],
        timeline=timeline,
        cadence=steps,
        colours=regime_colours(study.signal.regimes),
        sample_notice=study.signal.sample,
        version=version("regimecast"),
    )


def _wealth(study: Study, timeline: Timeline, wealth: pd.DataFrame) -> Chart:
    """Draw each strategy's wealth, over shading by the regime that the rule acted on."""
    regimes = study.signal.regimes
    path = study.acted_on.map(regimes.index).to_numpy(int)
    traces = timeline.shading(path, regime_colours(regimes))
    for strategy in wealth.columns:
        label = literal(NAMES[strategy], longest=40)
        curve = line(
            timeline.x,
            timeline.y(wealth[strategy]),
            _COLOURS[strategy],
            width=2 if strategy == "rule" else 1.2,
            name=NAMES[strategy],
            hover=f"{label}: <b>%{{y:.3~f}}</b>",
        )
        curve["name"] = label  # This is longer than a legend's usual limit.
        curve["line"]["dash"] = "dot" if strategy == "hindsight" else "solid"
        traces.append(curve)
    layout = timeline.over_shading({"type": "log", "minorloglabels": "complete"})
    return timeline.chart(chart(traces, height=420, **layout))
