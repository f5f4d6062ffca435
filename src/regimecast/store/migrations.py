"""Each earlier format of `fit.nc`, brought to the next in memory. These never change once released."""

import json
from typing import Any


def _from_format_1(tree: Any) -> None:
    for name, group in tree.children.items():
        if name == "forecaster":
            _from_format_1(group)
        elif "reading" in group.attrs:
            about = json.loads(group.attrs["reading"])
            # A note's first word was all that marked a history which updates had built.
            kinds = {"Spliced:": "spliced", "Kept": "kept"} | (
                {"This": "sample"} if about.pop("is_sample") else {}
            )
            about["findings"] = [
                {"kind": kinds.get(note.split()[0], "parsing"), "detail": note, "start": None, "end": None}
                for note in about.pop("notes")
            ]
            group.attrs["reading"] = json.dumps(about)
    tree["em"].attrs |= json.loads(tree["em"].attrs.pop("facts"))
    tree["chains"].attrs.setdefault("measures", "{}")
    tree["chains"].attrs["evidence_errors"] = "[NaN]"  # one mode was sampled


def _from_format_2(tree: Any) -> None:
    """Format 3 only adds: a series with no `reason` variable has nothing set aside."""


def _from_format_3(tree: Any) -> None:
    """Format 4 only adds: `sampler.method`, Metropolis's statistics, and a series' `utc_offsets`."""


def _from_format_4(tree: Any) -> None:
    """The draws were sampled with nothing capped and no change taken across a gap, and are shown so."""
    tree.attrs["caps"] = json.dumps({"series": [], "covariates": {}})
    for name, group in tree.children.items():
        if name == "forecaster":
            _from_format_4(group)
        elif "reading" in group.attrs:
            group.attrs["reading"] = json.dumps(json.loads(group.attrs["reading"]) | {"bridges_gaps": False})
            if "reason" in group:
                group["reason"] = group["reason"].where(group["reason"] != "undoing", "change of units")


MIGRATIONS = {1: _from_format_1, 2: _from_format_2, 3: _from_format_3, 4: _from_format_4}
