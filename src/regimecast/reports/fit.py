"""The report of one fit, and its summary for notebooks."""

from typing import Any

from regimecast.data.screening.calendars import stale_after_days
from regimecast.diagnostics import convergence
from regimecast.forecast.surprises import DRIFT_THRESHOLD
from regimecast.inference import chains
from regimecast.reports import pages
from regimecast.reports.charts import diagnostics as diagnostic_charts
from regimecast.reports.charts import outlook as outlook_charts
from regimecast.reports.charts import parameters as parameter_charts
from regimecast.reports.charts.elements import Chart
from regimecast.reports.charts.history import History
from regimecast.reports.provenance import EVENTS_FILE, provenance
from regimecast.results import displays
from regimecast.results.results import Results
from regimecast.store.csv import safe_csv
from regimecast.wording import age_in_days

MOST_SHOWN, _LOWER = 20, 170


def fit_page(results: Results, table: bytes | None = None) -> str:
    """`table` is `regimes.csv`, if the caller has written that already."""
    history, data = History(results.lead), results.lead.observations
    age = age_in_days(data.date_of(-1)) or 0
    origin = provenance(results.run, has_events=not history.events.empty)
    events = safe_csv(history.events[["date", "label"]], index=False)
    return pages.page(
        "fit/page.html",
        _charts(results, history),
        pages.csv_download("regimes.csv", results.table, table)
        | origin.specs
        | {EVENTS_FILE: events.decode()},
        history=history,
        origin=origin,
        episodes=results.lead.episodes,
        by_series=results.regimes_by_series,
        sequences=results.sequences,
        most_shown=MOST_SHOWN,
        em=results.em,
        modes=results.modes,
        drift_threshold=DRIFT_THRESHOLD,
        days_stale=age if age > (stale_after_days(data.index) or age) and not data.is_sample else 0,
        limits=convergence,
        proposals=chains,
        most_traces=diagnostic_charts.MOST_PARAMETERS,
        most_estimates=parameter_charts.MOST_ESTIMATES,
        **_answer(results),
    )


def fit_card(results: Results) -> str:
    """The answer and the table of regimes, with no script."""
    return pages.fragment("fit/card.html", **_answer(results))


def _answer(results: Results) -> dict[str, Any]:
    run, problem = results.run, results.run.problem
    return {
        **pages.subject(problem),
        "run": run,
        "troubles": problem.troubles,
        "contrasts": results.contrasts,
        "effects": results.effects,
        "tipping": results.tipping,
        "now": results.now,
        "regimes": results.regimes,
        "successors": displays.successors(run) if len(problem.spec.regime_names) > 1 else None,
        "symbols": displays.symbol_chances(run) if problem.spec.symbols else None,
        "outlook": results.outlook,
        "surprises": results.surprises,
        "diagnostics": results.diagnostics,
    }


def _other_series(results: Results, history: History) -> dict[str, Chart]:
    charts = {}
    for n, name in enumerate(results.spec.series[1:MOST_SHOWN], start=1):
        own = results.sequences.get(name)
        charts[f"series {n}"] = History(own).series(height=_LOWER) if own else history.series(n, _LOWER)
    if (correlations := results.correlations) is not None and results.spec.covariance != "diagonal":
        for k, regime in enumerate(results.spec.regime_names):
            charts[f"correlations {k}"] = parameter_charts.correlations(correlations.xs(regime))  # type: ignore[arg-type]
    return charts


def _charts(results: Results, history: History) -> dict[str, Chart]:
    hmm = results.lead.run.hmm
    charts = {"series": history.series(height=240 if results.spec.series else 380)} | _other_series(
        results, history
    )
    if hmm.observations.transform.takes_difference and not results.spec.series:
        charts["changes"] = history.changes()
    if len(hmm.spec.regime_names) > 1:
        charts["probabilities"] = history.probabilities()
        charts["agreement"] = history.agreement()
        charts["transitions"] = parameter_charts.transitions(results)
    if outlook := results.outlook:
        if not hmm.spec.symbols:
            charts["forecast"] = outlook_charts.fan(hmm.view(), outlook)
        if len(hmm.spec.regime_names) > 1:
            charts["odds"] = outlook_charts.regime_chances(hmm, outlook.probabilities)
            others = outlook.entering.drop(columns=outlook.regime)
            charts["entering"] = outlook_charts.regime_chances(hmm, others)
    return charts | {
        "drift": outlook_charts.drift(history.timeline, results.surprises.drift),
        "parameters": parameter_charts.distributions(results),
        "em": parameter_charts.em_against_posterior(results),
        "trace": diagnostic_charts.traces(results),
        "ranks": diagnostic_charts.ranks(results),
        "predictive": diagnostic_charts.predictive(results),
        "quantiles": diagnostic_charts.quantiles(results),
        "autocorrelation": diagnostic_charts.autocorrelation(results),
    }
