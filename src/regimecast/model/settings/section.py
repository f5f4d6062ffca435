"""The base of a spec's sections, which are frozen and strict about keys."""

import difflib
import re
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

type Positive = Annotated[float, Field(gt=0)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if cls.model_config["extra"] == "forbid" and isinstance(given, dict):
            known = list(cls.model_fields)
            for key in given:
                if key not in known:
                    raise ValueError(unknown_key(key, known))
        return given


def unknown_key(key: str, known: list[str]) -> str:
    close = difflib.get_close_matches(key.lower(), known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(known)}"
    return f"unknown key {key!r}: {hint}"


def one_line(error: ValidationError) -> str:
    """Describe the first fault that Pydantic found, after the dotted name of its key."""
    first = error.errors()[0]
    # A location also names the member of a union that was tried, which means nothing to users.
    keys = [key for key in first["loc"] if isinstance(key, str) and key.isidentifier() and key != "float"]
    message = first["msg"].removeprefix("Value error, ")
    if first["type"] not in {"value_error", "missing"}:
        message = f"{message.removeprefix('Input ')}, not {first['input']!r}"
    if keys == ["priors"] and re.match(r"\w+[.:]", message):  # The message starts with the prior's name.
        return f"priors.{message}"
    return f"{'.'.join(keys)}: {message}" if keys else message


def as_builtin(value: Any) -> Any:
    """Convert NumPy's numbers and arrays to Python's own, however deeply they are nested."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: as_builtin(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(as_builtin, value))
    return value
