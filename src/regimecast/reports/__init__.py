"""Pages and figures. Reads results and computes no statistics."""

from html import escape

from regimecast.analysis.results import Results


def fit_card(results: Results) -> str:
    return f"<p>{escape(results.now.regime)}: {escape(results.diagnostics.verdict)}</p>"


def fit_page(results: Results) -> str:
    return f"<!doctype html><meta charset=utf-8><title>regimecast</title>{fit_card(results)}"
