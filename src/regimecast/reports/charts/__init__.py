"""Plotly charts, as plain dicts."""
