"""A spec as a TOML file that can be handed to someone else."""

import json
from collections.abc import Iterator
from typing import Any

from regimecast.data import public_name
from regimecast.model import Spec


def as_toml(spec: Spec) -> str:
    return "\n".join(_assignments(spec.model_dump(exclude_none=True, exclude_defaults=True))) + "\n"


def _assignments(fields: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in fields.items():
        key = name if name.isascii() and name.isidentifier() else json.dumps(name, ensure_ascii=False)
        if isinstance(value, dict):
            yield from _assignments(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key} = {_toml(value)}"


def _toml(value: Any) -> str:
    if isinstance(value, dict):  # a covariate
        value = value | {"source": public_name(value["source"])}
        return "{ " + ", ".join(_assignments(value)) + " }"
    return (
        f"[{', '.join(map(_toml, value))}]"
        if isinstance(value, tuple)
        else json.dumps(value, ensure_ascii=False)
    )
