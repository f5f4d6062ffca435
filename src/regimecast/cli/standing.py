"""Telling whether a run can be relied on."""

from typing import Any

from regimecast.cli.output import tell
from regimecast.store.verdict import Standing, forecast_failure


def marks(found: Standing) -> dict[str, Any]:
    return {"ok": found.ok, "stale": found.stale, "warnings": found.warnings}


def warn(found: Standing, summary: dict[str, Any]) -> None:
    for warning in found.warnings:
        if warning != forecast_failure(summary):  # which stands with the verdict
            tell(f"warning: {warning}")
