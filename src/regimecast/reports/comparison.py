"""The report of a comparison of models."""

from regimecast.evaluation.comparison import YARDSTICK, Comparison
from regimecast.model.settings.files import as_toml
from regimecast.reports import pages
from regimecast.reports.charts import scores as score_charts
from regimecast.reports.charts.timeline import Timeline
from regimecast.reports.provenance import comparison_provenance, fit_of_choice
from regimecast.results import displays
from regimecast.store.folder import CHOSEN_SPEC


def comparison_page(comparison: Comparison) -> str:
    """Render a comparison's report."""
    table = comparison.table
    scores = comparison.scores
    choice = comparison.choice
    problem = comparison.problems[choice]
    origin = comparison_provenance(comparison)
    leads = displays.running_leads(scores[table.index], choice)
    timeline = Timeline.keeping_peaks(scores.index, problem.observations.cadence, [scores[choice].to_numpy()])
    charts = {"gaps": score_charts.gaps(table, choice, YARDSTICK)}
    if not leads.empty:
        charts["leads"] = score_charts.leads(timeline, leads)
    downloads = pages.csv_download("scores.csv", scores) | origin.specs
    downloads[CHOSEN_SPEC] = as_toml(comparison.spec)
    return pages.page(
        "comparison/page.html",
        charts,
        downloads,
        chosen_spec=CHOSEN_SPEC,
        next_command=fit_of_choice(comparison, CHOSEN_SPEC),
        comparison=comparison,
        choice=choice,
        candidates=table.drop(YARDSTICK, errors="ignore"),
        yardstick=YARDSTICK,
        leads=leads.iloc[-1],
        timeline=timeline,
        origin=origin,
        **pages.subject(problem),
    )
