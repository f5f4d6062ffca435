"""The report of a study."""

from importlib.metadata import version

import numpy as np

from regimecast.data import cadence
from regimecast.evaluation.study.by_regime import TAIL
from regimecast.evaluation.study.running import NAMES, Study
from regimecast.reports import pages
from regimecast.reports.charts.elements import Chart, chart, line, literal
from regimecast.reports.charts.theme import CHAIN_COLOURS, MUTED, regime_colours
from regimecast.reports.charts.timeline import Timeline

_COLOURS = dict(zip(NAMES, (*CHAIN_COLOURS[:2], "#00695c", "#8d6e3f", MUTED), strict=True))


def study_page(study: Study) -> str:
    wealth, steps = (1 + study.returns).cumprod().clip(lower=1e-9), cadence(study.returns.index)
    timeline = Timeline.keeping_peaks(wealth.index, steps, [wealth["rule"].to_numpy()])
    return pages.page(
        "study/page.html",
        {"wealth": _wealth(study, timeline, wealth.to_numpy())},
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


def _wealth(study: Study, timeline: Timeline, wealth: np.ndarray) -> Chart:
    regimes = study.signal.regimes
    traces = timeline.shading(study.acted_on.map(regimes.index).to_numpy(int), regime_colours(regimes))
    for key, values in zip(study.returns, wealth.T, strict=True):
        name, width = NAMES[str(key)], 2 if key == "rule" else 1.2
        curve = line(
            timeline.x,
            timeline.y(values),
            _COLOURS[str(key)],
            width,
            name=name,
            hover=f"{literal(name, 40)}: <b>%{{y:.3~f}}</b>",
        )
        curve["name"], curve["line"]["dash"] = literal(name, 40), "dot" if key == "hindsight" else "solid"
        traces.append(curve)
    layout = timeline.over_shading({"type": "log", "minorloglabels": "complete"})
    return timeline.chart(chart(traces, 420, **layout))
