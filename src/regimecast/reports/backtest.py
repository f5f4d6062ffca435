"""The report of a backtest."""

from typing import Any

import pandas as pd

from regimecast.evaluation.backtest import standing
from regimecast.evaluation.backtest.record import FORECASTER, ONE_REGIME, REGIMES
from regimecast.evaluation.backtest.running import Backtest
from regimecast.evaluation.backtest.tables import Scores
from regimecast.reports import pages
from regimecast.reports.charts import scores as score_charts
from regimecast.reports.charts.elements import Chart, lane, line, literal
from regimecast.reports.charts.series import regime_shading, shaded_series
from regimecast.reports.charts.theme import INK, regime_colours, tint
from regimecast.reports.charts.timeline import Timeline
from regimecast.reports.provenance import backtest_provenance
from regimecast.results import displays


def backtest_page(backtest: Backtest) -> str:
    whole, origin, backtest = backtest, backtest_provenance(backtest), backtest.lead
    problem, table = backtest.problem, backtest.table
    kinds = {"point-in-time": backtest.probabilities, "smoothed": backtest.hindsight.smoothed}
    values, paths = (
        problem.observations.shown.loc[table.index].to_numpy(),
        {kind: p.to_numpy().argmax(axis=1) for kind, p in kinds.items()},
    )
    curves = [values, -values, *backtest.probabilities.to_numpy().T]
    timeline = Timeline.keeping_peaks(table.index, problem.observations.cadence, curves)
    drawn = timeline.y(values)
    charts = {
        kind: shaded_series(
            problem.hmm, timeline, drawn, regime_shading(problem.hmm, timeline, drawn, path), 220
        )
        for kind, path in paths.items()
    }
    charts["probabilities"] = _probabilities(timeline, *kinds.values())
    scoring = None
    if backtest.scores and not backtest.scores.values.empty:
        more, scoring = _scoring(backtest.scores, timeline)
        charts |= more
    return pages.page(
        "backtest/page.html",
        charts,
        pages.csv_download("backtest.csv", whole.table) | origin.specs,
        backtest=backtest,
        sequences=whole.sequences,
        hindsight=backtest.hindsight,
        switches={kind: displays.switches(path) for kind, path in paths.items()},
        timeline=timeline,
        scoring=scoring,
        ours=FORECASTER,
        one_regime=ONE_REGIME,
        fitted={REGIMES: "regime model", FORECASTER: "dynamic forecaster"},
        significant=standing.SIGNIFICANT,
        origin=origin,
        **pages.subject(whole.problem),
    )


def _probabilities(timeline: Timeline, known: pd.DataFrame, smoothed: pd.DataFrame) -> Chart:
    """A lane for each regime, the highest on top."""
    traces, colours = [], regime_colours(list(known.columns))
    for n, (name, colour) in enumerate(reversed(colours.items())):
        then, later = timeline.chances(known[name]), timeline.chances(smoothed[name])
        hover = f"{literal(name)}: <b>%{{y:.0%}}</b> then, %{{customdata:.0%}} with hindsight"
        area: dict[str, Any] = {"fill": "tozeroy", "fillcolor": tint(colour, 0.3), "customdata": later}
        traces += [
            line(timeline.x, then, colour, 1, hover=hover, yaxis=lane(n), **area),
            line(timeline.x, later, INK, 0.8, yaxis=lane(n)),
        ]
    return timeline.lanes_of_chances(traces, list(colours)[::-1])


def _scoring(scores: Scores, timeline: Timeline) -> tuple[dict[str, Chart], dict[str, Any]]:
    """The charts of the scores, and what their tables and captions need."""
    contests = standing.contests(scores)
    leads = displays.running_leads(scores.daily.reindex(timeline.index, fill_value=0), FORECASTER)
    charts, panels = {"leads": score_charts.leads(timeline, leads)}, {}
    sources = {"log_score": (scores.pit, score_charts.pit)} | {
        str(key): (rows, score_charts.reliability) for key, rows in scores.reliability.groupby("question")
    }
    for measure, (bins, draw) in sources.items():
        baselines = standing.baselines_in(contests[measure])
        for horizon, rows in baselines.groupby("horizon"):
            rival, at = rows.sort_values("lead")["model"].iloc[0], bins[bins["horizon"] == horizon]
            key, ours = f"{measure} {horizon}", at[at["model"] == FORECASTER]
            charts[key] = draw(ours, at[at["model"] == rival])
            panels[key] = {
                "rival": rival,
                "bins": ours,
                "miss": standing.worst_miss(ours) if "count" in ours else None,
            }
    return charts, {
        "contests": contests,
        "panels": panels,
        "leads": leads.iloc[-1],
        "standing": standing.standing(scores),
    }
