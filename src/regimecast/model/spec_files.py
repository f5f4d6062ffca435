"""A spec as a TOML file that can be handed to someone else."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regimecast.data import public_name

if TYPE_CHECKING:
    from regimecast.model.spec import Spec


def as_toml(spec: "Spec", is_public: bool = True) -> str:
    """A public one names its covariates' files without their folders."""
    fields = spec.model_dump(exclude_none=True, exclude_defaults=True)
    for target in ("mean", "scale", "transitions"):
        for each, dumped in zip(
            getattr(spec, target).covariates, fields.get(target, {}).get("covariates", ()), strict=True
        ):
            place = Path(each.location)
            dumped["source"] = (
                public_name(each.source)
                if is_public
                else str(place.resolve())
                if place.is_file()
                else each.source
            )
            dumped.pop("folder", None)
    return "\n".join(_assignments(fields)) + "\n"


def _assignments(fields: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in fields.items():
        key = name if name.isascii() and name.isidentifier() else json.dumps(name, ensure_ascii=False)
        if isinstance(value, dict):
            yield from _assignments(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key} = {_toml(value)}"


def _toml(value: Any) -> str:
    if isinstance(value, dict):  # a covariate
        return "{ " + ", ".join(_assignments(value)) + " }"
    return (
        f"[{', '.join(map(_toml, value))}]"
        if isinstance(value, tuple)
        else json.dumps(value, ensure_ascii=False)
    )
