"""Whether a saved run can be relied on, from its summary alone. Light to import."""

from typing import Any


def forecast_failure(summary: dict[str, Any]) -> str | None:
    failures = (summary.get("forecast") or {}).get("failures")
    return " ".join(["The forecast failed its diagnostics.", *failures]) if failures else None


def failure(summary: dict[str, Any]) -> str | None:
    """Why not, if the fit or the forecast that it keeps failed its diagnostics."""
    diagnostics = summary["diagnostics"]
    return forecast_failure(summary) if diagnostics["ok"] else diagnostics["verdict"]
