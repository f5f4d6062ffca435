"""Whether a saved run can be relied on, from its summary alone. Light to import."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from regimecast.wording import age_in_days, counted

_SECTIONS = ("now", "diagnostics")
_NEEDED = {
    "sample",
    "tipping",
    "response",
    "title",
    "labels",
    "last_date",
    "stale_after_days",
    "left_out",
    "unsettled",
    "screening",
    "series",
}


@dataclass(frozen=True)
class Standing:
    age_days: int | None
    stale: bool  # older than its cadence, weekends and holidays explain
    failure: str | None  # of the fit's diagnostics
    troubles: tuple[str, ...]  # why the data need attention
    remarks: tuple[str, ...]
    is_held_back: bool  # the answer is that of an earlier row, so a switch in it is no news

    @property
    def ok(self) -> bool:
        return not (self.failure or self.troubles)

    @property
    def warnings(self) -> list[str]:
        return [*self.troubles, *self.remarks]


def standing(summary: dict[str, Any], found_by_update: Sequence[str] = ()) -> Standing:
    age, latest, diagnostics = age_in_days(summary["last_date"]), summary["last_date"], summary["diagnostics"]
    remarks = [
        flag["detail"]
        for flag in summary["screening"]
        if flag["reason"] == "stray date" and flag["dates"][-1] >= latest
    ]
    remarks += [
        f"The value of {each['name']} is that of {each['last_date']}."
        for each in summary["series"]
        if each["last_date"] != latest and not summary["pooled"]
    ]
    return Standing(
        age_days=age,
        stale=age is not None and age > (summary["stale_after_days"] or age),
        failure=None if diagnostics["ok"] else diagnostics["verdict"],
        troubles=(*data_troubles(summary), *found_by_update),
        remarks=tuple(filter(None, [*remarks, forecast_failure(summary)])),
        is_held_back=bool(summary["left_out"] or found_by_update),
    )


def data_troubles(summary: dict[str, Any]) -> list[str]:
    """Why the newest data of a run need attention."""
    return [*summary["left_out"], *summary["unsettled"]]


def stale_sources(summary: dict[str, Any], brought_news: Sequence[bool]) -> list[str]:
    """After an update, which `brought_news` or not of each series."""
    found = []
    for series, is_new in zip(summary["series"] or [summary], brought_news, strict=True):
        age = age_in_days(series["last_date"]) or 0
        if not (is_new or summary["left_out"]) and age > (series["stale_after_days"] or age):
            whose = f"The source of {series['name']}" if summary["series"] else "The source"
            found.append(
                f"{whose} is stale: it has nothing after {series['last_date']}, {counted(age, 'day')} ago."
            )
    return found


def is_complete(summary: dict[str, Any] | None) -> bool:
    """False if it is missing, damaged, or from a release that wrote less."""
    return (
        summary is not None
        and summary.keys() >= _NEEDED
        and all(isinstance(summary.get(key), dict) for key in _SECTIONS)
    )


def forecast_failure(summary: dict[str, Any]) -> str | None:
    failures = (summary.get("forecast") or {}).get("failures")
    return " ".join(["The forecast failed its diagnostics.", *failures]) if failures else None
