"""The page's main charts as Plotly figures, for notebooks and scripts."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from regimecast.errors import InputError
from regimecast.reports.charts import diagnostics as diagnostic_charts
from regimecast.reports.charts import outlook as outlook_charts
from regimecast.reports.charts import parameters as parameter_charts
from regimecast.reports.charts.elements import Chart, Trace, side_by_side
from regimecast.reports.charts.history import History
from regimecast.results.results import Results

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def _series(results: Results) -> Chart:
    return History(results.lead).series()


def _probabilities(results: Results) -> Chart:
    return History(results.lead).probabilities()


def _residuals(results: Results) -> Chart:
    return side_by_side(diagnostic_charts.quantiles(results), diagnostic_charts.autocorrelation(results))


def _forecast(results: Results) -> Chart:
    hmm = results.lead.run.hmm.view()
    outlook = results.outlook
    if outlook is None:
        raise InputError('this fit keeps no forecast: use fit.with_forecast().figure("forecast")')
    if hmm.spec.symbols:  # Symbols have no quantiles.
        return outlook_charts.regime_probabilities(hmm, outlook.probabilities)
    return outlook_charts.fan(hmm, outlook)


# Each figure has a title, and a function that builds its chart.
FIGURES: dict[str, tuple[str, Callable[[Results], Chart]]] = {
    "series": ("The Viterbi path, which uses hindsight", _series),
    "probabilities": ("Smoothed probabilities, which use hindsight", _probabilities),
    "parameters": ("Each regime's distribution", parameter_charts.distributions),
    "transitions": ("Transition probabilities", parameter_charts.transitions),
    "trace": ("Draws by chain", diagnostic_charts.traces),
    "ranks": ("Ranks by chain", diagnostic_charts.ranks),
    "residuals": ("One-step pseudo-residuals", _residuals),
    "forecast": ("Forecast", _forecast),
}


def figure(results: Results, name: str) -> "Figure":
    """Build the figure of that `name`."""
    from plotly.graph_objects import Figure  # This is slow to import, and the page does without it.

    if name not in FIGURES:
        raise InputError(f"there is no figure {name!r}: the figures are {', '.join(FIGURES)}")
    title, build = FIGURES[name]
    chart = build(results)
    traces = [each for each in chart["data"] if _is_in_smoothed_view(each)]
    # With no page around it, a figure needs its own title and legend, and its own word of warning.
    if results.observations.is_sample:
        title += " (sample data)"
    if not results.diagnostics.ok:
        title += " <b>(the fit FAILED its diagnostics)</b>"
    elif name == "forecast" and results.outlook and results.outlook.failures:
        title += " <b>(the forecaster FAILED its diagnostics)</b>"
    heading = {"text": title, "x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 12}}
    height = chart["layout"]["height"] + 70
    built = Figure(traces, chart["layout"])
    return built.update_layout(title=heading, height=height, margin_t=78, showlegend=True)


def _is_in_smoothed_view(trace: Trace) -> bool:
    """Tell whether a trace is in the smoothed view. One that names no view is in them all."""
    view = trace.get("meta", {}).get("view")
    return view is None or view == "smoothed"
